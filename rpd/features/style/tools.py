"""The `table_style` tool. A call without changes returns the current style."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Forbidden, NotFound, TooLarge
from rpd.features.style.dials import DIALS, NAMED_STYLES
from rpd.features.style.files import StyleFiles
from rpd.features.style.layers import (
    CASE_INSENSITIVE,
    MAX_LIMITS,
    STYLE,
    ContentLimit,
    LayerName,
    Style,
    StyleLayer,
    StyleSettings,
    Topic,
)
from rpd.features.style.rendering import render_dials, render_limits
from rpd.loop.records import Records, build_changes
from rpd.loop.tools import Actor, Arguments, Outcome, Tool, ToolValue
from rpd.text import fold_text
from rpd.tools.coercion import coerce_to_list

NAME = "table_style"
GUIDANCE = (
    f"When players ask for another way of playing, or name a topic to avoid, call {NAME}. Its dials are "
    "3 unless a note says otherwise; 5 is fastest, deadliest, freest of the module, most comic. "
    "line bans a topic, veil keeps it off stage, lift ends either. "
    f"Styles: {', '.join(NAMED_STYLES)}. Give layer only if asked to change other campaigns too."
)

Topics = Annotated[
    list[Topic], Field(max_length=MAX_LIMITS), coerce_to_list(str.splitlines), WithJsonSchema({"type": "string"})
]


class StyleArguments(Arguments, StyleSettings):
    line: Topics = Field([])
    veil: Topics = Field([])
    lift: Topics = Field([])
    layer: Annotated[LayerName, CASE_INSENSITIVE, WithJsonSchema({"type": "string"})] = "session"
    reset: SkipJsonSchema[bool] = False
    """Forgets the layer's dials, named style and level. Its lines and veils stay."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_fields(cls, raw_arguments: Any) -> Any:
        return (
            {name: value for name, value in raw_arguments.items() if value != ""}
            if isinstance(raw_arguments, dict)
            else raw_arguments
        )

    @property
    def has_changes(self) -> bool:
        return bool(self.dump_set_fields() or self.line or self.veil or self.lift or self.reset)


def create_style_tool(files: StyleFiles) -> Tool[StyleArguments]:
    return Tool(
        NAME,
        "Set dials (1-5) and limits. layer: session, workspace or global.",
        StyleArguments,
        lambda arguments, context: asyncio.to_thread(update_style, files, arguments, context.records, context.actor),
        _render_result,
        guidance=GUIDANCE,
        is_owner_only=lambda arguments: arguments.layer != "session",
    )


def update_style(files: StyleFiles, arguments: StyleArguments, records: Records, actor: Actor) -> Outcome:
    """Apply `arguments`. Blocks. Session changes are returned in the outcome; files are written immediately."""
    style = files.load_style(records[STYLE])
    if not arguments.has_changes:
        return Outcome(_build_view(style, arguments))
    for topic in arguments.lift:
        _validate_lift(style, topic, arguments.layer, actor)
    changes = []
    if arguments.layer == "session":
        edited = _apply_layer_edits(StyleLayer.from_session_records(records[STYLE]), arguments, actor).to_records()
        changes = records.minimize_changes(build_changes(STYLE, dict.fromkeys(records[STYLE]) | edited))
    else:
        files.edit_layer(arguments.layer, lambda layer: _apply_layer_edits(layer, arguments, actor))
    return Outcome(_build_view(files.load_style(records.apply_changes(changes)[STYLE]), arguments), changes)


def _validate_lift(style: Style, topic: str, layer: LayerName, actor: Actor) -> None:
    matching_limits = [limit for limit in style.limits if fold_text(limit.topic) == fold_text(topic)]
    if actor == "model" and any(limit.by_owner for limit in matching_limits):
        message = f"The owner set the limit on {topic!r}, and it stays until they lift it themselves."
        raise Forbidden("owners_limit", message)
    if not any(limit.layer == layer for limit in matching_limits):
        limit_list = "; ".join(f"{limit.topic} ({limit.layer})" for limit in matching_limits or style.limits) or "none"
        raise NotFound("limit_not_found", f"The {layer} layer has no limit on {topic!r}. Limits: {limit_list}.")


def _apply_layer_edits(layer: StyleLayer, arguments: StyleArguments, actor: Actor) -> StyleLayer:
    retained_settings = {} if arguments.reset else dict(layer.settings)
    if arguments.style:
        retained_settings = {name: value for name, value in retained_settings.items() if name not in DIALS}
    lifted, by_owner = set(map(fold_text, arguments.lift)), actor == "person"
    limits = {limit.key: limit for limit in layer.limits if fold_text(limit.topic) not in lifted}
    added = [ContentLimit("line", topic, layer.name, by_owner) for topic in arguments.line]
    added += [ContentLimit("veil", topic, layer.name, by_owner) for topic in arguments.veil]
    # If the DM repeats an owner's limit, `by_owner` stays set so that the DM cannot lift it.
    limits |= {limit.key: limit for limit in added if by_owner or limit.key not in limits}
    if len(limits) > max(MAX_LIMITS, len(layer.limits)):
        raise TooLarge("too_many_limits", f"A layer holds {MAX_LIMITS} lines and veils. Lift one first.")
    return StyleLayer(layer.name, retained_settings | arguments.dump_set_fields(), tuple(limits.values()))


def _build_view(style: Style, arguments: StyleArguments) -> ToolValue:
    requested_values = StyleLayer(arguments.layer, arguments.dump_set_fields(), ()).resolve_values()
    return asdict(style) | {
        "style": style.name,
        "changed": arguments.layer if arguments.has_changes else None,
        "overridden": [name for name in requested_values if style.sources[name] != arguments.layer],
        "text": "\n".join(filter(None, [render_dials(style), render_limits(style)])),
    }


def format_outcome_notes(value: ToolValue) -> list[str]:
    """Return notes on the layer that changed, and on anything that overrides or disables the change."""
    notes = [f"Changed the {value['changed']} layer."] if value["changed"] else []
    if value["overridden"]:
        notes.append(f"A higher layer still decides {', '.join(value['overridden'])} here.")
    if value["level"] == "off":
        notes.append("The dials do not apply while the level is off.")
    return notes


def _render_result(value: ToolValue) -> str:
    return "\n".join([*format_outcome_notes(value), value["text"] or "Play as usual."])
