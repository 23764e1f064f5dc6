"""Minimises the JSON Schemas of tool arguments, because every request includes them."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel

# Limits are enforced when a call is validated, and the error names them.
OMITTED_KEYWORDS = {"title", "default", "maxLength", "minLength", "maxItems", "minItems", "maximum", "minimum", "$defs"}


@cache
def compact_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    """The result is shared: do not mutate it."""
    schema = arguments.model_json_schema()
    definitions = schema.get("$defs", {})
    for model in (schema, *definitions.values()):
        model.pop("description", None)  # Class docstrings are not meant for the model.
    return _compact_subschema(schema, definitions)


def select_properties(schema: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Return `schema` with only the properties in `names`. Constrained decoding still permits the others."""
    properties = {name: value for name, value in schema["properties"].items() if name in names}
    return {"type": "object", "properties": properties, "additionalProperties": True}


def build_object_schema(required: Sequence[str], /, **properties: Any) -> dict[str, Any]:
    """Return the schema of an object with only `properties`."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _compact_subschema(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    schema = {key: value for key, value in schema.items() if key not in OMITTED_KEYWORDS}
    if reference := schema.pop("$ref", None):
        return _compact_subschema(definitions[reference.rpartition("/")[2]] | schema, definitions)
    if options := schema.pop("anyOf", None):
        options = [_compact_subschema(option, definitions) for option in options if option.get("type") != "null"]
        return (options[0] if len(options) == 1 else {"anyOf": options}) | schema
    if "properties" in schema:
        schema["properties"] = {
            name: _compact_subschema(field, definitions) for name, field in schema["properties"].items()
        }
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _compact_subschema(schema[key], definitions)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    return schema
