"""Rolls one dice group, recording every die, including rerolled and dropped ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice.syntax_tree import DiceGroup, DiceSelection

DIE_FLAGS = ("rerolled", "exploded", "dropped", "success", "failure")


@dataclass
class Die:
    value: int
    faces: list[int]
    """The raw faces. Compounding, penetration, min and max can make `value` differ from them."""
    rerolled: bool = False
    exploded: bool = False
    dropped: bool = False
    success: bool = False
    failure: bool = False

    @property
    def is_counted(self) -> bool:
        return not (self.rerolled or self.dropped)

    def to_json(self) -> dict[str, Any]:
        faces = {} if self.faces == [self.value] else {"faces": self.faces}
        return {"value": self.value, **faces, **{flag: True for flag in DIE_FLAGS if getattr(self, flag)}}

    def __str__(self) -> str:
        faces_prefix = "" if self.faces == [self.value] else "+".join(map(str, self.faces)) + "→"
        flags = "r" * self.rerolled + "!" * self.exploded + "✓" * self.success + "✗" * self.failure
        text = f"{faces_prefix}{self.value}{flags}"
        return text if self.is_counted else f"~{text}~"


def roll_group(group: DiceGroup, rng: DeterministicRandom) -> list[Die]:
    dice = [die for _ in range(group.count) for die in _roll_explosion_chain(group, rng)]
    for die in _filter_counted(dice):
        die.value = group.clamp_value(die.value)
    for selection in group.selections:
        _apply_selection(_filter_counted(dice), selection)
    if group.success is not None:
        for die in _filter_counted(dice):
            die.success = group.score_value(die.value) > 0
            die.failure = group.score_value(die.value) < 0
    return dice


def _filter_counted(dice: list[Die]) -> list[Die]:
    return [die for die in dice if die.is_counted]


def _roll_explosion_chain(group: DiceGroup, rng: DeterministicRandom) -> list[Die]:
    """Roll one die, and every die that its explosions add."""
    dice = list(_roll_with_rerolls(group, rng))
    explosion = group.explosion
    if explosion is None:
        return dice
    while dice[-1].faces[0] in explosion.faces:
        dice[-1].exploded = True
        dice += _roll_with_rerolls(group, rng)
        if explosion.penetrates:
            dice[-1].value -= 1
        if explosion.once:
            break
    return _merge_compounded(dice) if explosion.compounds else dice


def _roll_with_rerolls(group: DiceGroup, rng: DeterministicRandom) -> Iterator[Die]:
    conditions = group.reroll + group.reroll_once
    while True:
        face = group.faces[rng.randbelow(len(group.faces))]
        rerolled = any(face in faces for faces in conditions)
        yield Die(face, [face], rerolled=rerolled)
        if not rerolled:
            return
        conditions = group.reroll


def _merge_compounded(chain: list[Die]) -> list[Die]:
    faces = [die.value for die in _filter_counted(chain)]
    return [*(die for die in chain if die.rerolled), Die(sum(faces), faces, exploded=len(faces) > 1)]


def _apply_selection(dice: list[Die], selection: DiceSelection) -> None:
    ranked = sorted(dice, key=lambda die: die.value, reverse=selection.keeps == selection.highest)
    for die in ranked[selection.count_kept_dice(len(dice)) :]:
        die.dropped = True
