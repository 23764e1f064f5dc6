"""Validates the arguments that a tool passes to a ruleset."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from rpd.errors import Invalid
from rpd.features.rules.core.errors import IllegalAction


def parse_arguments[Model: BaseModel](model: type[Model], arguments: Mapping[str, Any]) -> Model:
    """Validate `arguments` as `model`. A value of None counts as omitted."""
    try:
        return model.model_validate({key: value for key, value in arguments.items() if value is not None})
    except ValidationError as error:
        has_unknown_field = any(detail["type"] == "extra_forbidden" for detail in error.errors())
        fields = [field.alias or name for name, field in model.model_fields.items()] if has_unknown_field else []
        raise IllegalAction("invalid_arguments", f"{Invalid.from_validation(error).message}.", fields) from error
