"""The result of one step, derived from the event log and the captured model requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rpd.game.lore.book import LORE, WorldBook
from rpd.game.macros import MACROS, expand_macros
from rpd.game.state.facts import SCENE_TEXT_KINDS, SHEET_TEXT_KINDS
from rpd.game.state.views import build_full_view
from rpd.inject import system_section
from rpd.inject.builder import CHANNEL
from rpd.inject.lore import BLOCK_PREFIX
from rpd.loop.events import (
    Block,
    Catch,
    CatchEvent,
    ErrorInfo,
    Event,
    Section,
    StepStartedEvent,
    ToolAnswered,
    TurnEndedEvent,
    WarningEvent,
)
from rpd.loop.history import History
from rpd.loop.records import Records
from rpd.loop.session_state import SessionState
from rpd.playtest.request_capture import CapturedRequest
from rpd.sessions.multiplayer.visibility import VisibilityFilter
from rpd.sessions.updates import Message, StoryItem, ToolResult, to_story_item
from rpd.tools.roll_tools import is_roll
from rpd.tools.state import build_game_state

# A lore block with any other reason only corrects or withdraws an earlier copy.
ACTIVATION_REASONS = ("constant", 'key "', "linked from")
CONSTANTS_BUDGET_REASON = "constants' budget"
LORE_BUDGET_REASONS = ("lore budget", CONSTANTS_BUDGET_REASON)


@dataclass(frozen=True)
class StepResult:
    events: Sequence[Event]
    requests: Sequence[CapturedRequest]
    thread: SessionState
    history_sent: History
    """The history at the last request. Compaction may have shortened it since."""
    assets: Sequence[dict[str, Any]]
    """The asset library."""
    seats: Sequence[str]
    public_filter: VisibilityFilter
    refusal: ErrorInfo | None = None
    """The error that the step's action raised, as opposed to an error of its turn."""

    @property
    def status(self) -> str | None:
        if self.thread.asked:
            return "waiting"
        return self._turn_end.status if self._turn_end else None

    @property
    def error(self) -> ErrorInfo | None:
        return self.refusal or (self._turn_end.fault if self._turn_end else None)

    @cached_property
    def items(self) -> list[StoryItem]:
        return [item for event in self.events if (item := to_story_item(event, {}))]

    @property
    def calls(self) -> list[ToolAnswered]:
        return [event.body for event in self.events if isinstance(event.body, ToolAnswered)]

    @property
    def catches(self) -> list[Catch]:
        return [event.body.catch for event in self.events if isinstance(event.body, CatchEvent)]

    @property
    def rolls(self) -> list[dict[str, Any]]:
        results = (item for item in self.items if isinstance(item, ToolResult))
        return [result.value for result in results if result.value and is_roll(result.tool, result.value)]

    @property
    def state(self) -> dict[str, Any]:
        return to_script_state(self.thread.records)

    @property
    def players_read(self) -> str:
        return self.read_by("")

    def read_by(self, player: str) -> str:
        """Return the text visible to `player`, excluding player messages."""
        visible_items = filter(None, map(replace(self.public_filter, seat=player).filter_item, self.items))
        return "\n".join(line for item in visible_items for line in _render_item_lines(item))

    @property
    def warnings(self) -> list[ErrorInfo]:
        event_warnings = [event.body.fault for event in self.events if isinstance(event.body, WarningEvent)]
        return event_warnings + [error for step in self._step_events for error in step.faults]

    @property
    def standing(self) -> Section:
        sections = self.thread.frame.sections if self.thread.frame and self._step_events else ()
        return next(
            (section for section in sections if section.name == system_section.SECTION_NAME),
            Section(system_section.SECTION_NAME, ""),
        )

    @property
    def turn_text(self) -> str:
        return "\n\n".join(f"[{block.title}]\n{block.text}" for block, _ in self._active_blocks)

    @cached_property
    def lore_fired(self) -> dict[str, str]:
        """Maps each fired entry's title to its activation reason."""
        fired = {trace.title: trace.reason for trace in self.standing.holds if trace.reason == "constant"}
        for block, reason in self._active_blocks:
            if block.name.startswith(BLOCK_PREFIX) and reason.startswith(ACTIVATION_REASONS):
                section = self.book.sections.get(block.name.removeprefix(BLOCK_PREFIX))
                fired[section.entry.title if section else block.title] = reason
        return fired

    @property
    def lore_cut(self) -> dict[str, str]:
        traces = [*self.standing.cut, *(trace for step in self._step_events for trace in step.cut)]
        return {
            trace.title: trace.reason for trace in traces if any(name in trace.reason for name in LORE_BUDGET_REASONS)
        }

    @cached_property
    def book(self) -> WorldBook:
        return WorldBook.from_records(self.thread.records[LORE])

    def expand_macros(self, text: str) -> str:
        return expand_macros(text, self.thread.records[MACROS])

    @cached_property
    def _active_blocks(self) -> list[tuple[Block, str]]:
        """The turn-channel blocks that were sent or were still in context, each with its reason."""
        blocks = [(block, block.reason) for step in self._step_events for block in step.blocks]
        traces = [trace for step in self._step_events for trace in step.in_view]
        blocks_by_title: dict[str, list[Block]] = {}
        for block in self.history_sent.blocks_by_name.values() if traces else ():
            blocks_by_title.setdefault(block.title, []).append(block)
        blocks += [(block, trace.reason) for trace in traces for block in blocks_by_title.get(trace.title, ())]
        return [(block, reason) for block, reason in blocks if block.channel == CHANNEL]

    @cached_property
    def _step_events(self) -> list[StepStartedEvent]:
        return [event.body for event in self.events if isinstance(event.body, StepStartedEvent)]

    @cached_property
    def _turn_end(self) -> TurnEndedEvent | None:
        """The first unsuccessful turn end, or else the last. A live `goal` step spans several turns."""
        ends = [event.body for event in self.events if isinstance(event.body, TurnEndedEvent)]
        return next((end for end in ends if end.status != "completed"), ends[-1] if ends else None)


def to_script_state(records: Records) -> dict[str, Any]:
    """Convert the game state to the script's form: keyed by name, with empty values omitted."""
    view = build_full_view(build_game_state(records))
    characters = {
        row["character"]: _drop_empty_values(
            {name: row[name] for name in SHEET_TEXT_KINDS}
            | {
                "counters": _index_by_name(row["counters"], "value"),
                "inventory": _index_by_name(row["inventory"], "quantity"),
            }
        )
        for row in (*view["party"], *view["others"])
    }
    scene_fields = {name: view[name] for name in (*SCENE_TEXT_KINDS, "present", "initiative", "clues", "flags")}
    return _drop_empty_values(
        scene_fields | {"counters": _index_by_name(view["counters"], "value"), "characters": characters}
    )


def _index_by_name(rows: list[dict[str, Any]], field: str) -> dict[str, Any]:
    return {row["name"]: row[field] for row in rows}


def _drop_empty_values(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _render_item_lines(item: StoryItem) -> Iterator[str]:
    """Yield the text lines of `item`, which has already passed a player's visibility filter."""
    if isinstance(item, Message) and item.role == "dm":
        yield from (item.text, *item.choices)
    for block in item.blocks if isinstance(item, ToolResult) else ():
        yield from block.format_lines()
