"""The strict base model of a script, and validators for its shorthand forms."""

from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError


class ScriptModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_fields(cls, raw_value: Any) -> Any:
        field_names = [field.alias or name for name, field in cls.model_fields.items()]
        for name in raw_value if isinstance(raw_value, dict) else ():
            if name not in field_names:
                close_matches = get_close_matches(str(name).lower(), field_names, 1)
                hint = (
                    f"Did you mean {close_matches[0]!r}?"
                    if close_matches
                    else f"Choose from: {', '.join(field_names)}."
                )
                details = {"field": name, "advice": hint}
                raise PydanticCustomError("unknown_field", "There is no field '{field}'. {advice}", details)
        return raw_value


def allow_single_item(item_type: Any) -> BeforeValidator:
    """Build a validator that wraps a non-list value in a list."""
    return BeforeValidator(
        lambda raw_value: raw_value if isinstance(raw_value, list) else [raw_value],
        json_schema_input_type=item_type | list[item_type],
    )


def allow_shorthand(model_type: type[ScriptModel], field: str, shorthand_type: Any) -> BeforeValidator:
    """Build a validator that expands a non-mapping value to `{field: value}`."""
    return BeforeValidator(
        lambda raw_value: raw_value if isinstance(raw_value, dict | ScriptModel) else {field: raw_value},
        json_schema_input_type=model_type | shorthand_type,
    )


StringList = Annotated[list[str], allow_single_item(str)]
