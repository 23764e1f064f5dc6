"""Aggregates the events of every branch. Retains only counts and the names of tools and sections."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sqlalchemy import Connection

from rpd.game.deterministic_random import ROLL_COUNTERS
from rpd.loop.events import (
    CatchEvent,
    Event,
    InputProvidedEvent,
    StepStartedEvent,
    ToolAnswered,
    TurnEndedEvent,
    UserOperationEvent,
)
from rpd.loop.private_records import PUBLIC
from rpd.loop.token_budget import estimate_tool_tokens
from rpd.loop.tools import ToolValue
from rpd.sessions.approvals import APPROVAL_TOPIC
from rpd.sessions.display_blocks import RollBlock
from rpd.sessions.services import Services
from rpd.sessions.tool_views import ToolViewIndex
from rpd.store import events, session_data, sessions
from rpd.store.assets import IMAGE_MODEL_PREFIX
from rpd.store.sessions import SessionRow
from rpd.text import estimate_tokens

EVENTS_PER_READ = 500
COUNTED_KINDS = tuple(
    body.kind
    for body in (StepStartedEvent, ToolAnswered, UserOperationEvent, InputProvidedEvent, TurnEndedEvent, CatchEvent)
)
BLOCK_CATEGORIES = {
    "state": "State",
    "lore": "Lore",
    "card": "Characters",
    "recall": "Recall",
}
"""Keyed by the prefix of a block's name, because the rest may be a lore title."""
OTHER_CATEGORY = "Other"
UNKNOWN_TOOL = "(no such tool)"
ALLOWED, APPROVED, REFUSED, UNANSWERED, DENIED = DECISIONS = (
    "Allowed",
    "Approved when asked",
    "Refused when asked",
    "Asked, with no answer",
    "Denied",
)


@dataclass
class TurnStatistics:
    number: int
    tokens: Counter[str] = field(default_factory=Counter)
    """Keyed by `input`, `cached` and `output`."""
    costs: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    injected: Counter[str] = field(default_factory=Counter)


@dataclass
class UsageStatistics:
    sessions: int = 0
    turns: list[TurnStatistics] = field(default_factory=list)
    """Concatenated by session. Each entry sums all versions of its turn."""
    requests: int = 0
    unpriced: int = 0
    endings: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    failed_calls: Counter[str] = field(default_factory=Counter)
    decisions: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Call counts by decision, then by tool."""
    hook_faults: int = 0
    catches: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Catch counts by category, then by action."""
    largest_sections: Counter[str] = field(default_factory=Counter)
    faces: defaultdict[int | str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    """Face counts, by the die's number of sides."""


async def collect_statistics(services: Services, session_row: SessionRow | None = None) -> UsageStatistics:
    """Read EVENTS_PER_READ events at a time, so that turns can run between the reads."""
    statistics, database = UsageStatistics(), services.database
    for row in [session_row] if session_row else await database.run_read(_list_all_sessions):
        counter = _SessionCounter(statistics, row, services.registry.tool_views)
        while await database.run_read(counter.read_next_batch):
            pass
        await database.run_read(counter.finish_session)
    return statistics


def _list_all_sessions(connection: Connection) -> list[SessionRow]:
    rows = (
        row
        for archived in (False, True)
        for row in sessions.list_sessions(connection, query="", archived=archived, offset=0, limit=events.NO_LIMIT)
    )
    return sorted(rows, key=lambda row: row.created_at)


class _SessionCounter:
    """Counts only the session's own events, so that events inherited by a fork are not counted twice."""

    def __init__(self, statistics: UsageStatistics, row: SessionRow, tool_views: ToolViewIndex) -> None:
        self._statistics, self._row, self._tool_views = statistics, row, tool_views
        self._last_read_seq = 0
        self._turns: dict[int, TurnStatistics] = {}
        self._tool_names = set(json.loads(row.preset)["tools"])
        self._answers: dict[str, ToolValue | None] = {}
        self._counted_rolls: set[tuple[object, ...]] = set()

    def read_next_batch(self, connection: Connection) -> bool:
        tree_id, session_id = self._row.tree, self._row.id
        rows = events.read_session_events(
            connection, tree_id, session_id, after=self._last_read_seq, first=EVENTS_PER_READ
        )
        for row in rows:
            self._last_read_seq = row.seq
            if row.kind in COUNTED_KINDS:
                self._count_event(Event.from_row(row))
        return len(rows) == EVENTS_PER_READ

    def finish_session(self, connection: Connection) -> None:
        """Add usage from the `spending` table, which also covers summaries and images, unlike the events."""
        for usage_row in session_data.read_session_rows(connection, "spending", self._row.id):
            turn = self._get_turn_statistics(usage_row["turn"])
            turn.tokens.update({kind: usage_row[f"{kind}_tokens"] for kind in ("input", "cached", "output")})
            turn.costs["Pictures" if usage_row["model"].startswith(IMAGE_MODEL_PREFIX) else "Model"] += (
                usage_row["cost"] or 0
            )
            self._statistics.requests += 1
            self._statistics.unpriced += usage_row["cost"] is None
        self._statistics.sessions += 1
        self._statistics.turns += [self._turns[number] for number in sorted(self._turns)]

    def _get_turn_statistics(self, number: int) -> TurnStatistics:
        if number not in self._turns:
            self._turns[number] = TurnStatistics(number)
        return self._turns[number]

    def _count_event(self, event: Event) -> None:
        match body := event.body:
            case StepStartedEvent():
                self._count_step(body, self._get_turn_statistics(event.turn))
            case InputProvidedEvent():
                self._answers[body.key] = body.answer
            case ToolAnswered():
                self._count_call(body)
                self._count_dice(body)
            case UserOperationEvent():
                self._count_dice(body)
            case CatchEvent():
                self._statistics.catches[body.catch.category][body.action] += 1
            case TurnEndedEvent():
                self._statistics.endings[body.status] += 1

    def _count_step(self, step: StepStartedEvent, turn: TurnStatistics) -> None:
        self._statistics.hook_faults += len(step.faults)
        for block in step.blocks:
            turn.injected[BLOCK_CATEGORIES.get(block.name.partition(":")[0], OTHER_CATEGORY)] += estimate_tokens(
                block.text
            )
        if step.frame:
            self._tool_names.update(tool.name for tool in step.frame.tools)
            sizes = {section.name: estimate_tokens(section.text) for section in step.frame.sections}
            self._statistics.largest_sections |= Counter(
                {**sizes, "tool definitions": estimate_tool_tokens(step.frame.tools)}
            )

    def _count_call(self, result: ToolAnswered) -> None:
        # The name of a nonexistent tool is arbitrary model output.
        tool = result.tool if result.tool in self._tool_names or result.value is not None else UNKNOWN_TOOL
        self._statistics.calls[tool] += 1
        self._statistics.failed_calls[tool] += result.value is None
        if decision := self._classify_decision(result):
            self._statistics.decisions[decision][tool] += 1

    def _classify_decision(self, result: ToolAnswered) -> str | None:
        code = result.fault.code if result.fault else ""
        owner_answer = self._answers.pop(f"{APPROVAL_TOPIC}:{result.call_id}", None)
        if owner_answer is not None:
            return APPROVED if owner_answer.get("allow") else REFUSED
        if code in ("denied", "not_approved"):
            return DENIED if code == "denied" else UNANSWERED
        return ALLOWED if result.value is not None else None

    def _count_dice(self, result: ToolAnswered | UserOperationEvent) -> None:
        """Count the public rolls. A regenerated turn repeats the roll at each position, which is counted once."""
        counter = next((change for change in result.changes if change.collection == ROLL_COUNTERS), None)
        if counter is None or not counter.value:  # A seeded roll does not advance the counter.
            return
        view = self._tool_views.get_view(result.tool)
        blocks = view.build_blocks(view.project_value(result.value, PUBLIC))
        rolls = [roll for block in blocks if isinstance(block, RollBlock) for roll in block.outcomes]
        for position, roll in enumerate(rolls, counter.value["rolls"] - len(rolls)):
            identity = (counter.value["turn"], counter.key, position, str(roll.get("groups")))
            if identity not in self._counted_rolls:
                self._counted_rolls.add(identity)
                for group in roll.get("groups", ()):
                    faces = (face for die in group["dice"] for face in die.get("faces", [die["value"]]))
                    self._statistics.faces[group["sides"]].update(faces)
