"""Rolls the ruleset's dice and classifies the total."""

from dataclasses import dataclass, replace

from rpd.features.rules.core.dice import MAX_DICE_PER_TERM, Dice, evaluate_formula
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.predicates import evaluate_predicate
from rpd.features.rules.declarative.schema import Outcome, RollRule
from rpd.features.rules.declarative.statistics import Statistics


@dataclass(frozen=True, slots=True)
class RollRequest:
    rating: str
    dc: int | None = None
    modifier: int = 0
    advantage: int = 0
    """The number of bonus dice, or of penalty dice if negative."""


@dataclass(frozen=True, slots=True)
class RollResult:
    outcome: Outcome
    variables: dict[str, int]

    @property
    def is_success(self) -> bool:
        return self.outcome.rank > 0


def apply_conditions(statistics: Statistics, request: RollRequest) -> RollRequest:
    """Return `request` with the default `dc` and the creature's conditions. Resource rolls ignore general ones."""
    rule, is_resource = statistics.definition.roll, request.rating in statistics.definition.resources
    conditions = [
        condition
        for condition in statistics.conditions
        if request.rating in condition.applies_to or not (condition.applies_to or is_resource)
    ]
    advantage = request.advantage + sum(condition.advantage for condition in conditions)
    return replace(
        request,
        dc=rule.dc if request.dc is None else request.dc,
        modifier=request.modifier + sum(condition.modifier for condition in conditions),
        advantage=max(-rule.max_advantage, min(advantage, rule.max_advantage)),
    )


def build_variables(statistics: Statistics, request: RollRequest) -> dict[str, int]:
    return statistics.variables | {
        "RATING": statistics.get_rating(request.rating) + request.modifier,
        "DC": request.dc or 0,
    }


def select_outcome(rule: RollRule, variables: dict[str, int]) -> Outcome:
    return next(outcome for outcome in rule.outcomes if evaluate_predicate(outcome.when, variables))


def roll_rating(state: GameState, statistics: Statistics, request: RollRequest) -> RollResult:
    """Roll and report one check. The outcome's steps are not applied."""
    rule, creature = statistics.definition.roll, statistics.creature
    request = apply_conditions(statistics, request)
    variables = build_variables(statistics, request)
    faces = _roll_faces(state.dice, rule, evaluate_formula(rule.count, variables), request.advantage)
    variables |= {"ROLL": _score_faces(rule, faces), "ONES": faces.count(1), "DICE": len(faces)}
    variables["TOTAL"] = total = evaluate_formula(rule.total, variables)
    outcome = select_outcome(rule, variables)
    details = [f"rating {variables['RATING']}"]
    if request.rating not in statistics.rollable_names:
        details.append("unlisted skill")
    if rule.dc is not None and request.dc != rule.dc:
        details.append(next((name for name, dc in rule.difficulties.items() if dc == request.dc), f"dc {request.dc}"))
    if request.advantage:
        details.append(f"{'bonus' if request.advantage > 0 else 'penalty'} dice {abs(request.advantage)}")
    state.report_roll(creature, request.rating, total)
    numbers = creature.conceal_text(f" {total} ({', '.join(details)})")
    state.report_line(f"{creature.name} rolls {request.rating}", numbers, f": {outcome.name}.")
    result = RollResult(outcome, variables)
    state.report_fact(
        "check",
        actor=creature.name,
        rating=request.rating,
        outcome=outcome.name,
        success=result.is_success,
        **({"total": total} if creature.is_player else {}),
    )
    return result


def _score_faces(rule: RollRule, faces: list[int]) -> int:
    if rule.success_face is None:
        return sum(faces)
    return sum(face >= rule.success_face for face in faces)


def _roll_faces(dice: Dice, rule: RollRule, count: int, advantage: int) -> list[int]:
    """Return the faces that count after `advantage` is applied."""
    if count > MAX_DICE_PER_TERM:
        raise IllegalAction("invalid_formula", f"roll.count is {count}, and the limit is {MAX_DICE_PER_TERM}.")
    count = max(count, 0)
    if rule.advantage == "pool":
        return [dice.roll_die(rule.sides) for _ in range(count + advantage)]
    faces = [dice.roll_die(rule.sides) for _ in range(count)]
    for _ in range(abs(advantage)):
        if rule.advantage == "tens_die":
            faces.append(dice.roll_die(10) % 10 * 10 + faces[0] % 10 or 100)
        else:
            faces.append(dice.roll_die(rule.sides))
    return sorted(faces, reverse=(advantage > 0) == (rule.prefer == "high"))[:count]
