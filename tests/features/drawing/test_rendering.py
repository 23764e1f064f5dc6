import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from noto_cjk_sans_otc import FONT_PATH
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps, ImageStat
from pydantic import ValidationError

from rpd.errors import RpdError
from rpd.features.drawing import rendering
from rpd.features.drawing.elements import DrawingElement
from rpd.features.drawing.scene import build_scene, get_bounds


def parse_elements(*raw_elements):
    return [DrawingElement.model_validate(element) for element in raw_elements]


def build_scene_elements(*raw_elements):
    return build_scene(parse_elements(*raw_elements), lambda line, size: len(line) * size)["elements"]


def crop_to_content(image):
    inverted = ImageOps.invert(image.convert("L"))
    return inverted.crop(inverted.getbbox())


def measure_difference(png, text):
    """Return the mean pixel difference (0 to 255) between `png` and `text` as rendered by Pillow."""
    reference = Image.new("L", (800, 250), "white")
    ImageDraw.Draw(reference).text((10, 10), text, "black", ImageFont.truetype(str(FONT_PATH), 120, 2))
    actual, expected = (crop_to_content(image).resize((48, 16)) for image in (Image.open(io.BytesIO(png)), reference))
    return ImageStat.Stat(ImageChops.difference(actual, expected)).mean[0]


@pytest.mark.parametrize(("text", "other"), [("Vault", "Crypt"), ("地下室", "藏书楼")])
async def test_a_label_is_rendered_without_missing_glyphs(text, other):
    result = await rendering.render_drawing(
        parse_elements({"type": "text", "text": text, "fontSize": 60, "strokeColor": "black"})
    )
    assert measure_difference(result.png, text) < 15
    assert measure_difference(result.png, other) > 40
    assert measure_difference(result.png, "\uffff" * len(text)) > 40
    assert not result.warnings


async def test_rendering_is_deterministic_and_text_is_escaped():
    plan = parse_elements({"type": "rect", "width": 300, "label": "<b>Hall</b> & 厅", "backgroundColor": "tan"})
    first = await rendering.render_drawing(plan)
    assert await rendering.render_drawing(plan) == first
    assert "".join(ElementTree.fromstring(first.svg).itertext()).strip() == "<b>Hall</b> & 厅"
    assert json.loads(first.scene)["type"] == "excalidraw"


async def test_a_line_that_runs_up_and_left_is_not_cropped():
    result = await rendering.render_drawing(parse_elements({"type": "line", "points": [[0, 0], [-200, -100]]}))
    assert crop_to_content(Image.open(io.BytesIO(result.png))).size == pytest.approx((404, 204), abs=2)


async def test_unrenderable_content_produces_warnings():
    filled = {"type": "line", "points": [[0, 0], [9, 9], [0, 9], [0, 0]], "backgroundColor": "red"}
    result = await rendering.render_drawing(
        parse_elements({"type": "ellipse", "width": 30, "text": "Dragon 🐉"}, filled)
    )
    glyph_warning, overflow_warning, fill_warning = result.warnings
    assert "lacks 🐉," in glyph_warning
    assert "Dragon" in overflow_warning
    assert "not lines" in fill_warning


async def test_a_slow_drawing_times_out(monkeypatch):
    monkeypatch.setattr(rendering, "RENDER_TIMEOUT_SECONDS", 0.001)
    with pytest.raises(RpdError, match="solid fills"):
        await rendering.render_drawing(parse_elements({"type": "rectangle"}))


def test_a_label_and_its_shape_reference_each_other():
    label = {"type": "text", "containerId": "a", "text": "Hall"}
    shape, text = build_scene_elements(label, {"type": "rectangle", "id": "a", "width": 200})
    assert shape["boundElements"] == [{"type": "text", "id": text["id"]}]
    assert (text["containerId"], text["x"]) == (shape["id"], 60)


def test_an_arrow_has_a_head_unless_it_is_given_none():
    arrows = build_scene_elements({"type": "arrow", "width": 9}, {"type": "arrow", "width": 9, "endArrowhead": None})
    assert [arrow["endArrowhead"] for arrow in arrows] == ["arrow", None]


@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-999, 999)), min_size=2, unique=True))
def test_line_points_are_normalized_to_the_origin_without_changing_bounds(points):
    (line,) = build_scene_elements({"type": "line", "points": points})
    xs, ys = zip(*points, strict=True)
    assert line["points"][0] == [0, 0]
    assert get_bounds(line) == (min(xs), min(ys), max(xs), max(ys))


@pytest.mark.parametrize(
    "fields",
    [{"type": "image"}, {"type": "embeddable"}, {"link": "notes"}, {"strokeColor": 'red" x="1'}, {"x": 1e9}],
)
def test_images_links_and_invalid_values_are_rejected(fields):
    with pytest.raises(ValidationError):
        parse_elements({"type": "rectangle"} | fields)
