"""The actions that every creature has, as abilities.

A feature grants one at another cost with `dataclasses.replace(DASH, name=..., cost=...)`. If that cost has no
resource, the plain action type selects it first.
"""

from collections.abc import Iterator

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, use_ability
from rpd.features.rules.dnd5e.combat.grappling import ESCAPE, GRAPPLE, SHOVE
from rpd.features.rules.dnd5e.conditions import is_incapacitated
from rpd.features.rules.dnd5e.d20 import compute_passive_score, roll_check
from rpd.features.rules.dnd5e.damage import stabilize_creature
from rpd.features.rules.dnd5e.economy import can_pay_cost
from rpd.features.rules.dnd5e.effects import apply_effect
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.modifiers import compute_speed
from rpd.features.rules.dnd5e.registry import (
    ABILITY_HANDLERS,
    ACTION_HANDLERS,
    LEGAL_ACTION_PROVIDERS,
    PREDICATES,
    TRIGGER_HANDLERS,
)
from rpd.features.rules.dnd5e.schema import Ability, EffectDefinition, Modifier, Trigger
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import build_legal_action

STABILIZE_DC = 10

DISENGAGED = EffectDefinition(
    "Disengage",
    modifiers=(Modifier("flag", "disengaged"),),
    triggers=(Trigger("initiative", "Disengage", ends_effect=True),),
    rounds=0,
    boundary="end",
)
DODGING = EffectDefinition(
    "Dodge",
    modifiers=(
        Modifier("disadvantage", "attacked", when=("can_move", "!self:blinded", "!other:invisible", "!other:Hidden")),
        Modifier("advantage", "save", when=("dex", "can_move")),
    ),
    triggers=(Trigger("initiative", "Dodge", ends_effect=True),),
    rounds=1,
)
HIDDEN = EffectDefinition(
    "Hidden",
    modifiers=(Modifier("advantage", "attack"), Modifier("disadvantage", "attacked")),
    triggers=(
        Trigger("attack_resolved", "Hidden", ends_effect=True),
        Trigger("ability_used", "Hidden", when=("spell",), ends_effect=True),
    ),
)
HELPED = EffectDefinition(
    "Helped",
    modifiers=(
        Modifier("advantage", "check", when=("!initiative",)),
        Modifier("advantage", "attack", when=("source_near_other",)),
    ),
    triggers=(
        Trigger("d20_rolled", "Helped", when=("check", "!initiative"), ends_effect=True),
        Trigger("d20_rolled", "Helped", when=("attack", "source_near_other"), ends_effect=True),
    ),
    rounds=1,
)
DISTRACTED = EffectDefinition(
    "Distracted",
    triggers=(Trigger("targeted", "Distracted", ("!other_is_source",), "help_attack", ends_effect=True),),
    rounds=1,
)

DASH = Ability("Dash", range="self", affects="ally", tags=("dash",), handler="dash")
DISENGAGE = Ability("Disengage", range="self", affects="ally", tags=("disengage",), effect=DISENGAGED)
DODGE = Ability("Dodge", range="self", affects="ally", tags=("dodge",), effect=DODGING)
HIDE = Ability("Hide", range="self", affects="ally", tags=("hide",), handler="hide")
HELP = Ability("Help", affects="any", tags=("help",), requires=("!other_is_self",), handler="help")
STABILIZE = Ability("Stabilize", affects="any", tags=("stabilize",), requires=("other_is_dying",), handler="stabilize")
STANDARD_ACTIONS = frozendict(
    (ability.name.lower(), ability)
    for ability in (DASH, DISENGAGE, DODGE, HIDE, HELP, GRAPPLE, SHOVE, ESCAPE, STABILIZE)
)
"""By `Action.type`, which is also a tag of the ability."""


def select_standard_ability(state: GameState, actor: Creature, action_type: str) -> Ability:
    """Return a granted variant of `action_type` that `actor` can pay for with no resource, or else the standard one."""
    for ability in get_statistics(actor).abilities.values():
        if action_type in ability.tags and not ability.cost.resource and can_pay_cost(state, actor, ability.cost):
            return ability
    return STANDARD_ACTIONS[action_type]


def resolve_standard_action(state: GameState, action: Action) -> None:
    actor = state.get_actor(action.actor)
    use_ability(state, actor, select_standard_ability(state, actor, action.type), action)


ACTION_HANDLERS.update(dict.fromkeys(STANDARD_ACTIONS, resolve_standard_action))


@LEGAL_ACTION_PROVIDERS.register("standard")
def list_standard_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    for action_type in STANDARD_ACTIONS:
        ability = select_standard_ability(state, creature, action_type)
        if ability is STANDARD_ACTIONS[action_type] and can_pay_cost(state, creature, ability.cost):
            legal_action = build_legal_action(state, creature, ability, Action(type=action_type, actor=creature.name))
            if legal_action.target_names:
                yield legal_action


@ABILITY_HANDLERS.register("dash")
def grant_extra_move(use: AbilityUse, target: Creature) -> None:
    if use.state.encounter:
        target.turn_usage["dash"] = target.turn_usage.get("dash", 0) + 1


@ABILITY_HANDLERS.register("hide")
def roll_stealth(use: AbilityUse, target: Creature) -> None:
    """The check must exceed the passive Perception of every enemy. With no enemy, it is judged by `Action.dc`."""
    state = use.state
    scores = {
        enemy: compute_passive_score(state, enemy, "perception")
        for enemy in state.list_enemies(target)
        if not is_incapacitated(enemy)
    }
    observer = max(scores, key=scores.__getitem__, default=None)
    dc = scores[observer] + 1 if observer else use.action.dc if use.action else None
    if roll_check(state, target, "stealth", dc, other=observer, tags=use.tags).is_success or dc is None:
        apply_effect(state, target, HIDDEN, target)


@ABILITY_HANDLERS.register("help")
def apply_help(use: AbilityUse, target: Creature) -> None:
    apply_effect(use.state, target, HELPED if target.side == use.actor.side else DISTRACTED, use.actor)


@TRIGGER_HANDLERS.register("help_attack")
def add_attack_advantage(event: Event, _activation: Activation) -> None:
    event.tags = {*event.tags, "advantage"}


@ABILITY_HANDLERS.register("stabilize")
def roll_first_aid(use: AbilityUse, target: Creature) -> None:
    if roll_check(use.state, use.actor, "medicine", STABILIZE_DC, tags=use.tags).is_success:
        stabilize_creature(use.state, target)


@PREDICATES.register("can_move")
def can_bearer_move(event: Event) -> bool:
    bearer = event.bearer or event.creature
    return not is_incapacitated(bearer) and compute_speed(event.state, bearer) > 0


@PREDICATES.register("source_near_other")
def is_source_near_other(event: Event) -> bool:
    source = event.state.creatures.get(event.effect.source or "") if event.effect else None
    return bool(source and event.other and source.zone == event.other.zone)


@PREDICATES.register("other_is_self")
def is_other_self(event: Event) -> bool:
    return event.other is event.creature


@PREDICATES.register("other_is_dying")
def is_other_dying(event: Event) -> bool:
    return event.other is not None and event.other.status == "dying"
