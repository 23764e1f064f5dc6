"""Converts an imported chat into turns from which the game can continue."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rpd.loop.events import (
    CompactionEvent,
    Event,
    EventPayload,
    MessageEvent,
    TurnEndedEvent,
    TurnStartedEvent,
    get_message_text,
)
from rpd.loop.history import MESSAGE_OVERHEAD_TOKENS
from rpd.text import estimate_tokens

SEGMENT_BUDGET_FRACTION = 0.25
# Every checkpoint contains the history, so larger segments make a long chat slow to store and rewind.
MAX_SEGMENT_TOKENS = 16_000


@dataclass
class _ImportedTurn:
    messages: list[MessageEvent] = field(default_factory=list)
    tokens: int = 0


def iter_normalized_messages(events: Iterable[Event], corrections: Mapping[int, str]) -> Iterator[MessageEvent]:
    """Yield the session's messages, including the model's, in the form that an export and re-import produces."""
    for event in events:
        role = event.body.role if isinstance(event.body, MessageEvent) else "assistant"
        yield MessageEvent(role, corrections.get(event.seq, get_message_text(event.body)).strip())


def drop_existing_prefix(
    chat: Sequence[MessageEvent], existing_messages: Iterable[MessageEvent]
) -> Sequence[MessageEvent]:
    """Return `chat` without the prefix found in `existing_messages`, such as a greeting or an earlier export."""
    matched_count = 0
    for message in existing_messages:
        if matched_count < len(chat) and (message.role, message.text) == (
            chat[matched_count].role,
            chat[matched_count].text,
        ):
            matched_count += 1
    return chat[matched_count:]


def build_chat_events(chat: Sequence[MessageEvent], first_turn: int, token_budget: int) -> list[EventPayload]:
    """Split a chat that exceeds `token_budget` into segments, of which the model receives the last two.

    Compaction events are inserted throughout, so that every turn is playable and fast to rewind to.
    """
    segment_tokens = min(int(token_budget * SEGMENT_BUDGET_FRACTION), MAX_SEGMENT_TOKENS)
    turns = _group_into_turns(chat, segment_tokens)
    starts = _find_segment_starts(turns, segment_tokens) if sum(turn.tokens for turn in turns) > token_budget else []
    previous_starts = dict(zip(starts[1:], starts, strict=False))
    events: list[EventPayload] = []
    for index, turn in enumerate(turns):
        events.append(TurnStartedEvent())
        if index in previous_starts:
            events.append(CompactionEvent(first_turn + previous_starts[index]))
        events += [*turn.messages, TurnEndedEvent("completed")]
    return events


def _group_into_turns(chat: Sequence[MessageEvent], max_tokens: int) -> list[_ImportedTurn]:
    """Group player messages with the DM reply that follows. A run of one role is split at `max_tokens`."""
    turns: list[_ImportedTurn] = []
    previous_role = None
    for message in chat:
        tokens = estimate_tokens(message.text) + MESSAGE_OVERHEAD_TOKENS
        is_reply = (previous_role, message.role) == ("user", "assistant")
        is_continuation = previous_role == message.role and turns[-1].tokens + tokens <= max_tokens
        if not (is_reply or is_continuation):
            turns.append(_ImportedTurn())
        turns[-1].messages.append(message)
        turns[-1].tokens += tokens
        previous_role = message.role
    return turns


def _find_segment_starts(turns: Sequence[_ImportedTurn], max_tokens: int) -> list[int]:
    """Return the first turn index of each segment, measured from the end so that the latest segments are full."""
    starts, tokens = [], 0
    for index in reversed(range(len(turns))):
        if tokens and tokens + turns[index].tokens > max_tokens:
            starts.append(index + 1)
            tokens = 0
        tokens += turns[index].tokens
    return [0, *reversed(starts)]
