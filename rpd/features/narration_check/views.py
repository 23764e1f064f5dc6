"""The story cards of a stopped turn and of changes that the side request recorded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rpd.sessions.core_views import project_state_changes, to_state_change_blocks
from rpd.sessions.display_blocks import DisplayBlock, TextBlock
from rpd.sessions.tool_views import ToolView

NAME = "narration_check"
_STYLE_CATEGORIES = ("repetition", "topic", "speech")


@dataclass(frozen=True)
class StoppedBlock(TextBlock):
    template, card_class, spoiler_key = "narration_check/stopped.html", "warning", ""

    is_contradiction: bool = True


@dataclass(frozen=True)
class RecordedBlock(TextBlock):
    template, card_class, spoiler_key, is_exported = "narration_check/recorded.html", "changes", "", False

    character_name: str = ""


def _project_value(value: Mapping[str, Any], seat: str) -> Mapping[str, Any] | None:
    return project_state_changes(value, seat) if "changed" in value else value  # type: ignore[arg-type]


def _to_blocks(value: Mapping[str, Any]) -> list[DisplayBlock]:
    if category := value.get("stopped"):
        is_contradiction = category not in _STYLE_CATEGORIES
        cause = "contradicted the dice or the sheet" if is_contradiction else "did not pass the narration check"
        return [StoppedBlock(f"The DM's reply {cause}, so the rest is not shown.", is_contradiction=is_contradiction)]
    if name := value.get("name"):
        return [RecordedBlock(f"Recorded from the story: {name}", character_name=name)]
    return [*to_state_change_blocks(value), RecordedBlock("Recorded from the story.")]  # type: ignore[arg-type]


VIEW = ToolView(NAME, _project_value, _to_blocks, discloses_collections=True)
