"""Convert a played session into a script and the files that it references. All functions block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import tomlkit
import yaml
from pydantic_core import to_json

from rpd.config.presets import BUILTIN_PRESETS_DIRECTORY, MARKDOWN_FIELDS, Preset, PresetLoader
from rpd.errors import Conflict, RpdError
from rpd.game.lore.book import LORE, WorldBook
from rpd.game.macros import list_clock_macros
from rpd.loop.blob_references import collect_blob_digests
from rpd.loop.disclosure import list_callable_names
from rpd.loop.events import (
    BranchedEvent,
    CatchEvent,
    CompactionEvent,
    Event,
    StepStartedEvent,
    TurnEndedEvent,
    TurnStartedEvent,
    WarningEvent,
)
from rpd.loop.model import ToolSpec
from rpd.loop.session_state import SessionState
from rpd.playtest import SUFFIXES, snapshot, stored_events, tool_stubs
from rpd.playtest.recorded_turn import PRE_EXECUTION_ERROR_CODES, Json, RecordedTurn
from rpd.playtest.request_capture import CapturedRequest, RequestCapturer
from rpd.playtest.step_result import to_script_state
from rpd.playtest.stored_events import EventLocator, RecordedEvent, get_referenced_seq
from rpd.playtest.tool_stubs import ToolStub
from rpd.transfer.recording import RecordedTool, Recording

SCRIPT_FILE_NAME = f"game{SUFFIXES[0]}"
WORLDBOOK_FILE_NAME, REQUESTS_FILE_NAME, TOOL_STUBS_FILE_NAME, PRESETS_DIRECTORY = (
    "worldbook.md",
    "requests.json",
    "stand-ins.json",
    "presets",
)
STATE_GROUP_KEYS = ("flags", "counters", "characters", "inventory")


def build_recording_files(recording: Recording) -> dict[str, bytes]:
    """Return the file contents, keyed by path relative to the output directory."""
    return _ScriptRecorder(recording).build_files()


class _ScriptRecorder:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._files: dict[str, bytes] = {}
        self._steps: list[Json] = []
        self._turns: list[RecordedTurn] = []
        self._state = SessionState()
        self._event_locators = dict(_iter_event_locators(recording.events))
        self._capturer = RequestCapturer()
        self._requests: list[CapturedRequest] = []
        self._enabled_tools: dict[str, set[int]] = {}
        self._sent_specs: dict[str, ToolSpec] = {}
        self._pending_events: list[Event] = []
        self._dice_secret, self._context_window = "", 0
        self._seats: list[Json] = []
        self._seed = self._author = next((event.session for event in recording.events if event.session), "")
        self._has_clock = bool(list_clock_macros(to_json(recording.events).decode()))

    def build_files(self) -> dict[str, bytes]:
        for events in _group_by_turn(self._recording.events):
            turn = RecordedTurn(events) if isinstance(events[0].body, TurnStartedEvent) else None
            if turn and turn.is_replayable:
                self._add_turn(turn)
            else:
                self._pending_events += events
                self._apply_events(events, capture_requests=False)
        self._flush_pending_events()
        if not self._turns:
            raise Conflict("nothing_to_record", "No model has answered in this session yet. Play a turn first.")
        setup = {"preset": self._export_preset(), "seed": self._seed, "background_summaries": False}
        setup |= {"requests": REQUESTS_FILE_NAME} | self._export_tool_stubs()
        if any(isinstance(e.body, CatchEvent) and e.body.action != "reported" for e in self._recording.events):
            setup["narration_check"] = "retry"
        script = {"name": self._recording.title, "setup": setup, "turns": self._steps}
        return self._files | {
            SCRIPT_FILE_NAME: dump_yaml(script).encode(),
            REQUESTS_FILE_NAME: snapshot.dump_snapshot(self._requests),
        }

    def _add_turn(self, turn: RecordedTurn) -> None:
        self._pending_events += turn.leading_events
        self._flush_pending_events()
        if not self._turns and (book := self._state.records.apply_changes(turn.leading_changes)[LORE]):
            self._files[WORLDBOOK_FILE_NAME] = WorldBook.from_records(book).render_markdown().encode()
            self._steps.append({"worldbook": WORLDBOOK_FILE_NAME})
        if (author := turn.events[0].session or self._author) != self._author:
            self._steps.append({"fork": turn.number - 1, "seed": author})
            self._author = author
        previous_records = self._state.records
        context_window = self._apply_events(turn.events, capture_requests=True)
        steps = turn.build_steps(self._store_events, self._get_dice_fields)
        steps[0] |= {"window": context_window} if context_window != self._context_window else {}
        steps[0] |= {"clock": self._recording.clocks[turn.number]} if self._has_clock else {}
        if (seats := turn.infer_seats(self._seats)) != self._seats:
            steps[0]["seats"] = self._seats = seats
        if expect := _build_expectations(
            turn, _diff_state(to_script_state(previous_records), to_script_state(self._state.records))
        ):
            steps[-1]["expect"] = expect
        self._context_window = context_window
        self._steps += steps
        self._turns.append(turn)

    def _apply_events(self, events: Sequence[Event], *, capture_requests: bool) -> int:
        """Apply `events` to the state, and return the context window of the first captured request, or 0."""
        context_window = 0
        for event in events:
            self._state = self._state.apply_event(event)
            if capture_requests and isinstance(event.body, StepStartedEvent) and (prefix := self._state.frame):
                context_window = context_window or prefix.window
                self._requests.append(self._capturer.capture_request(self._state.build_request()))
                self._sent_specs = {spec.name: spec for spec in prefix.tools} | self._sent_specs
                for name in list_callable_names(prefix.tools):
                    self._enabled_tools.setdefault(name, set()).add(event.turn)
        return context_window

    def _flush_pending_events(self) -> None:
        events, self._pending_events = (
            [e for e in self._pending_events if not isinstance(e.body, BranchedEvent | WarningEvent)],
            [],
        )
        if events:
            kinds = Counter(getattr(event.body, "tool", event.body.kind) for event in events)
            self._steps.append({"name": f"as recorded: {', '.join(kinds)}", "events": self._store_events(events)})

    def _store_events(self, events: list[Event]) -> str:
        name = f"events/{events[0].seq:06}.json"
        stored = [
            RecordedEvent(event.body, self._event_locators.get(get_referenced_seq(event.body))) for event in events
        ]
        self._files[name] = stored_events.EVENTS_ADAPTER.dump_json(stored, indent=1, exclude_none=True)
        for digest in collect_blob_digests(events, (), None) & self._recording.blobs.keys():
            self._files[f"events/{digest}"] = self._recording.blobs[digest]
        return name

    def _get_dice_fields(self, response_event: Event) -> Json:
        secret = next(
            (candidate.hex for candidate in self._recording.secrets if candidate.closed_after > response_event.seq), ""
        )
        changed, self._dice_secret = secret != self._dice_secret, secret
        return {"dice_secret": secret} if changed and secret else {}

    def _export_preset(self) -> str:
        """Return a built-in preset's id. For any other preset, add its files and return their directory."""
        preset = self._recording.preset
        if _is_builtin_preset(preset):
            return preset.id
        directory = f"{PRESETS_DIRECTORY}/{preset.id}"
        self._files[f"{directory}/preset.toml"] = tomlkit.dumps(
            preset.model_dump(exclude={"id", *MARKDOWN_FIELDS})
        ).encode()
        self._files |= {f"{directory}/{text}.md": f"{getattr(preset, text)}\n".encode() for text in MARKDOWN_FIELDS}
        return directory

    def _export_tool_stubs(self) -> Json:
        preset_tools, known_tools = self._recording.preset.tools, self._recording.tools
        stubs = []
        for name in dict.fromkeys([*self._enabled_tools, *known_tools]):
            answers = [
                (turn.number, answer)
                for turn in self._turns
                for answer in turn.tool_results
                if answer.tool == name and not (answer.fault and answer.fault.code in PRE_EXECUTION_ERROR_CODES)
            ]
            turns = self._enabled_tools.get(name, set())
            needs_stub = answers or len(turns) < len(self._turns)
            if (name in tool_stubs.EXTERNAL_STATE_TOOLS and needs_stub) or (name not in preset_tools and turns):
                tool = self._get_definition(name)
                stubs.append(ToolStub(tool.spec, tool.guidance, turns, answers, tool.listed_parameters))
        if not stubs:
            return {}
        self._files[TOOL_STUBS_FILE_NAME] = tool_stubs.STUBS_ADAPTER.dump_json(stubs, indent=1, exclude_none=True)
        return {"stand_ins": TOOL_STUBS_FILE_NAME}

    def _get_definition(self, name: str) -> RecordedTool:
        """Prefer the definition that was sent, if it was complete. An MCP tool may have changed or gone since."""
        tool = self._recording.tools.get(name) or RecordedTool(ToolSpec(name, "", {"type": "object"}), "")
        return replace(tool, spec=self._sent_specs.get(name, tool.spec)) if tool.listed_parameters is None else tool


def dump_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_ScriptDumper, allow_unicode=True, sort_keys=False, width=110)


class _ScriptDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Use literal style for multi-line text.

        Quote text with NEL, LS or PS, which YAML would otherwise normalize.
        """
        if {*value} & {*"\x85\u2028\u2029"}:
            style = '"'
        return super().represent_scalar(tag, value, style or ("|" if "\n" in value else None))


def _group_by_turn(events: Sequence[Event]) -> Iterator[list[Event]]:
    """Yield the events of each turn, and of each gap between turns, as separate lists."""
    group: list[Event] = []
    for event in events:
        if group and (isinstance(event.body, TurnStartedEvent) or isinstance(group[-1].body, TurnEndedEvent)):
            yield group
            group = []
        group.append(event)
    yield group


def _iter_event_locators(events: Sequence[Event]) -> Iterator[tuple[int, EventLocator | Literal["summary"]]]:
    counts: Counter[tuple[int, str]] = Counter()
    for event in events:
        key = event.turn, event.body.kind
        yield event.seq, "summary" if isinstance(event.body, CompactionEvent) else (*key, counts[key])
        counts[key] += 1


def _build_expectations(turn: RecordedTurn, state: Json) -> Json:
    failed = [answer.tool for answer in turn.tool_results if answer.fault]
    expect = {
        "status": turn.turn_end.status if turn.turn_end.status != "completed" else None,
        "error": turn.turn_end.fault and turn.turn_end.fault.code,
        "tools": {"failed": failed} if failed else None,
        "rolls": [{"text": value["text"]} for value in turn.roll_values],
        "state": state,
    }
    return {name: value for name, value in expect.items() if value}


def _diff_state(before: Json, after: Json) -> Json:
    """Return the keys whose values differ, with None for each removed key."""
    changed = {}
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if old != new:
            nested = isinstance(old, dict) and (isinstance(new, dict) or name in STATE_GROUP_KEYS)
            changed[name] = _diff_state(old or {}, new or {}) if nested else new
    return changed


def _is_builtin_preset(preset: Preset) -> bool:
    try:
        return PresetLoader(BUILTIN_PRESETS_DIRECTORY).load_preset(preset.id) == preset
    except RpdError:
        return False
