"""Custom monsters, and overrides of the values of an SRD monster."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from rpd.features.rules.core.dice import compute_average
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import FrozenJson, thaw_json
from rpd.features.rules.dnd5e.conditions import CONDITIONS
from rpd.features.rules.dnd5e.monsters.experience import EXPERIENCE_BY_CHALLENGE
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, Resource
from rpd.features.rules.dnd5e.srd import Entry, get_entry, load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES
lazy from rpd.features.rules.dnd5e.monsters.stat_block import Routine, StatBlock

MAX_ROUTINE_LENGTH = 20
_FORMULA_FIELDS = frozenset(
    {"formula", "attack", "dc", "value", "healing", "temporary_hit_points", "max_targets", "repeats"}
)
_VARIABLES = frozendict.fromkeys(("STR", "DEX", "CON", "INT", "WIS", "CHA", "PROF", "LEVEL"), 1)


class CompactAttack(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    attack_bonus: int
    damage: str | int
    damage_type: str = "bludgeoning"
    range: int | None = Field(default=None, ge=0)
    """In feet. An attack with a range of over 10 feet is ranged."""

    def to_ability(self) -> Ability:
        kind: Literal["ranged", "melee"] = "ranged" if (self.range or 0) > 10 else "melee"
        damage_type = get_entry("damage_types", self.damage_type, "damage_type")["index"]
        return Ability(
            self.name,
            Cost("attack"),
            range=kind,
            range_feet=self.range,
            tags=("weapon", kind),
            attack=str(self.attack_bonus),
            damage=(Damage(str(self.damage), damage_type),),
        )


class MonsterOverrides(BaseModel):
    """Each field that is set replaces the field of `StatBlock` with the same name."""

    model_config = ConfigDict(extra="forbid")

    size: Literal["tiny", "small", "medium", "large", "huge", "gargantuan"] | None = None
    type: str | None = None
    hit_points: int | None = Field(default=None, ge=1, le=100_000)
    armor_class: int | None = Field(default=None, ge=0, le=50)
    speed: int | None = Field(default=None, ge=0)
    challenge_rating: float | None = None
    xp: int | None = Field(default=None, ge=0)
    abilities: dict[str, Annotated[int, Field(ge=1, le=30)]] = {}
    saves: dict[str, int] = {}
    skills: dict[str, int] = {}
    resistances: tuple[str, ...] | None = None
    immunities: tuple[str, ...] | None = None
    vulnerabilities: tuple[str, ...] | None = None
    condition_immunities: tuple[str, ...] | None = None
    attacks: tuple[CompactAttack, ...] | None = None
    actions: tuple[Ability, ...] = ()
    """Added to the stat block. One with the cost `attack` is an attack."""
    multiattack: (
        Annotated[int, Field(ge=1, le=MAX_ROUTINE_LENGTH)]
        | Annotated[tuple[str, ...], Field(max_length=MAX_ROUTINE_LENGTH)]
        | None
    ) = None
    """The number of attacks, or their names."""
    recharge: dict[str, Annotated[int, Field(ge=1, le=6)]] = {}
    """The lowest d6 face that recharges each of `actions`."""
    traits: tuple[str, ...] = ()
    """The names of SRD traits, which are added with the values of the first monster that has them."""


def apply_overrides(block: StatBlock, stored_overrides: FrozenJson) -> StatBlock:
    """Raise `IllegalAction` or `pydantic.ValidationError` if `stored_overrides` is invalid."""
    overrides = MonsterOverrides.model_validate(thaw_json(stored_overrides))
    _validate_mechanics(overrides.model_dump(include={"actions"}, exclude_defaults=True))
    scalars = {"size", "type", "hit_points", "armor_class", "speed", "challenge_rating", "xp"}
    fields = overrides.model_dump(include=scalars | {"resistances", "immunities", "vulnerabilities"}, exclude_none=True)
    if (rating := overrides.challenge_rating) is not None:
        if rating not in EXPERIENCE_BY_CHALLENGE:
            message = f"challenge_rating must be 0, 0.125, 0.25, 0.5 or an integer up to 30, not {rating}."
            raise IllegalAction("invalid_monster", message)
        fields.setdefault("xp", EXPERIENCE_BY_CHALLENGE[rating])
    if (conditions := overrides.condition_immunities) is not None:
        fields["condition_immunities"] = tuple(match_name(name, CONDITIONS, "condition") for name in conditions)
    skills = {get_entry("skills", name, "skill")["index"]: total for name, total in overrides.skills.items()}
    return replace(
        _apply_action_overrides(block, overrides),
        **fields,
        abilities={**block.abilities, **_match_abilities(overrides.abilities)},
        saves={**block.saves, **_match_abilities(overrides.saves)},
        skills={**block.skills, **skills},
        traits=(*block.traits, *map(_find_trait, overrides.traits)),
    )


def _apply_action_overrides(block: StatBlock, overrides: MonsterOverrides) -> StatBlock:
    names = [action.name for action in overrides.actions]
    recharges = {match_name(name, names, "action"): face for name, face in overrides.recharge.items()}
    added = [
        replace(action, cost=replace(action.cost, resource=action.name)) if action.name in recharges else action
        for action in overrides.actions
    ]
    if overrides.attacks is not None:
        attacks = tuple(attack.to_ability() for attack in overrides.attacks)
        _validate_mechanics([{"formula": attack.damage[0].formula} for attack in attacks])
        block = replace(block, attacks=attacks, routines=())
    block = replace(
        block,
        attacks=(*block.attacks, *(action for action in added if action.cost.action == "attack")),
        actions=(*block.actions, *(action for action in added if action.cost.action != "attack")),
        resources=(*block.resources, *(Resource(name, "1", "short_rest") for name in recharges)),
        recharges={**block.recharges, **recharges},
    )
    if overrides.multiattack is None:
        return block
    return replace(block, routines=tuple(_list_routines(block, overrides.multiattack)))


def _list_routines(block: StatBlock, multiattack: int | tuple[str, ...]) -> Iterator[Routine]:
    if isinstance(multiattack, int):
        yield from dict.fromkeys((attack.name,) * multiattack for attack in block.attacks if not attack.cost.resource)
    elif multiattack:
        names = [ability.name for ability in (*block.attacks, *block.actions)]
        yield tuple(match_name(name, names, "action") for name in multiattack)


def _match_abilities(values: Mapping[str, int]) -> dict[str, int]:
    return {match_name(ability, ABILITY_NAMES, "ability"): value for ability, value in values.items()}


def _find_trait(name: str) -> Entry:
    traits: dict[str, Entry] = {
        trait["name"]: trait
        for entry in reversed(list(load_table("monsters").values()))
        for trait in (*entry.get("special_abilities", ()), *entry.get("reactions", ()))
    }
    return traits[match_name(name, traits, "trait")]


def _validate_mechanics(node: Any) -> None:
    """Reject the formulas, saves and handlers in the JSON `node` that would otherwise fail in the middle of a turn."""
    if isinstance(node, list | tuple):
        for item in node:
            _validate_mechanics(item)
    if not isinstance(node, dict):
        return
    for key, value in node.items():
        if key in ("handler", "triggers"):
            raise IllegalAction("invalid_monster", f"A custom action cannot have the field {key!r}.")
        if key in ("save", "repeat_save") and (value["ability"] not in ABILITY_NAMES or "dc" not in value):
            raise IllegalAction("invalid_monster", f"{key} needs a dc and an ability.", ABILITY_NAMES)
        if key in _FORMULA_FIELDS and compute_average(value, _VARIABLES) > MAX_ROUTINE_LENGTH and key == "repeats":
            raise IllegalAction("invalid_monster", f"repeats must be at most {MAX_ROUTINE_LENGTH}.")
        _validate_mechanics(value)
