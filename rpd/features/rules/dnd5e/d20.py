"""D20 tests: ability checks, saving throws and attack rolls."""

from collections.abc import Collection
from dataclasses import dataclass

from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import ActiveModifier, compute_armor_class, list_modifiers, list_values
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, CHECK_ABILITIES, get_statistics
from rpd.features.rules.dnd5e.triggers import fire_hook

COVER_BONUSES = {"half_cover": 2, "three_quarters_cover": 5}
PASSIVE_SIDES = {"attack": "attacked", "check": "checked", "save": "save_imposed"}
"""For each kind of test, the `Modifier.on` by which the other creature modifies it."""


@dataclass(slots=True)
class D20Test:
    kind: str
    face: int
    bonus: int
    dc: int | None
    """The difficulty class or armour class."""
    mode: str = ""
    """`advantage`, `disadvantage` or empty."""
    critical_face: int = 20
    forced_outcome: bool | None = None
    is_critical_on_hit: bool = False

    @property
    def total(self) -> int:
        return self.face + self.bonus

    @property
    def is_success(self) -> bool:
        if self.forced_outcome is not None:
            return self.forced_outcome
        if self.kind == "attack" and (self.face == 1 or self.face >= self.critical_face):
            return self.face != 1
        return self.dc is not None and self.total >= self.dc

    @property
    def is_critical(self) -> bool:
        return (
            self.kind == "attack" and self.is_success and (self.face >= self.critical_face or self.is_critical_on_hit)
        )


def roll_d20_test(event: Event, kind: str, label: str, bonus: int, dc: int | None) -> D20Test:
    """Roll a test of `kind` without reporting a line. The tags `advantage` and `disadvantage` are situational."""
    state = event.state
    own_modifiers = list_modifiers(event, kind)
    imposed = (
        list_modifiers(Event(state, event.other, event.creature, event.tags), PASSIVE_SIDES[kind])
        if event.other
        else []
    )
    modifiers = own_modifiers + imposed
    kinds = {modifier.kind for modifier, _ in modifiers}
    modes = [mode for mode in ("advantage", "disadvantage") if mode in kinds or mode in event.tags]
    if "no_advantage" in kinds and "advantage" in modes:
        modes.remove("advantage")
    test = event.test = D20Test(kind, 0, bonus, dc, modes[0] if len(modes) == 1 else "")
    if "fail" in kinds:
        test.forced_outcome = False
    else:
        test.face = _roll_face(state.dice, test.mode, modifiers)
        for modifier, variables in modifiers:
            if modifier.kind == "bonus":
                test.bonus += state.dice.roll_formula(modifier.value, variables)
        state.report_roll(event.creature, label, test.total)
    if "critical" in kinds:
        test.critical_face = min([20, *list_values(own_modifiers, "critical")])
        test.is_critical_on_hit = bool(list_values(imposed, "critical"))
    event.tags = {*event.tags, kind, "success" if test.is_success else "failure"} - {"advantage", "disadvantage"}
    event.tags |= {test.mode} if test.mode else set()
    fire_hook("d20_rolled", event)
    return test


def reroll_test(event: Event) -> None:
    """Replace the d20 of `event.test`, keeping its mode and bonus."""
    if test := event.test:
        test.face = _roll_face(event.state.dice, test.mode, list_modifiers(event, test.kind))
        event.state.report_roll(event.creature, "reroll", test.total)


def _roll_face(dice: Dice, mode: str, modifiers: list[ActiveModifier]) -> int:
    faces = sorted(dice.roll_die(20) for _ in range(2 if mode else 1))
    if faces[0] <= max(list_values(modifiers, "reroll"), default=0):
        faces[0] = dice.roll_die(20)
    return max([min(faces) if mode == "disadvantage" else max(faces), *list_values(modifiers, "minimum")])


def compute_check_bonus(creature: Creature, name: str, ability: str | None = None) -> int:
    """Return the bonus before modifiers for `name`, which is a skill or an ability."""
    statistics = get_statistics(creature)
    ability = ability or CHECK_ABILITIES.get(name, name)
    return statistics.variables[ability.upper()] + statistics.skill_proficiencies.get(name, 0)


def compute_save_bonus(creature: Creature, ability: str) -> int:
    """Return the bonus before modifiers. `ability` is `death` for a death save."""
    statistics = get_statistics(creature)
    return statistics.variables.get(ability.upper(), 0) + statistics.save_proficiencies.get(ability, 0)


def build_check_tags(creature: Creature, name: str, ability: str | None = None) -> set[str]:
    tags = {name, ability or CHECK_ABILITIES.get(name, name)}
    return tags | {"proficient"} if name in get_statistics(creature).skill_proficiencies else tags


def roll_check(
    state: GameState,
    creature: Creature,
    name: str,
    dc: int | None = None,
    *,
    ability: str | None = None,
    other: Creature | None = None,
    tags: Collection[str] = (),
) -> D20Test:
    """Roll and report a check of `name`, which is a skill or an ability. `ability` overrides that of a skill."""
    event = Event(state, creature, other, {*tags, *build_check_tags(creature, name, ability)})
    label = (
        "initiative" if "initiative" in tags else f"{ABILITY_NAMES.get(name) or name.replace('-', ' ').title()} check"
    )
    return _report_test(
        event, label, roll_d20_test(event, "check", label, compute_check_bonus(creature, name, ability), dc)
    )


def roll_contest(
    state: GameState,
    creature: Creature,
    name: str,
    other: Creature,
    opposing_name: str,
    *,
    ability: str | None = None,
    tags: Collection[str] = (),
) -> D20Test:
    """Roll the check of `other`, then that of `creature`, which fails on a tie."""
    dc = roll_check(state, other, opposing_name, other=creature).total + 1
    return roll_check(state, creature, name, dc, ability=ability, other=other, tags=tags)


def compute_passive_score(state: GameState, creature: Creature, skill: str) -> int:
    """Return 10 plus the check bonus, with +5 for advantage and -5 for disadvantage."""
    event = Event(state, creature, tags=build_check_tags(creature, skill))
    modifiers = list_modifiers(event, "check")
    kinds = {modifier.kind for modifier, _ in modifiers}
    adjustment = 5 * (("advantage" in kinds) - ("disadvantage" in kinds))
    return 10 + compute_check_bonus(creature, skill) + sum(list_values(modifiers, "bonus")) + adjustment


def roll_save(
    state: GameState,
    creature: Creature,
    ability: str,
    dc: int | None,
    *,
    other: Creature | None = None,
    tags: Collection[str] = (),
) -> D20Test:
    """Roll and report a saving throw against an effect of `other`."""
    event = Event(state, creature, other, {*tags, ability})
    label = f"{ABILITY_NAMES.get(ability, ability)} save"
    bonus = compute_save_bonus(creature, ability) + (_get_cover_bonus(tags) if ability == "dex" else 0)
    return _report_test(event, label, roll_d20_test(event, "save", label, bonus, dc))


def roll_attack(event: Event, target: Creature, name: str, bonus: int) -> D20Test:
    """Roll and report the attack `name` of `event.creature`. The target's `before_hit` triggers can make it miss."""
    state, attacker = event.state, event.creature
    targeted = fire_hook("targeted", Event(state, target, attacker, event.tags, event.use))
    event.tags = targeted.tags
    cover_bonus = _get_cover_bonus(event.tags)
    test = roll_d20_test(event, "attack", f"{name} attack", bonus, compute_armor_class(state, target) + cover_bonus)
    if test.is_success:
        fire_hook("before_hit", Event(state, target, attacker, event.tags, event.use, test))
        test.dc = compute_armor_class(state, target) + cover_bonus
    outcome = "critical hit" if test.is_critical else "hit" if test.is_success else "miss"
    state.report_line(
        f"{attacker.name} attacks {target.name} with {name}{f' with {test.mode}' if test.mode else ''}: {outcome}",
        attacker.conceal_text(f", rolling {test.total}"),
        target.conceal_text(f" against AC {test.dc}"),
        ".",
    )
    state.report_fact(
        "attack",
        actor=attacker.name,
        target=target.name,
        name=name,
        hit=test.is_success,
        critical=test.is_critical,
        **_describe_roll(attacker, test),
    )
    return test


def _describe_roll(creature: Creature, test: D20Test) -> dict[str, str | int | None]:
    """Return the fields of a fact for `test`. The total of a foe is private."""
    return {"mode": test.mode, "total": test.total if creature.side == PARTY and test.face else None}


def _get_cover_bonus(tags: Collection[str]) -> int:
    if "ignores_cover" in tags:
        return 0
    return max((bonus for tag, bonus in COVER_BONUSES.items() if tag in tags), default=0)


def _report_test(event: Event, label: str, test: D20Test) -> D20Test:
    creature = event.creature
    is_judged = test.dc is not None or test.forced_outcome is not None
    event.state.report_line(
        f"{creature.name} rolls {label}{f' with {test.mode}' if test.mode else ''}",
        creature.conceal_text(f": {test.total}") if test.face else " (automatic)",
        (event.other or creature).conceal_text(f" against DC {test.dc}") if test.dc is not None else "",
        f", {'success' if test.is_success else 'failure'}." if is_judged else ".",
    )
    if is_judged or (event.state.result.type == test.kind and event.other is None):
        success = test.is_success if is_judged else None
        event.state.report_fact(
            test.kind, actor=creature.name, label=label, success=success, **_describe_roll(creature, test)
        )
    return test
