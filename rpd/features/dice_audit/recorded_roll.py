"""Recomputes a recorded roll by running the tool that produced it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

from pydantic_core import from_json

from rpd.game.deterministic_random import ROLL_COUNTERS
from rpd.game.tables import RandomTable, RandomTableEntry
from rpd.loop.log import SessionLog
from rpd.loop.records import Change, Records
from rpd.loop.session_state import SessionState
from rpd.loop.tools import Actor, Outcome, ToolContext, ToolValue
from rpd.tools.roll_tools import ROLL_TOOLS
from rpd.tools.rolling import REQUESTED_DICE
from rpd.tools.tables import TABLE_TOOL, build_table_change

ECHOED_ARGUMENTS = ("reason", "secret", "target", "under", "seed", "choices", "weights")
"""The arguments that a roll's value may include."""

NAME_ARGUMENTS = ("player", "character", "skill")
"""The arguments that only select a seat or a sheet."""

_SPACE_OUTSIDE_LABELS = re.compile(r" (?![^\[]*\])")


@dataclass(frozen=True)
class RecordedRoll:
    """A recorded roll, with every input of its result except the secret."""

    tool: str
    value: ToolValue
    arguments: Mapping[str, Any] | None
    """None for a choice whose list was not recorded."""
    turn: int
    actor: Actor
    records: Records

    @classmethod
    def from_value(cls, tool: str, value: ToolValue) -> RecordedRoll:
        """Build a roll without its log. The position and table entries in `value` are trusted, not verified."""
        position_record = {"turn": value["turn"], "rolls": value.get("position", 0)}
        changes = [Change(ROLL_COUNTERS, value["actor"], position_record)]
        if tool == TABLE_TOOL.name:
            changes.append(build_table_change(_infer_table(value)))
        records = Records().apply_changes(changes)
        return cls(tool, value, infer_arguments(value), value["turn"], value["actor"], records)

    async def compute_outcome(self, secret: bytes) -> Outcome:
        tool = ROLL_TOOLS[self.tool]
        raw_arguments = {name: value for name, value in (self.arguments or {}).items() if name not in NAME_ARGUMENTS}
        log = SimpleNamespace(dice_secret=secret, state=SessionState(turn=self.turn, records=self.records))
        return await tool.run(tool.parse_arguments(raw_arguments), ToolContext(cast(SessionLog, log), self.actor))


def build_model_arguments(call_arguments: ToolValue, value: ToolValue) -> ToolValue | None:
    """Return the model's arguments or, if a sheet or an amendment replaced them, those that `value` implies."""
    if REQUESTED_DICE not in value:
        return call_arguments
    requested = (call_arguments.get("skill"), call_arguments.get("dice"))
    if value[REQUESTED_DICE] not in requested:
        raise ValueError("the roll is not the one that the model requested")
    return infer_arguments(value)


def infer_arguments(value: ToolValue) -> ToolValue | None:
    """Infer the tool arguments from a roll's `value`, because a user's arguments are not logged."""
    rolls = value.get("rolls", [value])
    first_roll, raw_arguments = (
        rolls[0],
        {name: value[name] for name in ECHOED_ARGUMENTS if name in value} | {"count": len(rolls)},
    )
    if "table" in value:
        return raw_arguments | {"action": "roll", "name": value["table"]}
    if "groups" in first_roll:
        return raw_arguments | {"dice": _extract_expression(first_roll)}
    if "total" in first_roll:
        low, _, high = first_roll["text"].partition(" = ")[0].partition(" to ")
        return raw_arguments | {"min": from_json(low), "max": from_json(high)}
    if isinstance(first_roll["result"], bool):
        return raw_arguments | {"probability": float(first_roll["text"].partition("%")[0]) / 100}
    return raw_arguments if "choices" in raw_arguments else None


def _infer_table(value: ToolValue) -> RandomTable:
    rolls = value.get("rolls", [value])
    results_by_total = sorted({roll["total"]: roll["result"] for roll in rolls}.items())
    entries = tuple(RandomTableEntry(min=total, max=total, text=text) for total, text in results_by_total)
    return RandomTable(name=value["table"], dice=_extract_expression(rolls[0]), entries=entries)


def _extract_expression(roll: ToolValue) -> str:
    """Return the dice expression in the text of `roll`, without the die values listed after each group."""
    remainder = roll["text"].removesuffix(f": {roll.get('result')}").rpartition(" = ")[0]
    parts = []
    for group in roll["groups"]:
        prefix, _, remainder = remainder.partition(f"{group['notation']} [")
        parts += [prefix, group["notation"]]
        remainder = remainder.partition("]")[2]
    return _SPACE_OUTSIDE_LABELS.sub("", "".join(parts) + remainder)
