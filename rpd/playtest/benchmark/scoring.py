"""Scores one turn from its events and its expectation mismatches."""

from collections.abc import Sequence

from rpd.features.model_benchmark.report import SceneCategory
from rpd.loop.events import ModelResponseEvent
from rpd.playtest.matching import Mismatch
from rpd.playtest.step_result import StepResult
from rpd.sessions.updates import Message, StoryItem, ToolResult
from rpd.tools.roll_tools import is_roll

ACTIONS_TOOL = "resolve_actions"


def find_failure(category: SceneCategory, result: StepResult, mismatches: Sequence[Mismatch]) -> str | None:
    """Return why the turn fails the check of `category`, or None. A turn with an error or no narration fails."""
    if result.error:
        return result.error.message
    if not any(map(_is_narration, result.items)):
        return "The turn has no narration."
    if category == "rolls":
        return _find_roll_failure(result.items)
    if not mismatches:
        return None
    mismatch = mismatches[0]
    field = ".".join(part for part in mismatch.key_path[1:] if isinstance(part, str))
    return f"{field}: expected {mismatch.expected}, got {mismatch.actual}"


def count_text_calls(result: StepResult) -> int:
    """Count the responses that were withheld because they contain a tool call as text."""
    return sum(isinstance(event.body, ModelResponseEvent) and event.body.withheld for event in result.events)


def _find_roll_failure(items: Sequence[StoryItem]) -> str | None:
    for index, item in enumerate(items):
        if isinstance(item, ToolResult) and _contains_roll(item):
            return "Narration preceded the roll." if any(map(_is_narration, items[:index])) else None
    return "The turn has no roll."


def _contains_roll(result: ToolResult) -> bool:
    if result.tool == ACTIONS_TOOL and result.value:
        return any(action["rolls"] for action in result.value.get("results", ()))
    return is_roll(result.tool, result.value)


def _is_narration(item: StoryItem) -> bool:
    return isinstance(item, Message) and item.role == "dm" and bool(item.text.strip())
