"""Exports and audits a file of the rolls that were visible to players, with the revealed secrets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from sqlalchemy import Connection

from rpd.features.dice_audit.audit import DiceAudit, RollVerificationError
from rpd.features.dice_audit.recorded_roll import RecordedRoll
from rpd.features.dice_audit.revealing import read_events_with_ancestors, read_revealed_secrets
from rpd.features.dice_audit.secret_index import DiceSecretIndex
from rpd.formats.bundle_manifest import BundleDiceSecret, Seq, StrictBundleModel
from rpd.loop.events import BranchedEvent, Event, ToolAnswered, UserOperationEvent
from rpd.loop.log import SessionLog
from rpd.loop.tools import ToolValue
from rpd.sessions.multiplayer.visibility import VisibilityFilter
from rpd.sessions.updates import ToolResult, to_story_item
from rpd.tools.roll_tools import is_roll


class ExportedRoll(StrictBundleModel):
    id: Seq
    turn: Seq
    tool: str
    value: ToolValue


class RollsFile(StrictBundleModel):
    """This is a stored format: add fields only with defaults."""

    format: Literal["rpd-rolls-1"]
    secrets: list[BundleDiceSecret]
    moves: dict[str, Seq]
    unrevealed: Seq
    """The number of rolls omitted because their secret has not been revealed."""
    rolls: list[ExportedRoll]


async def export_rolls(log: SessionLog, visibility: VisibilityFilter) -> bytes:
    """Export the rolls that pass `visibility`. No secret is rotated."""
    return await log.database.run_read(_build_rolls_file, log, visibility)


async def audit_rolls(rolls_file: RollsFile) -> DiceAudit:
    audit = DiceAudit(rolls_file.secrets)
    audit.branch_counts.update(rolls_file.moves)
    for roll in rolls_file.rolls:
        with audit.capture_errors(roll.turn):
            if roll.value["turn"] != roll.turn:
                raise RollVerificationError("a roll was moved to another turn")
            await audit.verify_roll(RecordedRoll.from_value(roll.tool, roll.value), roll.id)
    return audit


def _build_rolls_file(connection: Connection, log: SessionLog, visibility: VisibilityFilter) -> bytes:
    session_events = read_events_with_ancestors(
        connection, log, (UserOperationEvent.kind, ToolAnswered.kind, BranchedEvent.kind)
    )
    secrets = read_revealed_secrets(connection, log, session_events)
    secret_index, rolls = (
        DiceSecretIndex(secrets),
        {roll.id: roll for roll in _iter_visible_rolls(session_events, visibility)}.values(),
    )
    revealed_rolls = [
        roll for roll in rolls if roll.value.get("seeded") or secret_index.find_secret(roll.id) is not None
    ]
    rolls_file = RollsFile(
        format="rpd-rolls-1",
        secrets=secrets,
        moves=Counter(event.body.reason for event in session_events if isinstance(event.body, BranchedEvent)),
        unrevealed=len(rolls) - len(revealed_rolls),
        rolls=revealed_rolls,
    )
    return rolls_file.model_dump_json(indent=1).encode()


def _iter_visible_rolls(session_events: Sequence[Event], visibility: VisibilityFilter) -> Iterator[ExportedRoll]:
    for event in session_events:
        item = to_story_item(event, {})
        if not (isinstance(item, ToolResult) and item.value and is_roll(item.tool, item.value)):
            continue
        if isinstance(visible_item := visibility.filter_update(item), ToolResult) and visible_item.value:
            # The visibility filter removes `position`, which is required to recompute the roll.
            value = visible_item.value | {
                name: field_value for name, field_value in item.value.items() if name == "position"
            }
            origin = event.body.origin if isinstance(event.body, UserOperationEvent) else 0
            yield ExportedRoll(id=origin or event.seq, turn=value["turn"], tool=item.tool, value=value)
