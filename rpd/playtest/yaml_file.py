"""Parse YAML as plain data, recording the line number of every value. Tags are rejected."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from rpd.errors import Invalid

type KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

MAX_SCRIPT_BYTES = 32 << 20
MAX_DEPTH = 64
MAX_EXPANDED_CHARS = 2 * MAX_SCRIPT_BYTES
"""The size limit with every alias expanded."""
VALUE_OVERHEAD_CHARS = 32
MERGE_KEY = "<<"

# A subset of YAML 1.1's implicit types, so that "no" and "12:30" stay strings.
_KEYWORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_SYNTAX_HINTS = {
    "```": "Remove the lines of ``` around the script.",
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space here or on the line above with a plain one.",
    "\u3000": "Replace the full-width space here or on the line above with plain ones.",
    "": 'End each name with a plain ": ", and put quotes around text that holds one or starts with a mark.',
}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class YamlDocument:
    value: Any
    lines: dict[KeyPath, int]

    def get_line_number(self, key_path: Iterable[str | int]) -> int:
        """Return the line of `key_path`, skipping components that a shorthand omitted from the source."""
        resolved_path: KeyPath = ()
        for part in key_path:
            if (*resolved_path, part) in self.lines:
                resolved_path = (*resolved_path, part)
        return self.lines.get(resolved_path, 1)


def read_yaml(name: str, text: str) -> YamlDocument:
    try:
        return _YamlParser(name, text).parse_document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = "\n".join(text.split("\n")[max(line - 2, 0) : line])
        hint = next(hint for marker, hint in _SYNTAX_HINTS.items() if marker in context)
        raise build_script_error(name, line, f"This is not YAML: {error.problem}. {hint}") from error
    except yaml.reader.ReaderError as error:
        match = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, match.start() if match else 0) + 1
        raise build_script_error(name, line, "Remove the control character on this line.") from error


def build_script_error(name: str, line: int, message: str) -> Invalid:
    return Invalid("invalid_script", f"{name}:{line}: {message}")


class _YamlParser:
    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._events = iter(yaml.parse(text, _LOADER))
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """Maps each anchor to `(value, size, height)`."""
        self._size = self._depth = 0

    def parse_document(self) -> YamlDocument:
        values: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if values:
                    raise self._build_error(event, "A file holds one script. Move this one to another file.")
                values.append(self._parse_value(next(self._events), ()))
        return YamlDocument(values[0] if values else None, self._lines)

    def _parse_value(self, event: Any, key_path: KeyPath) -> Any:
        self._lines.setdefault(key_path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._build_error(event, f"No &{event.anchor} ends above this. Put quotes around text.")
            value, size, height = self._anchors[event.anchor]
            self._enforce_limits(event, size, len(key_path) + height)
            return value
        if event.tag:
            raise self._build_error(event, "Tags are not supported. Put quotes around text that starts with !.")
        size, depth, self._depth = self._size, self._depth, 0
        self._enforce_limits(event, VALUE_OVERHEAD_CHARS + len(getattr(event, "value", "")), len(key_path))
        value = self._parse_node(event, key_path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size, self._depth - len(key_path)
        self._depth = max(depth, self._depth)
        return value

    def _parse_node(self, event: Any, key_path: KeyPath) -> Any:
        if isinstance(event, yaml.MappingStartEvent):
            return self._parse_mapping(key_path)
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[Any] = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                items.append(self._parse_value(item, (*key_path, len(items))))
            return items
        return event.value if event.style else _parse_plain_scalar(event.value)

    def _parse_mapping(self, key_path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._build_error(key, "A key must be text. Put quotes around text that starts with {{.")
            if key.value in mapping:
                raise self._build_error(key, f"{key.value!r} is given twice. Start each turn with a dash.")
            self._lines[(*key_path, key.value)] = key.start_mark.line + 1 if key.start_mark else 1
            mapping[key.value] = self._parse_value(next(self._events), (*key_path, key.value))
        return mapping.pop(MERGE_KEY) | mapping if isinstance(mapping.get(MERGE_KEY), dict) else mapping

    def _enforce_limits(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._depth = max(self._depth, depth)
        if depth > MAX_DEPTH:
            raise self._build_error(event, f"This is nested more than {MAX_DEPTH} levels deep.")
        if self._size > MAX_EXPANDED_CHARS:
            raise self._build_error(
                event,
                f"With aliases expanded, the script is too large: over {MAX_EXPANDED_CHARS:,} characters. Split it.",
            )

    def _build_error(self, event: Any, message: str) -> Invalid:
        return build_script_error(self._name, event.start_mark.line + 1, message)


def _parse_plain_scalar(text: str) -> Any:
    """Parse an unquoted scalar. A number that would not round-trip, such as 1.50, stays a string."""
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[2] else int(text)
        return value if str(value) == text else text
    return _KEYWORDS.get(text, text)
