"""Stubs that replay the recorded results of tools that depend on external state, such as MCP tools."""

from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from rpd.errors import Invalid
from rpd.loop.events import ToolAnswered
from rpd.loop.hooks import ResultHook, ToolUse
from rpd.loop.model import ToolSpec
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext
from rpd.playtest.loading import read_bytes
from rpd.sessions.extensions import Always, Extension, GlobalTools
from rpd.sessions.services import Services

EXTERNAL_STATE_TOOLS = ("rp_config", "rp_assets", "read_image")
"""Preset tools whose results depend on the settings or the asset library, not only on the event log."""


@dataclass(frozen=True)
class ToolStub:
    spec: ToolSpec
    guidance: str
    offered_in: set[int]
    """The numbers of the turns in which the tool was enabled."""
    answers: list[tuple[int, ToolAnswered]]
    """`(turn, result)` pairs."""
    listed_parameters: tuple[str, ...] | None = None


STUBS_ADAPTER = TypeAdapter(list[ToolStub])


class _AnyArguments(Arguments):
    model_config = ConfigDict(extra="allow")


class ToolStubPlugin:
    def __init__(self, path: Path) -> None:
        """Load the stubs at `path`. Blocks."""
        try:
            stubs = STUBS_ADAPTER.validate_json(read_bytes(path))
        except ValidationError as error:
            raise Invalid("damaged_recording", f"{path} holds no tools. Record the session again.") from error
        self._tools = list(map(_build_stub_tool, stubs))
        self._recorded_results: defaultdict[tuple[int, str, str], deque[ToolAnswered]] = defaultdict(deque)
        for turn, answer in (pair for stub in stubs for pair in stub.answers):
            self._recorded_results[turn, answer.tool, answer.call_id].append(answer)

    def provide(self, _services: Services) -> list[Extension]:
        return [*self._tools, GlobalTools(lambda: self._tools), Always(ResultHook("stand-ins", self._replay_result))]

    async def _replay_result(self, use: ToolUse, answer: ToolAnswered) -> ToolAnswered:
        recorded = self._recorded_results[use.step.thread.turn, use.tool, use.call_id]
        return recorded.popleft() if recorded else answer


def _build_stub_tool(stub: ToolStub) -> Tool[Any]:
    async def run(_arguments: _AnyArguments, _context: ToolContext) -> Outcome:
        return Outcome({"error": "The recording has no answer to this call."})

    return Tool(
        stub.spec.name,
        stub.spec.description,
        _AnyArguments,
        run,
        offered=lambda log: log.state.turn in stub.offered_in,
        guidance=stub.guidance,
        is_builtin=stub.spec.name in EXTERNAL_STATE_TOOLS,
        parameters=stub.spec.parameters,
        listed_parameters=stub.listed_parameters,
    )
