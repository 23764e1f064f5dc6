"""The declarative vocabulary that conditions, spells, features, items and monster actions share.

Every number is a formula (`core.dice`). Every `when` is a tuple of clauses that must all hold: a clause is a tag or
a registered predicate, `!x` negates it, and `x|y` accepts either.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, with_config

from rpd.features.rules.core.records import Boundary

type ModifierKind = Literal[
    "bonus",  # Adds `value`. A formula with dice is an extra die.
    "base",  # Offers `value` as the base, such as an armour class formula. The highest applies.
    "minimum",  # The lowest d20 face or derived value.
    "percent",  # Scales a derived value.
    "advantage",
    "disadvantage",
    "no_advantage",  # Ignores every source of advantage.
    "fail",  # The d20 test fails automatically.
    "critical",  # On `attack`, the lowest critical face. On `attacked`, every hit is critical.
    "reroll",  # A die with a face up to `value` is rerolled once.
    "reroll_limit",  # On `damage`, the number of dice that `reroll` applies to.
    "resistance",
    "immunity",
    "vulnerability",
    "flag",  # A named capability that code queries with `has_flag`.
]
type Hook = Literal[
    "initiative",
    "encounter_end",
    "turn_start",
    "turn_end",
    "d20_rolled",
    "targeted",
    "before_hit",
    "hit",
    "attack_resolved",
    "attack_received",
    "before_damage",
    "damaged",
    "zero_hit_points",
    "dropped_target",
    "ability_used",
    "effect_ended",
    "spell_cast",
    "leave_zone",
    "enter_zone",
    "short_rest",
    "long_rest",
]
type ActionCost = Literal["action", "bonus_action", "reaction", "attack", "legendary", "free"]

_reject_unknown_fields = with_config(ConfigDict(extra="forbid"))


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Modifier:
    kind: ModifierKind
    on: str
    """The roll or derived value that it modifies, or the name of a flag."""
    value: str = "0"
    when: tuple[str, ...] = ()
    label: str = ""
    damage_type: str = ""
    """For a bonus on `damage`. Empty selects the type of the first damage part."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Cost:
    action: ActionCost = "action"
    resource: str = ""
    amount: int = 1


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Damage:
    formula: str
    type: str


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Save:
    ability: str
    dc: str = "DC"
    on_success: Literal["none", "half"] = "none"
    """The damage on a success, which always negates the effect and the riders."""
    when: tuple[str, ...] = ()
    """Evaluated for the user against each target. A target that fails it gets no save."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Trigger:
    """Runs `handler`, then applies `ability`, when `hook` fires for the bearer."""

    hook: Hook
    name: str
    when: tuple[str, ...] = ()
    handler: str = ""
    ability: Ability | None = None
    """Applied to the bearer if its range is `self`, and otherwise to the other creature of the event."""
    extra_damage: tuple[Damage, ...] = ()
    """For `hit`. An empty type selects that of the attack."""
    test_bonus: str = ""
    """For `d20_rolled`, a formula that is added to the total."""
    cost: Cost = Cost("free")
    is_optional: bool = False
    """Whether a player is prompted. A trigger that costs a reaction always prompts."""
    is_once_per_turn: bool = False
    ends_effect: bool = False
    """Whether firing removes the effect that grants the trigger."""
    scope: Literal["self", "ally", "enemy"] = "self"
    """Whose events fire it, relative to the bearer."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class EffectDefinition:
    name: str = ""
    """Defaults to the name of the ability. Effects with the same name do not stack."""
    conditions: tuple[str, ...] = ()
    modifiers: tuple[Modifier, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    abilities: tuple[Ability, ...] = ()
    """Abilities that the bearer can `use` while the effect lasts."""
    rounds: int | None = None
    """1 lasts until the next `boundary` of the turn of `clock`. 0 with `end` lasts for the current turn."""
    boundary: Boundary = "start"
    clock: Literal["source", "target"] = "source"
    repeat_save: Save | None = None
    """Rolled at the end of each of the bearer's turns. A success ends the effect."""
    variables: tuple[tuple[str, int], ...] = ()
    """Added to the variables of the effect, such as `ESCAPE_DC`."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Ability:
    """Resolved for each target in field order, from `attack` to `riders`. A miss or a successful save stops it."""

    name: str
    cost: Cost = Cost()
    range: Literal["self", "melee", "ranged"] = "melee"
    range_feet: int | None = None
    """For `ranged`. None is unlimited."""
    long_range_feet: int | None = None
    """An attack past `range_feet` and within this distance has disadvantage."""
    max_targets: str = "1"
    is_area: bool = False
    """Covers one zone, and has no target limit."""
    affects: Literal["enemy", "ally", "any"] = "enemy"
    """Selects the default and the suggested targets."""
    repeats: str = "1"
    """The number of rays or darts, which are distributed over the targets in order."""
    tags: tuple[str, ...] = ()
    when: tuple[str, ...] = ()
    """Evaluated for the user against each target. A target that fails it is unaffected."""
    requires: tuple[str, ...] = ()
    """Like `when`, but a target that fails it is illegal."""
    advantage_when: tuple[str, ...] = ()
    """Like `when`. If it holds, the attack roll or the target's save has advantage."""
    disadvantage_when: tuple[str, ...] = ()
    preconditions: tuple[tuple[str, str], ...] = ()
    """(clause, description) pairs that must hold for the user of a `use` action."""
    attack: str | None = None
    """The attack bonus."""
    save: Save | None = None
    damage: tuple[Damage, ...] = ()
    healing: str | None = None
    temporary_hit_points: str | None = None
    removes: tuple[str, ...] = ()
    """The names of conditions or effects to end."""
    effect: EffectDefinition | None = None
    handler: str = ""
    """A registered function for mechanics that these fields cannot express."""
    riders: tuple[Ability, ...] = ()
    self_effect: EffectDefinition | None = None
    concentration_rounds: int | None = None
    text: str = ""
    """Rule text that is reported to the DM, for the part that code does not enforce."""


@dataclass(frozen=True, slots=True)
class Resource:
    name: str
    maximum: str
    recharge: Literal["turn", "short_rest", "long_rest", "never"] = "long_rest"


@dataclass(frozen=True, slots=True)
class Grant:
    """What a feature, trait or item permanently gives its owner."""

    name: str
    modifiers: tuple[Modifier, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    abilities: tuple[Ability, ...] = ()
    resources: tuple[Resource, ...] = ()
    variables: tuple[tuple[str, int], ...] = ()
