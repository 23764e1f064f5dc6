"""Excalidraw elements in model input. Only the fields declared here reach a file or the renderer."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
lazy from PIL import ImageColor

MAX_ELEMENTS = 1_000
MAX_POINTS = 500
MAX_TEXT_CHARS = 2_000
MAX_COORDINATE = 20_000


def _normalize_colour(raw_value: str) -> str:
    """Convert a colour to hex, because the renderer inserts colours into the SVG unescaped."""

    if raw_value.strip().lower() in ("", "none", "transparent"):
        return "transparent"
    try:
        return "#" + bytes(ImageColor.getrgb(raw_value.strip())).hex()
    except ValueError:
        raise ValueError('give a colour such as "#a5d8ff" or "tan"') from None


def _replace_unprintable(text: str) -> str:
    lines = text.expandtabs(4).splitlines()
    return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)


def _coerce_point(raw_value: Any) -> Any:
    return (raw_value.get("x"), raw_value.get("y")) if isinstance(raw_value, dict) else raw_value


def _coerce_label(raw_value: Any) -> Any:
    return raw_value if isinstance(raw_value, dict) else {"text": raw_value}


Colour = Annotated[str, AfterValidator(_normalize_colour)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_coerce_point)]
Arrowhead = Literal["arrow", "bar", "dot", "triangle", "triangle_outline", "diamond", "diamond_outline"]
TYPE_ALIASES = {"rect": "rectangle", "box": "rectangle", "circle": "ellipse", "polyline": "line"}


class DrawingText(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    text: Annotated[str, Field(max_length=MAX_TEXT_CHARS), AfterValidator(_replace_unprintable)] = ""
    font_size: float = Field(20, ge=4, le=400)
    stroke_color: Colour = "#1e1e1e"


class DrawingElement(DrawingText):
    type: Literal["rectangle", "ellipse", "diamond", "line", "arrow", "freedraw", "text"]
    id: str = Field("", max_length=100)
    x: Coordinate = 0
    y: Coordinate = 0
    width: Coordinate | None = None
    height: Coordinate | None = None
    angle: float = Field(0, ge=-7, le=7)
    """In radians."""
    points: list[Point] = Field([], max_length=MAX_POINTS)
    label: Annotated[DrawingText, BeforeValidator(_coerce_label)] | None = None
    container_id: str = ""
    text_align: Literal["left", "center", "right"] = "left"
    background_color: Colour = "transparent"
    fill_style: Literal["solid", "hachure", "cross-hatch", "zigzag"] = "solid"
    stroke_width: float = Field(2, ge=0, le=100)
    stroke_style: Literal["solid", "dashed", "dotted"] = "solid"
    opacity: float = Field(100, ge=0, le=100)
    roundness: Annotated[bool, BeforeValidator(bool)] = False
    start_arrowhead: Arrowhead | None = None
    end_arrowhead: Arrowhead | None = None

    @model_validator(mode="before")
    @classmethod
    def _normalize_input(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, dict):
            return raw_value
        if raw_value.get("link"):
            raise ValueError("a drawing holds no links")
        element_type = str(raw_value.get("type")).lower()
        # Null means "use the default" for every field except an arrowhead.
        arrowhead = {"endArrowhead": raw_value.get("endArrowhead", "arrow")} if element_type == "arrow" else {}
        non_null_fields = {name: value for name, value in raw_value.items() if value is not None}
        return arrowhead | non_null_fields | {"type": TYPE_ALIASES.get(element_type, element_type)}
