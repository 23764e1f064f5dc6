"""Audits every branch of a bundle's log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rpd.features.dice_audit.audit import DiceAudit, RollVerificationError
from rpd.features.dice_audit.recorded_roll import RecordedRoll, build_model_arguments, infer_arguments
from rpd.formats.bundle_checks import validate_log
from rpd.formats.bundle_manifest import BundleManifest
from rpd.game.deterministic_random import ROLL_COUNTERS
from rpd.game.tables import TABLES
from rpd.loop.blob_references import get_changes
from rpd.loop.events import (
    BranchedEvent,
    Event,
    ModelResponseEvent,
    ToolAnswered,
    TurnEndedEvent,
    TurnStartedEvent,
    UserOperationEvent,
)
from rpd.loop.model import ToolCall
from rpd.loop.rebase import get_origin
from rpd.loop.records import Records
from rpd.loop.session_state import parse_call_arguments
from rpd.loop.tools import Actor, ToolValue
from rpd.tools.dice_sequence import DICE_SEQUENCE
from rpd.tools.roll_tools import ROLL_TOOLS, is_roll
from rpd.tools.rolling import get_next_position


@dataclass(frozen=True)
class _RollState:
    """The state that rolls depend on, at one event."""

    records: Records = field(default_factory=Records)
    calls: Mapping[str, ToolCall] = field(default_factory=dict)
    """The model's calls of roll tools that have no result yet."""

    def apply_event(self, event: Event) -> _RollState:
        match body := event.body:
            case ModelResponseEvent():
                return replace(self, calls={call.id: call for call in body.message.calls if call.name in ROLL_TOOLS})
            case TurnEndedEvent():
                return replace(self, calls={})
            case ToolAnswered():
                calls = {call_id: call for call_id, call in self.calls.items() if call_id != body.call_id}
            case _:
                calls = dict(self.calls)
        changes = (change for change in get_changes(body) if change.collection in (ROLL_COUNTERS, TABLES))
        return _RollState(self.records.apply_changes(changes), calls)


async def audit_log(manifest: BundleManifest, events: Sequence[Event]) -> DiceAudit:
    auditor = _LogAuditor(manifest)
    for event in events:
        await auditor.process_event(event)
    if events and events[-1].seq < manifest.head:
        auditor.audit.problems.append((events[-1].turn, "the end of the log was removed"))
    if not auditor.audit.problems:
        validate_log(events, manifest)
    return auditor.audit


class _LogAuditor:
    def __init__(self, manifest: BundleManifest) -> None:
        self.audit = DiceAudit(manifest.tables.dice_secrets)
        self._first_own_seq = manifest.first_own
        self._states = {0: _RollState()}
        self._latest_state = _RollState()
        self._user_rolls: dict[int, UserOperationEvent] = {}
        """User rolls, by the seq of the original event."""
        self._sequence_values: dict[int, ToolValue] = {}
        """The values that contain a dice sequence, by the seq of the original event."""

    async def process_event(self, event: Event) -> None:
        if event.parent not in self._states:
            turn = event.turn - isinstance(event.body, TurnStartedEvent)
            self.audit.problems.append((turn, f"event {event.parent} was removed from the log"))
        state = self._states.get(event.parent, self._latest_state)
        with self.audit.capture_errors(event.turn):
            self._latest_state = state.apply_event(event)
            await self._verify_event(event, state)
        self._states[event.seq] = self._latest_state

    async def _verify_event(self, event: Event, state: _RollState) -> None:
        match body := event.body:
            case BranchedEvent():
                self.audit.branch_counts[body.reason] += 1
            case ModelResponseEvent() | TurnEndedEvent() if state.calls:
                raise RollVerificationError("the DM asked for a roll whose result was removed")
            case ToolAnswered(value=None, fault=None) if body.call_id in state.calls:
                raise RollVerificationError("the result of a roll was removed")
            case ToolAnswered(value=dict(value)) if is_roll(body.tool, value):
                arguments = build_model_arguments(parse_call_arguments(state.calls[body.call_id]) or {}, value)
                await self._verify_roll(
                    event, RecordedRoll(body.tool, value, arguments, event.turn, "model", state.records)
                )
            case UserOperationEvent() if is_roll(body.tool, body.value):
                await self._verify_user_roll(event, body, state)
            case ToolAnswered(value=dict(value)) | UserOperationEvent(value=value) if DICE_SEQUENCE in value:
                self._verify_sequence(event, value, state)
            case _ if any(change.collection == ROLL_COUNTERS for change in get_changes(body)):
                raise RollVerificationError("something that is no roll has taken a roll's position")

    async def _verify_user_roll(self, event: Event, operation: UserOperationEvent, state: _RollState) -> None:
        original = self._user_rolls.setdefault(operation.origin or event.seq, operation)
        if operation.value["text"] not in operation.notice:
            raise RollVerificationError("a roll was edited, and differs from what the DM was told")
        if not operation.origin:
            arguments = infer_arguments(operation.value)
            await self._verify_roll(
                event, RecordedRoll(operation.tool, operation.value, arguments, event.turn, "person", state.records)
            )
        elif original is not operation:
            if (original.value, original.changes) != (operation.value, operation.changes):
                raise RollVerificationError("a roll differs from its copy on another branch")
        elif operation.origin < min(self._first_own_seq, event.seq) and operation.origin not in self._states:
            # A fork does not contain its parent's side branches, where this roll was made.
            await self.audit.verify_roll(RecordedRoll.from_value(operation.tool, operation.value), operation.origin)
        else:
            raise RollVerificationError("a roll was carried over from a branch that no longer has it")

    def _verify_sequence(self, event: Event, value: ToolValue, state: _RollState) -> None:
        origin = get_origin(event)
        if self._sequence_values.setdefault(origin, value) != value:
            raise RollVerificationError("a roll differs from its copy on another branch")
        if origin != event.seq:
            record = value[DICE_SEQUENCE]
            if origin not in self._states:  # A fork does not contain its parent's side branches.
                self.audit.verify_sequence(value, record["turn"], record["actor"], record["position"], origin)
            return
        actor: Actor = "model" if isinstance(event.body, ToolAnswered) else "person"
        position = get_next_position(state.records, actor, event.turn)
        self.audit.verify_sequence(value, event.turn, actor, position, event.seq)
        if get_next_position(self._latest_state.records, actor, event.turn) != position + 1:
            raise RollVerificationError("the count of rolls was edited")

    async def _verify_roll(self, event: Event, roll: RecordedRoll) -> None:
        outcome = await self.audit.verify_roll(roll, event.seq)
        if (
            outcome
            and roll.records.apply_changes(outcome.changes)[ROLL_COUNTERS] != self._latest_state.records[ROLL_COUNTERS]
        ):
            raise RollVerificationError("the count of rolls was edited")
