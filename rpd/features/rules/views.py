"""What players receive of the engine's results, and their story cards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rpd.features.rules.reactions import ENCOUNTER_TOOL_NAME, RESOLVE_TOOL_NAME
from rpd.sessions.display_blocks import DisplayBlock, NoteBlock
from rpd.sessions.tool_views import ToolView
lazy from rpd.features.rules.result_lines import build_line, build_result_lines

_PUBLIC_FIELDS = ("round", "current", "order", "translations")


def _project_batch(value: Mapping[str, Any], _seat: str) -> dict[str, Any] | None:
    if "results" not in value:
        return None
    return {"results": [result["public"] for result in value["results"]]} | {
        name: value[name] for name in _PUBLIC_FIELDS if name in value
    }


def _to_batch_blocks(value: Mapping[str, Any]) -> list[DisplayBlock]:
    """The owner gets the players' card too, because a solo player is the owner."""
    results = [result.get("public", result) for result in value.get("results", ())]
    translations = value.get("translations", {})
    lines: list[DisplayBlock] = [
        replace(line, translations=translations) for result in results for line in build_result_lines(result)
    ]
    types = {result["type"] for result in results}
    if types & {"start", "end_turn"}:
        turn = NoteBlock("rules.line.turn", {"round": value["round"], "actor": value["current"]})
        lines.append(build_line([turn], is_footer=True, translations=translations))
    if "end" in types:
        lines.append(build_line([NoteBlock("rules.line.encounter_ended")], is_footer=True))
    return lines


def _project_sheet_change(value: Mapping[str, Any], _seat: str) -> dict[str, Any] | None:
    return {"name": value["name"], "side": "party"} if value["side"] == "party" else None


def _to_sheet_blocks(value: Mapping[str, Any]) -> list[NoteBlock]:
    return [NoteBlock("rules.sheet_saved", {"name": value["name"]})]


RULES_VIEWS = (
    *(
        ToolView(tool, _project_batch, _to_batch_blocks, discloses_collections=True)
        for tool in (RESOLVE_TOOL_NAME, ENCOUNTER_TOOL_NAME)
    ),
    *(
        ToolView(tool, _project_sheet_change, _to_sheet_blocks, discloses_collections=True)
        for tool in ("create_sheet", "update_sheet")
    ),
)
