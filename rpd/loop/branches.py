"""Lists a session's branches and moves its head: regenerate, edit, rewind and switch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rpd.errors import Conflict, NotFound
from rpd.loop.events import (
    BranchedEvent,
    CompactionEvent,
    Event,
    EventPayload,
    MessageEvent,
    ModelResponseEvent,
    TurnStartedEvent,
    get_message_text,
)
from rpd.loop.log import SessionLog
from rpd.loop.patches import GetPolicy
from rpd.loop.rebase import rebase_edits

MESSAGE_KINDS = (MessageEvent.kind, ModelResponseEvent.kind)


@dataclass(frozen=True)
class Branch:
    id: int
    turn: int
    text: str
    at: float
    current: bool


async def restart_turn(log: SessionLog, turn: int, get_policy: GetPolicy, edit: tuple[int, str] | None = None) -> None:
    """Restart `turn` on a new branch with the same input. `edit` is the seq and new text of one message."""
    turn_events = await log.read_branch_events(turn=turn, kinds=(TurnStartedEvent.kind, MessageEvent.kind))
    texts = {**log.state.corrections, **dict([edit] if edit else [])}
    messages = [
        replace(event.body, text=texts.get(event.seq, event.body.text))
        for event in turn_events
        if isinstance(event.body, MessageEvent) and event.body.role == "user"
    ]
    if not messages:
        raise Conflict("nothing_to_regenerate", "No message has been sent yet, so there is nothing to answer.")
    is_latest = turn == log.state.turn
    payloads: list[EventPayload] = [
        TurnStartedEvent(),
        *messages,
        *await _list_reusable_compactions(log, turn, include_corrected=is_latest),
    ]
    reason: Literal["edit", "regenerate"] = "edit" if edit else "regenerate"
    await _move_head(log, turn_events[0].parent, reason, get_policy, payloads, keeps_play_state=is_latest)


async def rewind_to_turn(log: SessionLog, turn: int, get_policy: GetPolicy) -> None:
    target = await read_turn_end_seq(log, turn)
    if target != log.state.head:
        await _move_head(log, target, "rewind", get_policy)


async def move_to_event(log: SessionLog, seq: int, get_policy: GetPolicy, *, keeps_play_state: bool = False) -> None:
    """Move the head to exactly the event `seq`, on any branch. `keeps_play_state` carries edits as regenerate does."""
    await _move_head(log, seq, "switch", get_policy, keeps_play_state=keeps_play_state)


async def switch_branch(log: SessionLog, seq: int, get_policy: GetPolicy) -> None:
    """Move the head to the tip of the most recently active branch that contains the event `seq`."""
    for tip in await _list_tips(log):
        if await contains_event(log, tip, seq):
            if tip != log.state.head:
                await move_to_event(log, tip, get_policy)
            return
    raise NotFound("branch_not_found", "This session has no such branch.")


async def read_turn_end_seq(log: SessionLog, turn: int) -> int:
    last_events = await log.read_branch_events(turn=turn, last=1)
    if not last_events:
        raise NotFound("turn_not_found", f"There is no turn {turn}. The latest is {log.state.turn}.")
    return last_events[0].seq


async def contains_event(log: SessionLog, head: int, seq: int) -> bool:
    return bool(await log.read_branch_events(head, after=seq - 1, before=seq + 1))


async def list_branches(log: SessionLog, limit: int) -> list[Branch]:
    """Return up to `limit` branches: the current one, then the others by most recent activity."""
    branches = []
    for tip in (await _list_tips(log))[:limit]:
        (tip_event,) = await log.read_branch_events(tip, last=1)
        is_current = tip == log.state.head
        corrections = log.state.corrections if is_current else {}
        message_events = reversed(await log.read_branch_events(tip, kinds=MESSAGE_KINDS, last=8))
        texts = (corrections.get(event.seq) or get_message_text(event.body) for event in message_events)
        branches.append(Branch(tip, tip_event.turn, next(filter(None, texts), ""), tip_event.at, is_current))
    return branches


async def list_turn_versions(log: SessionLog, turn: int) -> tuple[list[int], int]:
    """Return the start seq of each version of `turn`, and that of the version on the current branch."""

    async def read_previous_turn_start(start: Event) -> list[int]:
        return [
            event.seq for event in await log.read_branch_events(start.parent, kinds=(TurnStartedEvent.kind,), last=1)
        ]

    current_starts = await log.read_branch_events(turn=turn, kinds=(TurnStartedEvent.kind,))
    if not current_starts:
        return [], 0
    starts = {event.seq: event for event in await log.read_session_events(turn=turn, kinds=(TurnStartedEvent.kind,))}
    if starts.keys() <= {current_starts[0].seq}:
        return [current_starts[0].seq], current_starts[0].seq
    previous_start = await read_previous_turn_start(current_starts[0])
    siblings = {seq for seq, start in starts.items() if await read_previous_turn_start(start) == previous_start}
    return sorted({*siblings, current_starts[0].seq}), current_starts[0].seq


async def _list_tips(log: SessionLog) -> list[int]:
    moves = await log.read_session_events(kinds=(BranchedEvent.kind,))
    continued_seqs = {event.parent for event in moves}
    previous_heads = [event.body.left for event in reversed(moves) if isinstance(event.body, BranchedEvent)]
    return [log.state.head, *(tip for tip in previous_heads if tip and tip not in continued_seqs)]


async def _move_head(
    log: SessionLog,
    target: int,
    reason: Literal["regenerate", "edit", "rewind", "switch"],
    get_policy: GetPolicy,
    extra_payloads: Sequence[EventPayload] = (),
    *,
    keeps_play_state: bool = False,
) -> None:
    onto = await log.load_state_at(target)
    edits, warnings = await rebase_edits(log, onto, get_policy, keeps_play_state=keeps_play_state)
    await log.append_events(BranchedEvent(reason, left=log.state.head), *edits, *extra_payloads, *warnings, onto=onto)


async def _list_reusable_compactions(log: SessionLog, turn: int, *, include_corrected: bool) -> list[CompactionEvent]:
    """Return the compactions in `turn` that cover only earlier turns and, with `include_corrected`, those with a
    corrected summary.
    """
    compactions, corrections = [], log.state.corrections
    for event in await log.read_branch_events(turn=turn, kinds=(CompactionEvent.kind,)):
        if isinstance(compaction := event.body, CompactionEvent):
            compaction = replace(compaction, summary=corrections.get(event.seq, compaction.summary))
            if not compaction.is_within_turn(turn):
                compactions.append(compaction)
            elif include_corrected and event.seq in corrections:
                compactions.append(replace(compaction, from_seq=0))
    # Drop trailing compactions without a summary, so that summarisation is retried.
    while compactions and compactions[-1].summary is None:
        compactions.pop()
    return compactions
