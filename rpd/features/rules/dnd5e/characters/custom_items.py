"""Validates custom items, so that a bad field is refused when it is saved and not when it is used."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from rpd.features.rules.core.dice import compute_average
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.characters.items import build_custom_item
from rpd.features.rules.dnd5e.conditions import CONDITIONS
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES

FORMULA_FIELDS = frozenset(
    {"formula", "versatile_dice", "value", "attack", "dc", "healing", "temporary_hit_points", "max_targets", "repeats"}
)
SAMPLE_VARIABLES = frozendict.fromkeys([*map(str.upper, ABILITY_NAMES), "PROF", "LEVEL"], 1)
MAX_REPEATS = 20


def validate_custom_item(name: str, fields: Mapping[str, Any]) -> None:
    try:
        item = build_custom_item(name, fields)
    except ValidationError as error:
        detail = error.errors()[0]
        path = ".".join(map(str, ("custom_items", name, *detail["loc"])))
        raise IllegalAction("invalid_item", f"{path}: {detail['msg']}.") from error
    _validate_field("", item.model_dump(mode="json", exclude_defaults=True))


def _validate_field(key: str, value: Any) -> None:
    if isinstance(value, dict):
        for child_key, child in value.items():
            _validate_field(child_key, child)
    elif isinstance(value, list):
        for child in value:
            _validate_field(key, child)
    elif key in FORMULA_FIELDS:
        if compute_average(value, SAMPLE_VARIABLES) > MAX_REPEATS and key == "repeats":
            raise IllegalAction("invalid_item", f"repeats is {value}, and the maximum is {MAX_REPEATS}.")
    elif key in ("handler", "hook"):
        raise IllegalAction("invalid_item", f"A custom item cannot have a handler or a trigger; received {value!r}.")
    elif (options := _list_field_options(key)) and value not in options:
        raise IllegalAction("invalid_item", f"{key} must be an SRD index, not {value!r}.", options)


def _list_field_options(key: str) -> list[str]:
    tables = {"type": "damage_types", "damage_type": "damage_types", "spell": "spells", "ability": "ability_scores"}
    return list(CONDITIONS if key == "conditions" else load_table(tables[key]) if key in tables else ())
