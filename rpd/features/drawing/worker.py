"""The process that renders one drawing. Only this module imports the libraries of the `draw` extra."""

import json
import math
import sys
from collections.abc import Sequence
from xml.etree import ElementTree

from excalidraw_render.element import parse_scene  # type: ignore[import-untyped]
from excalidraw_render.render import render_svg  # type: ignore[import-untyped]
from noto_cjk_sans_otc import FONT_PATH  # type: ignore[import-untyped]
from PIL import ImageFont
from resvg_py import svg_to_bytes

from rpd.errors import RpdError, TooLarge
from rpd.features.drawing.elements import DrawingElement
from rpd.features.drawing.scene import Json, build_scene, get_bounds

FONT_FAMILY, FONT_FACE_INDEX = "Noto Sans CJK SC", 2
"""The only font, and its index in the font file. System fonts are never used, so output is reproducible."""
REFERENCE_FONT_SIZE = 100
MAX_CHARACTERS = 20_000
MAX_SIDE_PIXELS = 2_048
MAX_ZOOM = 2
MARGIN = 24
NONCHARACTER = "\uffff"


def _render_elements(elements: Sequence[DrawingElement]) -> Json:
    if (
        sum(len(element.text) + len(element.label.text if element.label else "") for element in elements)
        > MAX_CHARACTERS
    ):
        raise TooLarge("drawing_too_large", f"A drawing holds at most {MAX_CHARACTERS:,} characters.")
    font = ImageFont.truetype(
        str(FONT_PATH), REFERENCE_FONT_SIZE, FONT_FACE_INDEX, layout_engine=ImageFont.Layout.BASIC
    )
    scene = build_scene(elements, lambda line, size: math.ceil(font.getlength(line) * size / REFERENCE_FONT_SIZE))
    scene_elements = scene["elements"]
    svg = render_svg(parse_scene({"elements": list(map(_move_origin_to_top_left, scene_elements))}), padding=MARGIN)
    warnings = [
        *_check_missing_glyphs(scene_elements, font),
        *_check_label_overflow(scene_elements),
        *_check_unsupported_fills(scene_elements),
    ]
    scene_json = json.dumps(scene, ensure_ascii=False, indent=1)
    return {"scene": scene_json, "svg": svg, "png": _render_png(svg).hex(), "warnings": warnings}


def _move_origin_to_top_left(element: Json) -> Json:
    """The renderer treats x and y as the top left, and would crop a line that extends up or to the left."""
    left, top, _, _ = get_bounds(element)
    points = [[x + element["x"] - left, y + element["y"] - top] for x, y in element.get("points", ())]
    return element | {"x": left, "y": top, "points": points}


def _render_png(svg: str) -> bytes:
    size = ElementTree.fromstring(svg).attrib
    width, height = float(size["width"]), float(size["height"])
    if max(width, height) > MAX_SIDE_PIXELS * min(width, height):
        raise TooLarge("drawing_too_large", "The drawing is too long and thin. Break its text into lines.")
    return svg_to_bytes(
        svg_string=svg,
        zoom=min(MAX_ZOOM, MAX_SIDE_PIXELS / max(width, height)),
        skip_system_fonts=True,
        font_files=[str(FONT_PATH)],
        sans_serif_family=FONT_FAMILY,
    )


def _check_missing_glyphs(scene_elements: list[Json], font: ImageFont.FreeTypeFont) -> list[str]:
    def render_glyph(char: str) -> bytes:
        return bytes(small_font.getmask(char))

    small_font = font.font_variant(size=16)
    missing_glyph = render_glyph(NONCHARACTER)
    chars = dict.fromkeys("".join(element.get("text", "") for element in scene_elements).replace("\n", ""))
    missing = [char for char in chars if render_glyph(char) == missing_glyph]
    return [f"The font lacks {' '.join(missing[:20])}, which may show as boxes."] if missing else []


def _check_label_overflow(scene_elements: list[Json]) -> list[str]:
    shapes = {element["id"]: element for element in scene_elements if "points" not in element}
    labels = [
        repr(element["text"][:30])
        for element in scene_elements
        if (shape := shapes.get(element.get("containerId")))
        and (element["width"] > shape["width"] or element["height"] > shape["height"])
    ]
    return [f"Too large for their shapes: {', '.join(labels[:10])}. Text does not wrap."] if labels else []


def _check_unsupported_fills(scene_elements: list[Json]) -> list[str]:
    has_filled_line = any(
        "points" in element and element["backgroundColor"] != "transparent" for element in scene_elements
    )
    return ["The picture fills only rectangles, ellipses and diamonds, not lines."] if has_filled_line else []


def _handle_request(request: bytes) -> Json:
    try:
        return _render_elements([DrawingElement.model_validate(element) for element in json.loads(request)])
    except RpdError as error:
        return {"code": error.code, "message": error.message}


if __name__ == "__main__":
    json.dump(_handle_request(sys.stdin.buffer.read()), sys.stdout)
