"""The `rp_random` tool: dice, a number from a range, a choice, or yes or no."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from rpd.errors import Invalid
from rpd.game import dice, sampling
from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice.limits import MAX_TOTAL, validate_throw_count
from rpd.loop.model import ToolSpec
from rpd.loop.schema import build_object_schema
from rpd.loop.tools import Outcome, PlayerPermit, Tool, ToolContext, ToolValue
from rpd.store.seats import Seat
from rpd.tools.quoting import quote_player_text, validate_dice_labels
from rpd.tools.rolling import Count, RollArguments, RollFunction, Seed, make_rolls, render_rolls

Number = Annotated[int | float, Field(ge=-MAX_TOTAL, le=MAX_TOTAL), WithJsonSchema({"type": "number"})]
Phrase = Annotated[str, Field(max_length=1_000)]
PLAIN_ROLL_FIELDS = frozenset({"dice", "reason", "target", "under", "count", "seed"})
FIELDS_BY_ROLL_KIND = ({"dice"}, {"min", "max"}, {"choices", "weights"}, {"probability"})
# Under constrained decoding, every call that this schema permits is valid.
LEAN_SPEC = ToolSpec(
    "rp_random",
    "Roll dice against a target…",
    build_object_schema(
        ["reason", "dice"],
        reason={"type": "string", "maxLength": 30},
        dice={"type": "string", "pattern": "^[1-9]?d(4|6|8|10|12|20|100)([+-][0-9])?$"},
        target={"type": "integer", "minimum": 1, "maximum": 100},
        secret={"type": "boolean"},
    ),
)


class RandomArguments(RollArguments):
    dice: str | None = Field(None, description="d20+5, 2d20kh1, 3d6!, d%, 4dF, 6d10>=8")
    reason: Phrase | None = None
    target: Number | None = Field(None, description="Total to meet or beat")
    under: bool = Field(False, description="Succeed at or below target")
    secret: bool = Field(False, description="Hide from players")
    min: Number | None = None
    max: Number | None = None
    choices: list[Phrase] | None = Field(None, max_length=1_000)
    weights: list[float] | None = None
    probability: float | None = Field(None, ge=0, le=1, description="Of yes, 0 to 1")
    count: Count = 1
    seed: Seed = None

    @classmethod
    def find_unused_fields(cls, raw_arguments: dict[str, Any], zero_names: set[str]) -> set[str]:
        """A call is also zero-filled if it has values for one kind of roll, and the number 0 for another kind."""
        used_kinds = [names for names in FIELDS_BY_ROLL_KIND if any(map(raw_arguments.get, names))]
        used_names = set().union(*used_kinds)
        if len(used_kinds) == 1 and (zero_names - used_names) & {"min", "max", "probability"}:
            return zero_names - used_names
        return super().find_unused_fields(raw_arguments, zero_names) - used_names

    @property
    def is_plain_roll(self) -> bool:
        return self.dice is not None and self.model_fields_set <= PLAIN_ROLL_FIELDS


async def _run_tool(arguments: RandomArguments, context: ToolContext) -> Outcome:
    roll = _select_roll_function(arguments)
    if arguments.target is not None:
        roll = partial(_roll_against_target, roll, arguments.target, arguments.under)
    logged_fields = {"reason", "secret", "target", "under"}
    if context.actor == "person":
        logged_fields |= {"choices", "weights"}  # An audit needs them, and only the model's call is logged.
    details = arguments.model_dump(include=logged_fields, exclude_defaults=True)
    outcome = make_rolls(roll, arguments.count, arguments.seed, context, details)
    if not (context.seat and arguments.is_plain_roll):
        return outcome
    # Quoting prevents the player's reason from being read as a roll result.
    reason_text = f" Their reason: {quote_player_text(arguments.reason)}" if arguments.reason else ""
    notice = f"{context.seat.speaker} rolled. {render_rolls(outcome.value | {'reason': ''})}{reason_text}"
    return replace(outcome, value=outcome.value | {"by": context.seat.speaker}, notice=notice)


def _permit_plain_roll(_seat: Seat, arguments: RandomArguments) -> PlayerPermit | None:
    if not arguments.is_plain_roll:
        return None
    validate_dice_labels(arguments.dice or "")
    return PlayerPermit((arguments.dice or "") * arguments.count + (arguments.reason or ""))


def _select_roll_function(arguments: RandomArguments) -> RollFunction:
    provided_fields = list(
        arguments.model_dump(include={"dice", "min", "max", "choices", "weights", "probability"}, exclude_none=True)
    )
    if arguments.dice and provided_fields == ["dice"]:
        expression = dice.parse_expression(arguments.dice)
        validate_throw_count(expression.expected_throws * arguments.count)
        return partial(dice.roll_expression, expression)
    if arguments.min is not None and arguments.max is not None and provided_fields == ["min", "max"]:
        return partial(_roll_number, arguments.min, arguments.max)
    if arguments.choices and provided_fields in (["choices"], ["choices", "weights"]):
        return partial(_roll_choice, arguments.choices, arguments.weights)
    if arguments.probability is not None and provided_fields == ["probability"]:
        return partial(_roll_boolean, arguments.probability)
    raise Invalid(
        "invalid_arguments",
        "Give exactly one of: dice; min and max; choices, with optional weights; probability. "
        f'This call gave {", ".join(provided_fields) or "none"}. Example: {{"dice": "d20+3", "target": 15}}',
    )


def _roll_number(low: float, high: float, rng: DeterministicRandom) -> ToolValue:
    total = sampling.sample_number(low, high, rng)
    return {"total": total, "text": f"{low} to {high} = {total}"}


def _roll_choice(choices: list[str], weights: list[float] | None, rng: DeterministicRandom) -> ToolValue:
    result = sampling.sample_choice(choices, weights, rng)
    return {"result": result, "text": f"1 of {len(choices)} choices = {result}"}


def _roll_boolean(probability: float, rng: DeterministicRandom) -> ToolValue:
    result = rng.generate_float() < probability
    return {"result": result, "text": f"{100 * probability:g}% chance = {'yes' if result else 'no'}"}


def _roll_against_target(roll: RollFunction, target: float, under: bool, rng: DeterministicRandom) -> ToolValue:
    result = roll(rng)
    if "total" not in result:
        raise Invalid("invalid_arguments", "A target needs dice, or min and max. Call again without it.")
    success = result["total"] <= target if under else result["total"] >= target
    verdict = f"needing {target} or {'less' if under else 'more'}: {'success' if success else 'failure'}"
    return result | {"success": success, "text": f"{result['text']}, {verdict}"}


RANDOM_TOOL = Tool(
    "rp_random",
    "Roll before narrating anything uncertain. Give one of: dice, min and max, choices, probability.",
    RandomArguments,
    _run_tool,
    render_rolls,
    player_policy=_permit_plain_roll,
    lean_spec=LEAN_SPEC,
)
