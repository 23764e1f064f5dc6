"""Find and load scripts. Every validation error names the file and the line. All functions block."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rpd.errors import Invalid, NotFound, RpdError, TooLarge
from rpd.formats.lenient_json import decode_text
from rpd.playtest import SUFFIXES
from rpd.playtest.script import PlaytestScript
from rpd.playtest.yaml_file import MAX_SCRIPT_BYTES, YamlDocument, build_script_error, read_yaml

CONDUCT_DIRECTORY = Path(__file__).parent / "conduct"
MAX_INPUT_BYTES = 256 << 20
MAX_REPORTED_ERRORS = 10


@dataclass(frozen=True)
class LoadedScript:
    path: Path
    script: PlaytestScript
    document: YamlDocument


def find_scripts(paths: Iterable[Path]) -> list[Path]:
    scripts: list[Path] = []
    for path in paths:
        matches = sorted(candidate for candidate in path.rglob("*") if candidate.name.lower().endswith(SUFFIXES))
        if not (matches or path.is_file()):
            raise NotFound("no_playtests", f"{path} is not a file, and contains no file named *{SUFFIXES[0]}.")
        scripts += matches or [path]
    return list(dict.fromkeys(scripts))


def load_script(path: Path) -> LoadedScript:
    try:
        text = decode_text(read_bytes(path, MAX_SCRIPT_BYTES))
    except RpdError as error:
        message = "This is not UTF-8. Save it again as UTF-8." if error.code == "not_text" else error.message
        raise build_script_error(str(path), 1, message) from error
    return parse_script(path, text)


def parse_script(path: Path, text: str) -> LoadedScript:
    document = read_yaml(str(path), text)
    if not isinstance(document.value, dict):
        raise build_script_error(str(path), 1, "A script has `turns:`, with a list of turns below it.")
    try:
        return LoadedScript(path, PlaytestScript.model_validate(document.value), document)
    except ValidationError as error:
        errors = sorted({_locate_error(details, document) for details in error.errors()})[:MAX_REPORTED_ERRORS]
        message = "\n".join(f"{path}:{line}: {text}" for line, text in errors)
        raise Invalid("invalid_script", message) from error


def read_bytes(path: Path, limit: int = MAX_INPUT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise NotFound("file_failed", f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from error
    if len(data) > limit:
        raise TooLarge("file_too_large", f"{path} is larger than {limit >> 20} MB.")
    return data


def build_json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | PlaytestScript.model_json_schema()
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def _locate_error(error: ErrorDetails, document: YamlDocument) -> tuple[int, str]:
    if error["type"] == "unknown_field":
        return document.get_line_number((*error["loc"], error["ctx"]["field"])), error["msg"]
    field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "script")
    message = "Write fields below this, as `name: value`" if error["type"] == "model_type" else error["msg"]
    return document.get_line_number(error["loc"]), f"{field}: {message.removeprefix('Value error, ')}"
