"""Reads and validates a ruleset file."""

import tomllib
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from rpd.errors import Invalid
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.declarative.ruleset import DeclarativeRuleset
from rpd.features.rules.declarative.schema import Definition
from rpd.features.rules.declarative.validation import Validator

MAX_FILE_BYTES = 256 * 1024


def load_ruleset(path: Path) -> DeclarativeRuleset:
    """Raise `IllegalAction` with the code `invalid_ruleset` if `path` is unreadable or malformed. This blocks."""
    try:
        if not path.is_file():
            raise ValueError("it is not a regular file")
        with path.open("rb") as file:
            return _parse_ruleset(path.stem.lower(), file.read(MAX_FILE_BYTES + 1))
    except ValidationError as error:
        cause = Invalid.from_validation(error).message
    except OSError as error:
        cause = str(error.strerror)
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise IllegalAction("invalid_ruleset", f"The ruleset file {path.name} cannot be used: {cause.rstrip('.')}.")


@lru_cache(maxsize=64)
def _parse_ruleset(name: str, data: bytes) -> DeclarativeRuleset:
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1024} KB")
    definition = Definition.model_validate(tomllib.loads(data.decode("utf-8-sig")))
    Validator(definition).check_definition()
    return DeclarativeRuleset(name, definition)
