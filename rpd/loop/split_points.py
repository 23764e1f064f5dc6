"""Finds compaction boundaries that do not separate a tool call from its result."""

from collections.abc import Iterator, Sequence

from rpd.loop.events import CompactionEvent
from rpd.loop.history import HistoryEntry
from rpd.loop.model import AssistantMessage


def find_split_retaining_at_most(entries: Sequence[HistoryEntry], max_tokens: int) -> CompactionEvent | None:
    """Retain as many entries as fit in `max_tokens`, and always the newest turn or step."""
    best = None
    for split_point, retained_tokens in _iter_split_points(entries):
        if best and retained_tokens > max_tokens:
            break
        best = split_point
    return best


def find_split_retaining_at_least(entries: Sequence[HistoryEntry], min_tokens: int) -> CompactionEvent | None:
    return next(
        (split_point for split_point, retained_tokens in _iter_split_points(entries) if retained_tokens >= min_tokens),
        None,
    )


def _iter_split_points(entries: Sequence[HistoryEntry]) -> Iterator[tuple[CompactionEvent, int]]:
    """Yield each split point, newest first, with the token count that it retains.

    Split points lie between turns or, if only one turn remains, before each of its responses except the first.
    """
    is_single_turn = bool(entries) and entries[0].turn == entries[-1].turn
    later_replies = [entry.seq for entry in entries if isinstance(entry.message, AssistantMessage)][1:]
    retained_tokens = 0
    for index in range(len(entries) - 1, 0, -1):
        entry = entries[index]
        retained_tokens += entry.tokens
        if entry.turn != entries[index - 1].turn:
            yield CompactionEvent(entry.turn), retained_tokens
        elif is_single_turn and entry.seq in later_replies:
            yield CompactionEvent(entry.turn, entry.seq), retained_tokens
