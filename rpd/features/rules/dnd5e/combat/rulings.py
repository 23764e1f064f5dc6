"""The actions that cost nothing: checks, saves, and the DM's direct changes."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import evaluate_formula, list_dice_terms
from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import CONDITIONS, has_condition
from rpd.features.rules.dnd5e.d20 import roll_check, roll_contest, roll_save
from rpd.features.rules.dnd5e.damage import (
    ZERO_HIT_POINTS,
    DamagePart,
    deal_damage,
    grant_temporary_hit_points,
    heal_creature,
    roll_death_save,
)
from rpd.features.rules.dnd5e.effects import add_condition, remove_condition, set_exhaustion_level
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS
from rpd.features.rules.dnd5e.srd import get_entry
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, CHECK_ABILITIES
from rpd.features.rules.dnd5e.targeting import build_action_tags

MAX_AMOUNT = 10_000
MAX_AMOUNT_DICE = 200
DAMAGE_OPTIONS = ("critical", "magical", "silvered", "adamantine", "nonlethal", "falling")
"""The boolean keys of `Action.options` that become tags of the damage."""


def match_ability(name: str | None) -> str:
    """Return the index for `name`, which is an abbreviation or a full name."""
    return match_name(name, [*ABILITY_NAMES, *ABILITY_NAMES.values()], "ability")[:3].lower()


def match_skill(name: str | None) -> str:
    return str(get_entry("skills", name, "skill")["index"])


def _match_check(name: str | None) -> str:
    """Return the index of the skill, tool or ability `name`."""
    abilities = {text: index for index, full_name in ABILITY_NAMES.items() for text in (index, full_name)}
    try:
        return abilities[match_name(name, abilities, "ability")]
    except IllegalAction:
        return match_name(name, CHECK_ABILITIES, "skill")


def _list_rolling_creatures(state: GameState, action: Action) -> list[Creature]:
    """Return the actor or, without one, the targets."""
    names = action.target_names if action.target_names and not action.actor else (action.actor,)
    return list(dict.fromkeys(map(state.get_actor, names)))


@ACTION_HANDLERS.register("check")
def resolve_check(state: GameState, action: Action) -> None:
    """With `against`, the check must exceed that creature's check of `options.against_skill`, or of the same skill.

    `options.sense` names the sense that the check requires. The skill `initiative` changes no turn order.
    """
    is_initiative = (action.skill or "").casefold() == "initiative"
    name = "dex" if is_initiative else _match_check(action.skill or action.ability)
    ability = match_ability(action.ability) if action.skill and action.ability else None
    tags = build_action_tags(action) | ({"initiative"} if is_initiative else set())
    if "sense" in action.options:
        tags.add(match_name(str(action.options["sense"]), ("sight", "hearing"), "sense"))
    for actor in _list_rolling_creatures(state, action):
        if not actor.is_active or has_condition(actor, "unconscious"):
            raise IllegalAction("incapacitated", f"{actor.name} is unconscious, dead or gone, and cannot roll a check.")
        if action.against:
            opposing_skill = action.options.get("against_skill")
            opposing_name = match_skill(str(opposing_skill)) if opposing_skill else name
            opponent = state.get_creature(action.against)
            roll_contest(state, actor, name, opponent, opposing_name, ability=ability, tags=tags)
        else:
            roll_check(state, actor, name, action.dc, ability=ability, tags=tags)


@ACTION_HANDLERS.register("save")
def resolve_save(state: GameState, action: Action) -> None:
    """The ability `death` rolls a death save outside an encounter, where no turn rolls it."""
    other = state.get_creature(action.against) if action.against else None
    for actor in _list_rolling_creatures(state, action):
        if (action.ability or "").casefold() != "death":
            ability = match_ability(action.ability or action.skill)
            roll_save(state, actor, ability, action.dc, other=other, tags=build_action_tags(action))
        elif state.encounter or actor.status != "dying":
            raise IllegalAction("invalid_save", "A death save action requires a dying actor and no encounter.")
        else:
            roll_death_save(state, actor)


@ACTION_HANDLERS.register("damage")
def resolve_damage(state: GameState, action: Action) -> None:
    targets = _list_targets(state, action)
    damage_type = get_entry("damage_types", action.damage_type, "damage_type")["index"] if action.damage_type else ""
    part = DamagePart(_roll_amount(state, action, targets[0]), damage_type)
    tags = [option for option in DAMAGE_OPTIONS if action.options.get(option) is True]
    for target in targets:
        deal_damage(state, target, [part], tags=tags)


@ACTION_HANDLERS.register("heal")
def resolve_heal(state: GameState, action: Action) -> None:
    """`options.temporary` grants temporary hit points instead, and `options.revive` accepts a dead target."""
    can_revive = action.options.get("revive") is True
    targets = _list_targets(state, action, allow_dead=can_revive)
    amount = _roll_amount(state, action, targets[0])
    for target in targets:
        if action.options.get("temporary") is True:
            grant_temporary_hit_points(state, target, amount)
        else:
            heal_creature(state, target, amount, can_revive=can_revive)


@ACTION_HANDLERS.register("add_condition")
def resolve_add_condition(state: GameState, action: Action) -> None:
    """`level` sets the level of exhaustion, which otherwise rises by one."""
    condition = match_name(action.condition, CONDITIONS, "condition")
    if condition == "exhaustion" and action.duration is not None:
        raise IllegalAction("invalid_duration", "exhaustion takes no duration. A long rest removes one level.")
    source = state.get_creature(action.actor) if action.actor else None
    for target in _list_targets(state, action):
        if condition == "exhaustion" and action.level is not None:
            set_exhaustion_level(state, target, action.level)
        else:
            add_condition(state, target, condition, source, parse_duration(action.duration))


@ACTION_HANDLERS.register("remove_condition")
def resolve_remove_condition(state: GameState, action: Action) -> None:
    for target in _list_targets(state, action, allow_dead=True):
        names = dict.fromkeys([*(effect.name for effect in target.effects), *CONDITIONS])
        name = match_name(action.condition, names, "condition")
        if target.hit_points == 0 and name in (ZERO_HIT_POINTS.name, *ZERO_HIT_POINTS.conditions):
            raise IllegalAction("zero_hit_points", f"{target.name} is unconscious at 0 hit points.", ["heal"])
        if not (target.find_effect(name) or has_condition(target, name)):
            state.report_line(f"{target.name} does not have the condition {name}.")
        remove_condition(state, target, name)


def _list_targets(state: GameState, action: Action, *, allow_dead: bool = False) -> list[Creature]:
    targets = list(dict.fromkeys(state.get_creature(name) for name in action.target_names or (action.actor,)))
    for target in targets:
        if not target.is_present and not (allow_dead and target.status == "dead"):
            names = [name for name, creature in state.creatures.items() if creature.is_present]
            raise IllegalAction("invalid_target", f"{target.name} has the status {target.status!r}.", names)
    return targets


def _roll_amount(state: GameState, action: Action, target: Creature) -> int:
    if action.amount is None or str(action.amount).lstrip().startswith("-"):
        raise IllegalAction("invalid_amount", f"amount must be a non-negative number or dice, not {action.amount!r}.")
    formula = str(action.amount).lower()
    terms = list_dice_terms(formula)
    maximum = evaluate_formula(formula, {}) + sum(abs(count) * sides for count, sides in terms)
    if maximum > MAX_AMOUNT or sum(abs(count) for count, _ in terms) > MAX_AMOUNT_DICE:
        message = f"amount {action.amount!r} exceeds the limit of {MAX_AMOUNT_DICE} dice or a total of {MAX_AMOUNT}."
        raise IllegalAction("invalid_amount", message)
    amount = max(0, state.dice.roll_formula(formula))
    state.report_roll(target, action.type, amount)
    return amount
