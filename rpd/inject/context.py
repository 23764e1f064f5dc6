"""Accessors and list limits that several hooks share."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from rpd.game.characters import CHARACTERS, Roster
from rpd.game.lore.book import LORE, WorldBook
from rpd.game.state.facts import STATE, GameState
from rpd.loop.events import InjectionTrace
from rpd.loop.hooks import Step
from rpd.loop.log import SessionLog
from rpd.loop.reasons import Reason, split_reason
from rpd.text import estimate_tokens, truncate_text

RECENT_MESSAGE_COUNT = 3
MAX_LISTED_NAME_TOKENS = 40
MAX_TRACES = 200


class SessionMemo[T]:
    """Caches a function's last result for each session, while the arguments are the same objects."""

    def __init__(self, build: Callable[..., T]) -> None:
        self._build = build
        self._cache: WeakKeyDictionary[SessionLog, tuple[tuple[Any, ...], T]] = WeakKeyDictionary()

    def __call__(self, step: Step, *arguments: Any) -> T:
        cached = self._cache.get(step.log)
        if cached is None or any(old is not new for old, new in zip(cached[0], arguments, strict=True)):
            cached = self._cache[step.log] = arguments, self._build(*arguments)
        return cached[1]


_memoized_state = SessionMemo(GameState.from_records)


async def get_world_book(step: Step) -> WorldBook:
    collection = step.thread.records[LORE]
    return WorldBook.get_cached(collection) or await asyncio.to_thread(WorldBook.from_records, collection)


def get_roster(step: Step) -> Roster:
    return Roster.from_records(step.thread.records[CHARACTERS])


def get_game_state(step: Step) -> GameState:
    return _memoized_state(step, step.thread.records[STATE], get_roster(step))


def list_recent_messages(step: Step) -> list[str]:
    """Return the last `RECENT_MESSAGE_COUNT` messages before this turn, newest first."""
    earlier = (entry for entry in step.thread.history.iter_transcript_reversed() if entry.turn != step.thread.turn)
    return [entry.spoken for entry in islice(earlier, RECENT_MESSAGE_COUNT)]


def format_bounded_list(names: Iterable[str], total: int, token_budget: int) -> tuple[str, int]:
    """Join the `names` that fit `token_budget` and count the rest. Return the text and the number included."""
    included = []
    for name in names:
        name = truncate_text(name, MAX_LISTED_NAME_TOKENS)
        token_budget -= estimate_tokens(name + "; ")
        if token_budget < 0:
            break
        included.append(name)
    overflow = [f"{total - len(included)} more"] if total > len(included) else []
    return "; ".join(included + overflow), len(included)


def limit_traces(traces: Iterable[InjectionTrace], total: int, reason: Reason) -> list[InjectionTrace]:
    """Return at most `MAX_TRACES` traces and a count of the rest, because traces are stored with the step."""
    overflow = [InjectionTrace(f"{total - MAX_TRACES} more", *split_reason(reason))] if total > MAX_TRACES else []
    return [*islice(traces, MAX_TRACES), *overflow]
