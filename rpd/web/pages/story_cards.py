"""Maps story items to cards. A card's `kind` is its CSS class, and names its template in `play/cards`."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from rpd.game.results import RollOutcome
from rpd.sessions.tool_views import ToolView, ToolViewIndex
from rpd.sessions.updates import BranchChanged, Message, StoryItem, ToolResult, TurnEnd, WarningUpdate


@dataclass(frozen=True)
class StoryCard:
    kind: str
    item: StoryItem
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def template(self) -> str:
        return "blocks" if "groups" in self.values else self.kind


def build_card(item: StoryItem, tool_views: ToolViewIndex) -> StoryCard | None:
    match item:
        case Message():
            image_call_count = sum(tool_views.get_view(tool).activity == "image" for tool in item.calls)
            has_content = item.text or item.reasoning or image_call_count
            return StoryCard("message", item, {"painting": image_call_count}) if has_content else None
        case ToolResult():
            return _build_tool_card(item, tool_views.get_view(item.tool))
        case TurnEnd():
            return StoryCard("ending", item)
        case BranchChanged() if item.reason not in ("open", "fork"):
            return StoryCard("retake", item)
        case WarningUpdate():
            return StoryCard("warning", item)
        case _:
            return None


def _build_tool_card(item: ToolResult, view: ToolView) -> StoryCard | None:
    groups = [
        (block_type, list(group), is_secret)
        for blocks, is_secret in ((item.blocks, False), (item.secret_blocks, True))
        for block_type, group in groupby(blocks, lambda block: type(block))
    ]
    if groups:
        return StoryCard(groups[0][0].card_class, item, {"groups": groups, "split_roll": _split_roll_expression})
    match activity := view.get_activity(item):
        case "none":
            return None
        case "image" if item.error:
            return StoryCard("picture", item, {"message": item.error.message.removesuffix(view.model_error_suffix)})
    return StoryCard("aside", item, {"changed": activity == "write" or (activity != "read" and bool(item.changed))})


def _split_roll_expression(roll: RollOutcome) -> list[str | dict[str, Any]]:
    """Split the expression in `roll["text"]` into parts, replacing the text of each dice group with its data."""
    parts: list[str | dict[str, Any]] = []
    rest = roll["text"]
    for group in roll.get("groups", ()):
        before, _, rest = rest.partition(f"{group['notation']} [")
        rest = rest.partition("]")[2]
        parts += [before, group]
    return [*parts, rest.partition(" = ")[0]]
