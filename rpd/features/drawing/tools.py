"""The `draw` tool: a floor plan or a handout, from Excalidraw elements."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from rpd.errors import NotFound
from rpd.features.drawing.elements import MAX_ELEMENTS, DrawingElement
from rpd.features.drawing.rendering import Drawing, can_draw, render_drawing
from rpd.loop.records import RecordsByKey
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.tools.asset_library import show_picture
from rpd.tools.coercion import Name, parse_json_string
from rpd.workspace import FILES, FileQuota, build_file_change

MAX_FILE_LABEL_CHARS = 40


def _coerce_elements(raw_value: Any) -> Any:
    """Extract the element list from `raw_value`, which may be a whole scene or a JSON string."""
    raw_value = parse_json_string(raw_value)
    return raw_value.get("elements", [raw_value]) if isinstance(raw_value, dict) else raw_value


class DrawArguments(Arguments):
    label: Annotated[Name, Field(min_length=1)]
    elements: Annotated[
        list[DrawingElement],
        Field(min_length=1, max_length=MAX_ELEMENTS),
        BeforeValidator(_coerce_elements),
        # Some providers allow only an empty object where the schema lists no properties.
        WithJsonSchema({"type": "string", "description": "JSON array"}),
    ]


def create_draw_tool(supports_vision: Callable[[], Awaitable[bool]]) -> Tool[DrawArguments]:
    is_installed, render_lock = can_draw(), asyncio.Lock()

    async def run_tool(arguments: DrawArguments, context: ToolContext) -> Outcome:
        if not is_installed:
            raise NotFound("draw_not_installed", "Install rpd with its draw extra, rpd[draw], and restart it.")
        async with render_lock:
            drawing = await render_drawing(arguments.elements)
        files = _build_drawing_files(drawing, arguments.label)
        new_files = _reserve_new_files(files, context.records[FILES])
        outcome = await show_picture(context, drawing.png, label=arguments.label, to_model=await supports_vision())
        return replace(
            outcome,
            value=outcome.value | {"files": list(files), "warnings": drawing.warnings},
            changes=[*outcome.changes, *(build_file_change(path, data) for path, data in new_files.items())],
            blobs={compute_digest(data): data for data in new_files.values()},
        )

    return Tool(
        "draw",
        "Show players a floor plan or handout. Excalidraw elements: type (rectangle, ellipse, diamond, line, "
        "arrow, text), x, y, width, height, points, text (also labels a shape), backgroundColor.",
        DrawArguments,
        run_tool,
        _render_result,
        offered=lambda _log: is_installed,
        overlaps=True,
    )


def _build_drawing_files(drawing: Drawing, label: str) -> dict[str, bytes]:
    """Return file contents by path. Paths include a content digest, so a second attempt overwrites nothing."""
    words = [*re.findall(r"\w+", fold_text(label)[:MAX_FILE_LABEL_CHARS]), compute_digest(drawing.scene)[:8]]
    stem = f"drawings/{'-'.join(words)}"
    return {f"{stem}.excalidraw": drawing.scene, f"{stem}.svg": drawing.svg}


def _reserve_new_files(files: dict[str, bytes], existing: RecordsByKey) -> dict[str, bytes]:
    """Return the `files` not in `existing`, within the quota. A user may have edited the existing ones."""
    new_files, quota = {path: data for path, data in files.items() if path not in existing}, FileQuota(existing)
    for path, data in new_files.items():
        quota.reserve(path, len(data))
    return new_files


def _render_result(value: ToolValue) -> str:
    summary = f"Shown to the players as picture {value['id']}, and saved as {value['files'][0]}."
    return "\n".join([summary, *value["warnings"]])
