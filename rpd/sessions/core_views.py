"""The views of the core tools and of the owner's operations."""

from collections.abc import Mapping
from typing import Any

from rpd.game.results import RollResult, StateResult, WhisperResult
from rpd.sessions.display_blocks import NoteBlock, RollBlock, StateChangeBlock, WhisperBlock
from rpd.sessions.tool_views import ToolView
from rpd.tools.state_privacy import get_visible_changes

PUBLIC_ROLL_FIELDS = frozenset(
    {"text", "total", "groups", "rolls", "result", "success", "target", "under", "reason", "table"}
    | {"seeded", "seed", "turn", "actor", "by"}
)
"""Excludes `position`, whose gaps would disclose the number of secret rolls."""


def project_roll(result: RollResult, _seat: str) -> Mapping[str, Any] | None:
    """The model's roll on a random table is secret too, because a table's name and entries are DM notes."""
    if "actor" not in result or result.get("secret") or ("table" in result and result["actor"] == "model"):
        return None
    return {name: value for name, value in result.items() if name in PUBLIC_ROLL_FIELDS}


def to_roll_blocks(result: RollResult) -> list[RollBlock]:
    return [RollBlock.from_result(result)] if "actor" in result else []


def project_state_changes(result: StateResult, seat: str) -> StateResult | None:
    changes = [change for change in get_visible_changes(result, seat) if not change["hidden"]]
    # A reveal in another collection lists no change, but the panel must still reload.
    return {"changed": changes} if changes or "revealed" in result else None


def to_state_change_blocks(result: StateResult) -> list[StateChangeBlock]:
    return [StateChangeBlock(change) for change in result.get("changed", ())]


def project_whisper(result: WhisperResult, seat: str) -> WhisperResult | None:
    return {"seat": seat, "to": result["to"], "text": result["text"]} if result["seat"] == seat else None


def to_whisper_blocks(result: WhisperResult) -> list[WhisperBlock]:
    return [WhisperBlock(result["seat"], result["to"], result["text"])]


CORE_VIEWS = (
    *(ToolView(tool, project_roll, to_roll_blocks) for tool in ("rp_random", "rp_table", "ask_roll")),
    ToolView(
        "rp_state",
        project_state_changes,
        to_state_change_blocks,
        discloses_collections=True,
        activity=lambda result: "none" if "changed" in (result.value or ()) else "default",
    ),
    ToolView("whisper", project_whisper, to_whisper_blocks),
    # The gallery or the message already displays a user's change to an asset.
    ToolView("rp_assets", activity=lambda result: "none" if result.by == "player" else "default"),
    # A question is displayed as its own message, the system sets default macros, and `use_tool` changes nothing.
    *(ToolView(tool, activity="none") for tool in ("ask_user", "defaults", "use_tool")),
    # For a mounted file, the changed records do not indicate whether the file changed.
    *(ToolView(tool, activity="write") for tool in ("write", "edit")),
    ToolView("read", activity="read"),
    ToolView("import", to_display_blocks=lambda value: [NoteBlock("play.aside.imported", {"name": value["name"]})]),
    ToolView("undo", to_display_blocks=lambda _value: [NoteBlock("play.aside.undone")]),
)
