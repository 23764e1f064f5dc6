"""Argument models of the `rp_state` tool."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AliasChoices, BeforeValidator, Field, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from rpd.game.state.facts import MAX_TEXT_LENGTH, SCENE_TEXT_KINDS
from rpd.game.state.visibility_markers import parse_visibility_marker
from rpd.loop.model import ToolSpec
from rpd.loop.schema import build_object_schema
from rpd.loop.tools import Arguments
from rpd.tools.coercion import Name, coerce_to_list, coerce_to_text, limit_text_length, parse_json_string

MAX_ENTRIES = 500
MAX_NUMBER = 10**15

_QUANTITY = re.compile(r"(\d{1,9}) ?(?:x |×) *(.+)|(.+?)(?: x| ?×) ?(\d{1,9})")

Visibility = Literal["hidden", "public"]
Text = Annotated[str, limit_text_length(MAX_TEXT_LENGTH), BeforeValidator(coerce_to_text)]
RequiredName = Annotated[Name, Field(min_length=1)]
Number = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
NumberOrBlank = Annotated[Number | Literal[""], WithJsonSchema({"type": "number"})]
Quantity = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
FlagValue = bool | int | float | Text | None
AS_STRING = WithJsonSchema({"type": "string"})
ENTRY_LIMIT = Field(max_length=MAX_ENTRIES)


class VisibilityArguments(Arguments):
    """Anything may be marked on its own, whatever the call's `visibility` is."""

    character_fields: ClassVar[tuple[str, ...]] = ("character", "from", "to")
    """The input fields that hold a character's name."""

    visibility: SkipJsonSchema[Visibility | None] = None
    hidden: SkipJsonSchema[bool | None] = None

    def resolve_hidden(self, default: bool | None = None) -> bool | None:
        if self.visibility:
            return self.visibility == "hidden"
        return default if self.hidden is None else self.hidden

    @model_validator(mode="before")
    @classmethod
    def _parse_visibility_markers(cls, raw_value: Any) -> Any:
        for field in ("name", "character", "from", "to"):
            if isinstance(raw_value, dict) and isinstance(raw_value.get(field), str):
                text, hidden = parse_visibility_marker(
                    raw_value[field], raw_value.get("hidden"), is_character=field in cls.character_fields
                )
                raw_value = raw_value | {field: text, "hidden": hidden}
        return raw_value


class ListItemArguments(VisibilityArguments):
    """One entry of a list, which may be plain text."""

    name: Annotated[Text, Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, str | int | float):
            return raw_value
        text, hidden = parse_visibility_marker(str(raw_value).strip(), is_character="name" in cls.character_fields)
        return cls._parse_text(text) | {"hidden": hidden}

    @classmethod
    def _parse_text(cls, text: str) -> dict[str, Any]:
        return {"name": text}


class CharacterReference(ListItemArguments):
    character_fields = ("name",)

    name: RequiredName


class ItemStackArguments(ListItemArguments):
    name: RequiredName
    quantity: Quantity = 1

    @classmethod
    def _parse_text(cls, text: str) -> dict[str, Any]:
        if len(text) <= MAX_TEXT_LENGTH and (match := _QUANTITY.fullmatch(text)):
            return {"name": match[2] or match[3], "quantity": match[1] or match[4]}
        return {"name": text}


class CounterArguments(VisibilityArguments):
    name: RequiredName
    character: Name = ""
    value: NumberOrBlank | None = None
    add: Number = Field(0, validation_alias=AliasChoices("add", "delta"))
    spend: float = Field(0, ge=0, le=MAX_NUMBER)
    min: NumberOrBlank | None = None
    max: NumberOrBlank | None = None
    remove: bool = False


Counters = Annotated[list[CounterArguments], ENTRY_LIMIT, coerce_to_list()]
Conditions = Annotated[list[Annotated[ListItemArguments, AS_STRING]], ENTRY_LIMIT, coerce_to_list()]


class CharacterRowArguments(VisibilityArguments):
    character_fields = ("character", "name")

    character: RequiredName = Field(validation_alias=AliasChoices("character", "name"))
    status: Text | None = None
    abilities: Text | None = None
    inventory: Annotated[list[Annotated[ItemStackArguments, AS_STRING]], ENTRY_LIMIT, coerce_to_list()] | None = None
    conditions: SkipJsonSchema[Text | None] = None
    add_conditions: Conditions = Field([])
    remove_conditions: Conditions = Field([])
    goal: Text | None = None
    remove: bool = False
    # Accepted so that a row returned by `get` is valid input.
    id: SkipJsonSchema[Name] = ""
    counters: SkipJsonSchema[Counters] = Field([])


class ItemTransferArguments(VisibilityArguments):
    name: RequiredName = Field(validation_alias=AliasChoices("name", "item"))
    quantity: Quantity = 1
    giver: Name = Field("", alias="from")
    taker: Name = Field("", alias="to")

    @model_validator(mode="after")
    def _require_giver_or_taker(self) -> ItemTransferArguments:
        if not (self.giver or self.taker):
            raise ValueError('give "to" (who gains it), "from" (who loses it) or both')
        return self


def _coerce_flags(raw_value: Any) -> Any:
    return parse_json_string(raw_value) or {}


People = Annotated[list[Annotated[CharacterReference, AS_STRING]], ENTRY_LIMIT, coerce_to_list()]
Clues = Annotated[list[Annotated[ListItemArguments, AS_STRING]], ENTRY_LIMIT, coerce_to_list(str.splitlines)]
Flags = Annotated[
    dict[RequiredName, FlagValue], ENTRY_LIMIT, BeforeValidator(_coerce_flags), WithJsonSchema({"type": "object"})
]


class _ActionArguments(Arguments):
    """A base of its own, so that the schema lists the action first."""

    action: Literal["get", "set"]


class StateArguments(VisibilityArguments, _ActionArguments):
    actions_by_field = frozendict.fromkeys(
        (
            *SCENE_TEXT_KINDS,
            "present",
            "initiative",
            "clues",
            "add_clues",
            "party",
            "others",
            "counters",
            "items",
            "flags",
            "reveal",
        ),
        "set",
    )

    scene: Text | None = None
    time: Text | None = None
    location: Text | None = None
    present: People | None = None
    initiative: People | None = None
    clues: Clues | None = None
    add_clues: Clues = Field([])
    party: Annotated[list[CharacterRowArguments], ENTRY_LIMIT, coerce_to_list()] = Field([])
    others: Annotated[
        list[Annotated[CharacterRowArguments, WithJsonSchema({"type": "object"})]], ENTRY_LIMIT, coerce_to_list()
    ] = Field([], description="Foes' rows, as in party")
    counters: Counters = Field([], description="HP, gold, clocks")
    items: Annotated[list[ItemTransferArguments], ENTRY_LIMIT, coerce_to_list()] = Field(
        [], description="to: gain. from: lose. Both: hand over"
    )
    flags: Flags = Field({})
    visibility: Visibility | None = Field(None, description="To players, of all this sets. Flags start hidden")
    reveal: Annotated[list[str], ENTRY_LIMIT, coerce_to_list(str.splitlines)] = Field([])
    page: int = Field(1, ge=1)

    @classmethod
    def repair_arguments(cls, raw_arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = super().repair_arguments(raw_arguments)
        if isinstance(counters := arguments.get("counters"), list):
            return arguments | {"counters": list(map(_repair_counter, counters))}
        return arguments


def _repair_counter(raw_counter: Any) -> Any:
    """Drop the zeros of a zero-filled counter, which has `add`, `spend`, and `min` and `max` of 0."""
    if not (isinstance(raw_counter, dict) and raw_counter.keys() >= {"add", "spend"}):
        return raw_counter
    if not raw_counter.get("min") == raw_counter.get("max") == 0:
        return raw_counter
    has_delta = raw_counter["add"] or raw_counter["spend"]
    numeric_names = {"add", "spend", "min", "max", *(["value"] if has_delta else [])}
    return {name: value for name, value in raw_counter.items() if value or name not in numeric_names}


# The bounds keep the longest call that constrained decoding permits within the response reserve of a small window.
_LEAN_TEXT = {"type": "string", "minLength": 1, "maxLength": 30}
_LEAN_NUMBER = {"type": "integer", "minimum": 0, "maximum": 999_999}
_LEAN_COUNTER = build_object_schema(["name", "value"], name=_LEAN_TEXT, value=_LEAN_NUMBER, character=_LEAN_TEXT)
_LEAN_ITEM = {
    "anyOf": [build_object_schema(["name", side], name=_LEAN_TEXT, **{side: _LEAN_TEXT}) for side in ("to", "from")]
}
LEAN_SPEC = ToolSpec(
    "rp_state",
    "Record what changed. counters are HP or gold; items move to or from a character…",
    build_object_schema(
        ["action"],
        action={"type": "string", "enum": ["set"]},
        location=_LEAN_TEXT,
        time=_LEAN_TEXT,
        counters={"type": "array", "items": _LEAN_COUNTER, "maxItems": 2},
        items={"type": "array", "items": _LEAN_ITEM, "maxItems": 2},
    ),
)
