"""Shared logic of the tools that roll: seeding the random generator and reporting results."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from rpd.game.deterministic_random import ROLL_COUNTERS, DeterministicRandom
from rpd.loop.records import Change, Records
from rpd.loop.tools import Actor, Arguments, Outcome, ToolContext, ToolValue

REQUESTED_DICE = "requested_dice"
"""The key in a roll's value for the notation or skill that was requested, if other notation was rolled."""

type RollFunction = Callable[[DeterministicRandom], ToolValue]
Count = Annotated[int, Field(ge=1, le=100)]
Seed = Annotated[str | None, Field(max_length=200, description="Only if a player gives one")]


class RollArguments(Arguments):
    """Each tool lists `count` and `seed` itself, last, because models tend to write fields in order."""

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, raw_arguments: Any) -> Any:
        """Treat "" and [] as absent, because small models fill in unused fields."""
        if not isinstance(raw_arguments, dict):
            return raw_arguments
        return {name: value for name, value in raw_arguments.items() if value not in ("", [])}


def make_rolls(roll: RollFunction, count: int, seed: str | None, context: ToolContext, details: ToolValue) -> Outcome:
    """Call `roll` `count` times. The value includes `details` and the data that an audit needs to replay it."""
    details = details | {"turn": context.turn, "actor": context.actor}
    if seed is not None:
        rng = DeterministicRandom(seed.encode())
        rolls = [roll(rng) for _ in range(count)]
        return _build_outcome(rolls, details | {"seeded": True, "seed": seed}, [])
    first_position = get_next_position(context.records, context.actor, context.turn)
    positions = range(first_position, first_position + count)
    rolls = [
        roll(DeterministicRandom(context.log.dice_secret, context.turn, context.actor, position))
        for position in positions
    ]
    position_change = Change(ROLL_COUNTERS, context.actor, {"turn": context.turn, "rolls": positions.stop})
    return _build_outcome(rolls, details | {"position": first_position}, [position_change])


def render_rolls(value: Mapping[str, Any]) -> str:
    subject = value.get("reason") or value.get("table")
    labels = "".join(f" ({label})" for label in ("secret", "seeded") if value.get(label))
    return f"{subject}{labels}: {value['text']}" if subject else f"{value['text']}{labels}"


def get_next_position(records: Records, actor: Actor, turn: int) -> int:
    record = records[ROLL_COUNTERS].get(actor)
    return record["rolls"] if record and record["turn"] == turn else 0


def _build_outcome(rolls: list[ToolValue], details: ToolValue, changes: list[Change]) -> Outcome:
    value = (rolls[0] if len(rolls) == 1 else _combine_rolls(rolls)) | details
    return Outcome(value, changes, notice=f"A player rolled. {render_rolls(value)}")


def _combine_rolls(rolls: list[ToolValue]) -> ToolValue:
    value = {"rolls": rolls, "text": "\n".join(roll["text"] for roll in rolls)}
    if "result" in rolls[0]:
        return value
    return value | {"total": sum(roll["total"] for roll in rolls)}
