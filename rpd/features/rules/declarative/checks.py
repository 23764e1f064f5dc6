"""Checks, saves, opposed rolls, and the two ways to retry a failed check."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.arguments import require_actor, require_target
from rpd.features.rules.declarative.rolls import RollRequest, RollResult, roll_rating, select_outcome
from rpd.features.rules.declarative.schema import Definition, Formula, Name, Number, RollRule, StrictModel
from rpd.features.rules.declarative.statistics import Statistics
from rpd.features.rules.declarative.steps import change_resource, roll_amount, run_steps

_FAILED_RATING_PREFIX = "failed_check.rating:"
_FAILED_PREFIX = "failed_check."
_ROLL_VARIABLES = ("RATING", "DC", "ROLL", "ONES", "DICE", "TOTAL")


class RollOptions(StrictModel):
    difficulty: Name | None = None
    modifier: Number = 0
    bonus_dice: Number = 0
    spend: bool = False
    against_rating: Name | None = None
    success_amount: Formula = "0"


def build_request(state: GameState, actor: Statistics, action: Action, rating: str) -> RollRequest:
    """Return the roll that `action` asks for, after paying for `options.spend`."""
    rule, options = actor.definition.roll, parse_arguments(RollOptions, action.options)
    if options.spend:
        if rule.advantage_resource is None:
            raise IllegalAction("invalid_arguments", "options.spend is not supported: no resource buys a bonus die.")
        _pay_cost(state, actor, rule.advantage_resource, 1)
    advantage = action.advantage - action.disadvantage + options.bonus_dice + options.spend
    return RollRequest(rating, _select_dc(state, rule, action.dc, options.difficulty), options.modifier, advantage)


def _select_dc(state: GameState, rule: RollRule, dc: int | None, difficulty: str | None) -> int | None:
    if rule.dc is None:
        if dc is not None or difficulty:
            state.report_line("The difficulty is ignored, because this ruleset has fixed thresholds.")
        return None
    if difficulty:
        return rule.difficulties[match_name(difficulty, rule.difficulties, "difficulty")]
    if dc is not None and rule.difficulties and dc not in rule.difficulties.values():
        raise IllegalAction("invalid_dc", f"dc {dc} is not supported. Set options.difficulty.", rule.difficulties)
    return dc


def _pay_cost(state: GameState, actor: Statistics, resource: str, cost: int) -> None:
    if (current := actor.get_current(resource)) < cost:
        raise IllegalAction(
            "insufficient_resource", f"{actor.creature.name} has {current} {resource} and needs {cost}."
        )
    change_resource(state, actor, resource, -cost)


def resolve_check(state: GameState, definition: Definition, action: Action) -> None:
    """Resolve a `check` or a `save`. An incapacitated creature can still save."""
    if action.type == "check":
        actor = require_actor(state, definition, action.actor)
    else:
        actor = require_target(state, definition, state.get_actor(action.actor).name)
    rating = actor.match_rating(action.skill or action.ability, allow_unlisted=bool(action.skill))
    options, request = parse_arguments(RollOptions, action.options), build_request(state, actor, action, rating)
    forget_failed_check(actor.creature)
    result = roll_rating(state, actor, request)
    is_success = result.is_success
    if action.against and definition.combat.foes_roll:
        opponent = require_target(state, definition, action.against)
        is_success = _resolve_opposition(state, actor, result, opponent, options.against_rating or rating)
    apply_outcome(state, actor, result)
    if action.amount is not None:
        resource = rating if rating in definition.resources else definition.hit_points
        formula = options.success_amount if is_success else str(action.amount)
        loss = roll_amount(state, actor.creature, resource, formula, actor.variables)
        change_resource(state, actor, resource, -max(loss, 0))
    elif (
        action.type == "check"
        and result.outcome.rank == 0
        and not action.against
        and rating not in definition.resources
    ):
        _remember_failed_check(actor, request, result)


def apply_outcome(state: GameState, actor: Statistics, result: RollResult) -> None:
    if result.outcome.text:
        state.report_line(result.outcome.text)
    run_steps(state, actor, result.outcome.steps)


def _resolve_opposition(
    state: GameState, actor: Statistics, result: RollResult, opponent: Statistics, rating: str
) -> bool:
    """Return whether `actor` wins. The higher rank wins, then the higher rating. Two failures have no winner."""
    other = roll_rating(state, opponent, RollRequest(opponent.match_rating(rating, allow_unlisted=True)))
    actor_key, opponent_key = ((roll.outcome.rank, roll.variables["RATING"]) for roll in (result, other))
    winner = None
    if actor_key != opponent_key and (result.is_success or other.is_success):
        winner = (actor if actor_key > opponent_key else opponent).creature.name
    state.report_line(f"{winner} wins the contest." if winner else "Neither side wins the contest.")
    state.report_fact("contest", actor=actor.creature.name, target=opponent.creature.name, winner=winner)
    return winner == actor.creature.name


def _remember_failed_check(actor: Statistics, request: RollRequest, result: RollResult) -> None:
    rule = actor.definition.roll
    if rule.push is None and rule.adjustment_resource is None:
        return
    values = {name: result.variables[name] for name in _ROLL_VARIABLES}
    values |= {"modifier": request.modifier, "advantage": request.advantage}
    actor.creature.counters |= {_FAILED_PREFIX + name: value for name, value in values.items()}
    actor.creature.counters[_FAILED_RATING_PREFIX + request.rating] = 1


def forget_failed_check(creature: Creature) -> None:
    creature.counters = {key: value for key, value in creature.counters.items() if not key.startswith(_FAILED_PREFIX)}


def find_failed_check(creature: Creature) -> RollRequest | None:
    """Return the latest check of `creature` if it can be retried."""
    for key in creature.counters:
        if key.startswith(_FAILED_RATING_PREFIX):
            values = (creature.counters[_FAILED_PREFIX + name] for name in ("DC", "modifier", "advantage"))
            return RollRequest(key.removeprefix(_FAILED_RATING_PREFIX), *values)
    return None


def _require_failed_check(creature: Creature) -> RollRequest:
    if request := find_failed_check(creature):
        return request
    message = (
        f"{creature.name} has no check to retry. Only the latest unopposed check on an ability or skill qualifies, "
        "after an ordinary failure, and only once."
    )
    raise IllegalAction("no_failed_check", message)


def resolve_push(state: GameState, definition: Definition, action: Action) -> None:
    actor = require_actor(state, definition, action.actor)
    if state.encounter:
        raise IllegalAction("encounter_in_progress", "A roll cannot be pushed during an encounter.")
    request = _require_failed_check(actor.creature)
    forget_failed_check(actor.creature)
    state.report_line(f"{actor.creature.name} pushes the roll.")
    result = roll_rating(state, actor, request)
    state.report_fact("push", actor=actor.creature.name, success=result.is_success)
    apply_outcome(state, actor, result)
    if not result.is_success and definition.roll.push:
        state.report_line(definition.roll.push)


def find_adjustment(actor: Statistics) -> tuple[int, RollResult] | None:
    """Return the lowest affordable cost that turns the failed check into a success, and the new result."""
    rule, counters = actor.definition.roll, actor.creature.counters
    if rule.adjustment_resource is None or find_failed_check(actor.creature) is None:
        return None
    variables = actor.variables | {name: counters[_FAILED_PREFIX + name] for name in _ROLL_VARIABLES}
    for cost in range(1, min(actor.get_current(rule.adjustment_resource), rule.sides * variables["DICE"]) + 1):
        shift = cost if rule.prefer == "high" else -cost
        adjusted = variables | {name: variables[name] + shift for name in ("ROLL", "TOTAL")}
        if (result := RollResult(select_outcome(rule, adjusted), adjusted)).is_success:
            return cost, result
    return None


def resolve_spend(state: GameState, definition: Definition, action: Action) -> None:
    actor, resource = require_actor(state, definition, action.actor), definition.roll.adjustment_resource
    name, request = actor.creature.name, _require_failed_check(actor.creature)
    if resource is None or (adjustment := find_adjustment(actor)) is None:
        raise IllegalAction("insufficient_resource", f"{name} has too little {resource} to make the check succeed.")
    cost, result = adjustment
    forget_failed_check(actor.creature)
    _pay_cost(state, actor, resource, cost)
    state.report_line(f"The {request.rating} check of {name} becomes: {result.outcome.name}.")
    state.report_fact("check", actor=name, rating=request.rating, outcome=result.outcome.name, success=True)
    apply_outcome(state, actor, result)
