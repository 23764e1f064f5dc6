"""Builds the `TurnContext` of a session's open turn."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import takewhile

from rpd.features.narration_check.checker import TurnContext
from rpd.features.narration_check.creatures import CreatureIndex
from rpd.features.narration_check.evidence import Result, extract_numbers
from rpd.features.narration_check.state_claims import list_counters
from rpd.game.macros import MACROS
from rpd.game.state.facts import Fact
from rpd.loop.events import ToolAnswered, TurnEndedEvent, UserOperationEvent
from rpd.loop.history import HistoryEntry
from rpd.loop.hooks import Step
from rpd.loop.log import SessionLog
from rpd.loop.model import AssistantMessage, ToolMessage
from rpd.loop.records import Records
from rpd.loop.session_state import SessionState
from rpd.sessions.core_views import project_roll
from rpd.tools.roll_tools import is_roll
from rpd.tools.state import build_game_state

RECAP_TURNS = 3
_NOTE_TAG = '<context channel="note">'
_COUNTER_CHANGE = re.compile(r"(\d{1,9}) → (-?\d{1,9})")


async def build_turn_context(step: Step, seat_characters: Sequence[str], topics: Sequence[str]) -> TurnContext:
    state, results = step.thread, await read_turn_results(step.log)
    previous_entries = (entry for entry in list_recent_entries(state, 1) if entry.turn < state.turn)
    return TurnContext(
        step.input,
        results,
        "\n".join(entry.spoken for entry in previous_entries if isinstance(entry.message, AssistantMessage)),
        topics,
        partial(index_creatures, state.records, seat_characters),
        cache(partial(_collect_earlier_numbers, state)),
        partial(_select_public_record, state, results),
    )


def list_recent_entries(state: SessionState, earlier_turn_count: int = 0) -> list[HistoryEntry]:
    """Return the history entries of the latest turn and of `earlier_turn_count` turns before it."""
    first_turn = state.turn - earlier_turn_count
    return [*takewhile(lambda entry: entry.turn >= first_turn, reversed(state.history.entries))][::-1]


async def read_turn_results(log: SessionLog) -> list[Result]:
    """Return the latest turn's results, after those of the users' calls since the previous turn.

    The log is not read if the history shows that there are none.
    """
    state = log.state
    entries, past = list_recent_entries(state), state.history.past
    if not any(map(_contains_result, entries)) and not (past and past.before_turn == state.turn):
        return []
    kinds = (ToolAnswered.kind, UserOperationEvent.kind)
    after = state.turn_start
    if any(block.channel == "note" for entry in entries for block in entry.blocks):
        turn_ends = await log.read_branch_events(before=state.turn_start, kinds=(TurnEndedEvent.kind,), last=1)
        after = turn_ends[0].seq if turn_ends else 0
    return [
        event.body
        for event in await log.read_branch_events(after=after, kinds=kinds)
        if isinstance(event.body, ToolAnswered) or (isinstance(event.body, UserOperationEvent) and event.body.notice)
    ]


def _contains_result(entry: HistoryEntry) -> bool:
    return isinstance(entry.message, ToolMessage) or (not entry.spoken and _NOTE_TAG in entry.message.text)


def index_creatures(records: Records, seat_characters: Sequence[str]) -> CreatureIndex:
    game_state = build_game_state(records)
    player_names = [character.name for character in game_state.roster.always_included if character.player]
    names = [*player_names, *seat_characters, records[MACROS].get("user")]
    return CreatureIndex(game_state.facts.values(), filter(None, names))


def _collect_earlier_numbers(state: SessionState) -> set[int]:
    entries = (entry for entry in list_recent_entries(state, RECAP_TURNS) if entry.turn < state.turn)
    # A note block may quote a caught sentence, whose numbers are false.
    text = "\n".join(entry.message.text for entry in entries if _contains_result(entry) and not entry.blocks)
    differences = {abs(int(old) - int(new)) for old, new in _COUNTER_CHANGE.findall(text)}
    return {*extract_numbers(text), *differences}


def _select_public_record(state: SessionState, results: Sequence[Result]) -> tuple[list[str], list[Fact]]:
    values = (result.value for result in results if result.value and is_roll(result.tool, result.value))
    rolls = [value["text"] for value in values if project_roll(value, "")]  # type: ignore[arg-type]
    facts = build_game_state(state.project_records(state.audience)).resolve_facts().values()
    return rolls, list_counters(CreatureIndex((fact for fact in facts if not fact.hidden), ()).party)
