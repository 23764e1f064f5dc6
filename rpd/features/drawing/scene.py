"""Build a complete scene for the Excalidraw editor from a model's elements. The output is deterministic."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rpd.errors import Invalid
from rpd.features.drawing.elements import DrawingElement, DrawingText

type Json = dict[str, Any]
type MeasureText = Callable[[str, float], float]
"""Returns the width of one line of text at a font size."""

LINE_HEIGHT = 1.25
DEFAULT_SIZE = 100
# Excalidraw's enum values for its sans-serif font and for rounded corners.
HELVETICA, ADAPTIVE_RADIUS = 2, 3
STROKE_TYPES = ("line", "arrow", "freedraw")
CONTAINER_TYPES = ("rectangle", "ellipse", "diamond", "arrow")
STYLE_FIELDS = {"angle", "stroke_color", "background_color", "fill_style", "stroke_width", "stroke_style", "opacity"}


def build_scene(elements: Sequence[DrawingElement], measure_text: MeasureText) -> Json:
    shape_ids = {element.id for element in elements if element.id and element.type != "text"}
    labels: dict[str, DrawingText] = {}
    unbound_elements = []
    for element in elements:
        if element.type == "text" and element.container_id in shape_ids and element.container_id not in labels:
            labels[element.container_id] = element
        else:
            unbound_elements.append(element)
    scene_elements = [
        part
        for index, element in enumerate(unbound_elements)
        for part in _expand_element(element, f"element-{index}", labels.pop(element.id, None), measure_text)
    ]
    return {
        "type": "excalidraw",
        "version": 2,
        "source": "rpd",
        "elements": scene_elements,
        "appState": {"viewBackgroundColor": "#ffffff"},
        "files": {},
    }


def _expand_element(
    element: DrawingElement, element_id: str, bound_label: DrawingText | None, measure_text: MeasureText
) -> Iterator[Json]:
    if element.type == "text":
        yield _build_text(element, element_id, measure_text)
        return
    shape = _build_common_fields(element, element_id) | (
        _build_stroke_geometry(element) if element.type in STROKE_TYPES else _build_box_geometry(element)
    )
    yield shape
    label = bound_label or element.label or DrawingText(text=element.text, font_size=element.font_size)
    if label.text:
        yield _build_label(label, shape, measure_text)


def _build_common_fields(element: DrawingElement, element_id: str) -> Json:
    return element.model_dump(by_alias=True, include={"type", *STYLE_FIELDS}) | {
        "id": element_id,
        "seed": zlib.crc32(element_id.encode()) >> 1,
        "version": 1,
        "versionNonce": 0,
        "updated": 1,
        "roughness": 0,
        "roundness": {"type": ADAPTIVE_RADIUS} if element.roundness and element.type == "rectangle" else None,
        "groupIds": [],
        "boundElements": [],
        "frameId": None,
        "link": None,
        "locked": False,
        "isDeleted": False,
    }


def _build_box_geometry(element: DrawingElement) -> Json:
    width = DEFAULT_SIZE if element.width is None else element.width
    height = width if element.height is None else element.height
    corner = {"x": element.x + min(width, 0), "y": element.y + min(height, 0)}
    return corner | {"width": abs(width), "height": abs(height)}


def _build_stroke_geometry(element: DrawingElement) -> Json:
    """Translate the points so that the first is at the element's origin, as Excalidraw requires."""
    points = element.points or [(0, 0), (element.width or 0, element.height or 0)]
    if len(set(points)) < 2:
        raise Invalid("invalid_drawing", f"A {element.type} needs two points, such as [[0,0],[80,0]].")
    xs, ys = zip(*points, strict=True)
    extras = (
        {"pressures": [], "simulatePressure": True}
        if element.type == "freedraw"
        else element.model_dump(by_alias=True, include={"start_arrowhead", "end_arrowhead"})
    )
    return extras | {
        "x": element.x + xs[0],
        "y": element.y + ys[0],
        "width": max(xs) - min(xs),
        "height": max(ys) - min(ys),
        "points": [[x - xs[0], y - ys[0]] for x, y in points],
    }


def _build_text(element: DrawingElement, element_id: str, measure_text: MeasureText) -> Json:
    text = element.text or (element.label.text if element.label else "")
    if not text.strip():
        raise Invalid("invalid_drawing", 'A text element needs "text".')
    lines = text.split("\n")
    width = max(measure_text(line, element.font_size) for line in lines)
    extra_width = element.width - width if element.width else 0
    return _build_common_fields(element, element_id) | {
        "x": element.x + extra_width * {"left": 0, "center": 0.5, "right": 1}[element.text_align],
        "y": element.y,
        "width": width,
        "height": len(lines) * element.font_size * LINE_HEIGHT,
        "text": text,
        "originalText": text,
        "fontSize": element.font_size,
        "fontFamily": HELVETICA,
        "lineHeight": LINE_HEIGHT,
        "textAlign": element.text_align,
        "verticalAlign": "top",
        "containerId": None,
        "autoResize": True,
    }


def _build_label(label: DrawingText, shape: Json, measure_text: MeasureText) -> Json:
    text_fields = label.model_dump(include=set(DrawingText.model_fields))
    text = _build_text(
        DrawingElement(type="text", text_align="center", **text_fields), f"{shape['id']}-label", measure_text
    )
    left, top, right, bottom = get_bounds(shape)
    text |= {"x": (left + right - text["width"]) / 2, "y": (top + bottom - text["height"]) / 2}
    if shape["type"] in STROKE_TYPES and bottom - top < text["height"]:
        text["y"] = top - text["height"]  # Above a horizontal line, which would otherwise cross the text.
    if shape["type"] in CONTAINER_TYPES:
        text |= {"containerId": shape["id"], "verticalAlign": "middle"}
        shape["boundElements"] = [{"type": "text", "id": text["id"]}]
    return text


def get_bounds(element: Json) -> tuple[float, float, float, float]:
    """Return `(left, top, right, bottom)` before rotation."""
    points = element.get("points", [(0, 0)])
    left, top = element["x"] + min(x for x, _ in points), element["y"] + min(y for _, y in points)
    return left, top, left + element["width"], top + element["height"]
