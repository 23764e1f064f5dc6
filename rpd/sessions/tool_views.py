"""Defines what each viewer receives of a tool's result, and how it is displayed."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from rpd.game.results import ImageRecord
from rpd.sessions.display_blocks import DisplayBlock, ImagesBlock
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.updates import ToolResult

type Activity = Literal["default", "read", "write", "image", "none"]

logger = logging.getLogger(__name__)


def project_images(value: Mapping[str, Any], _seat: str) -> dict[str, Any] | None:
    """Keep only the images that the asset library listed in `value`, unless `value` is marked `secret`."""
    images = _select_images(value)
    return {"pictures": images} if images and not value.get("secret") else None


def to_image_blocks(value: Mapping[str, Any]) -> list[DisplayBlock]:
    return [ImagesBlock(tuple(images))] if (images := _select_images(value)) else []


def _select_images(value: Mapping[str, Any]) -> list[Any]:
    match value:
        case {"pictures": [{"id": _, "blob": _}, *_] as images}:
            return [{name: image.get(name) for name in ImageRecord.__annotations__} for image in images]
    return []


@dataclass(frozen=True)
class ToolView(ExtensionBase):
    """Without a view, players receive nothing of a tool's result except the images that it shows."""

    tool: str
    project_for_viewer: Callable[[Any, str], Mapping[str, Any] | None] = project_images
    """Takes the result's value and a seat id ("" for the public). Returns what that seat may see, or None."""
    to_display_blocks: Callable[[Any], Iterable[DisplayBlock]] = to_image_blocks
    """Takes the complete value or a projection of it. It must not decide what is secret."""
    _: KW_ONLY
    discloses_collections: bool = False
    """Whether a visible result names the collections that it changed, which reloads the players' panels."""
    activity: Activity | Callable[[ToolResult], Activity] = "default"
    """How the web app reports a call that has no blocks. The default reports a write if a record changed.

    `image` also displays a placeholder while the call runs.
    """
    model_error_suffix: str = ""
    """An instruction to the model that ends the tool's error messages. It is not displayed."""

    def project_value(self, value: Mapping[str, Any] | None, seat: str) -> dict[str, Any]:
        """Return an empty dict if `value` is hidden from `seat`."""
        return self._call_or_default(lambda: dict(self.project_for_viewer(value, seat) or {}), {}) if value else {}

    def build_blocks(self, value: Mapping[str, Any] | None) -> tuple[DisplayBlock, ...]:
        return self._call_or_default(lambda: tuple(self.to_display_blocks(value)), ()) if value else ()

    def get_activity(self, result: ToolResult) -> Activity:
        activity = self.activity
        return self._call_or_default(lambda: activity(result), "default") if callable(activity) else activity

    def _call_or_default[T](self, function: Callable[[], T], default: T) -> T:
        """Results are permanent, so one that its view cannot read must not make the story unreadable."""
        try:
            return function()
        except Exception:
            logger.exception("The view of the tool %s failed, so a result is not displayed.", self.tool)
            return default


class ToolViewIndex:
    def __init__(self, views: Iterable[ToolView]) -> None:
        self._views = {view.tool: view for view in views}

    def get_view(self, tool: str) -> ToolView:
        return self._views.get(tool) or ToolView(tool)
