"""Buffers a streamed response, and withholds tool calls that the model writes as text."""

import re
from collections.abc import Iterable
from functools import cache

from rpd.loop.model import Delta, OnDelta

# Tool call prefixes in the chat templates of open models. They appear in the text if the server does not parse them.
CALL_MARKERS = (
    "<tool_call",
    "<function=",
    "<function_call",
    "<invoke ",
    "<|tool_call",
    "<|python_tag|>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "```tool_",
)
# Text from one of these characters onward is buffered, because it may be the start of a tool call.
POSSIBLE_CALL_START = re.compile(r"[<\[{`]")
MAX_LOOKAHEAD_CHARS = 48
JSON_OBJECT_START = re.compile(r"""\{\s*["']""")
# An object whose first key is `arguments` is a call even if the reply ends before its name.
ARGUMENTS_FIRST = r"""\{\s*["']arguments["']\s*:\s*["'{]"""


class JsonObjectBuffer:
    """Accumulates one JSON object, or Python dict, up to its closing brace."""

    def __init__(self) -> None:
        self.chunks: list[str] = []
        self._depth = 0
        self._open_quote = ""
        self._is_escaped = False

    def append_chunk(self, chunk: str) -> str | None:
        """Returns the text after the closing brace, or None if the object is incomplete."""
        for index, character in enumerate(chunk):
            if self._is_escaped:
                self._is_escaped = False
            elif self._open_quote:
                self._is_escaped = character == "\\"
                self._open_quote = "" if character == self._open_quote else self._open_quote
            elif character in "\"'":
                self._open_quote = character
            elif character in "{}":
                self._depth += 1 if character == "{" else -1
                if self._depth == 0:
                    self.chunks.append(chunk[: index + 1])
                    return chunk[index + 1 :]
        self.chunks.append(chunk)
        return None


class ResponseBuffer:
    def __init__(self, tool_names: Iterable[str], on_delta: OnDelta) -> None:
        self._text_call_pattern = _compile_call_pattern(tuple(tool_names))
        self._on_delta = on_delta
        self._pending_text = ""
        self._emitted_chunks: list[str] = []
        self._tail = ""
        self._has_text_call = False
        self._json_object: JsonObjectBuffer | None = None

    @property
    def text(self) -> str:
        """The text to store if the response is interrupted now."""
        return "".join(self._emitted_chunks) + self._pending_text

    def contains_tool_call(self, text: str) -> bool:
        return bool(self._text_call_pattern and self._text_call_pattern.search(text))

    def add_delta(self, delta: Delta) -> None:
        if delta.kind == "restart":
            self._withdraw_text(has_text_call=False)
        elif delta.kind == "reasoning":
            self._on_delta(delta)
        elif not self._has_text_call:
            self._add_text(delta.text)

    def _add_text(self, chunk: str) -> None:
        if self.contains_tool_call(self._tail + chunk):
            self._withdraw_text(has_text_call=True)
            return
        self._tail = (self._tail + chunk)[-2 * MAX_LOOKAHEAD_CHARS :]
        text, self._pending_text = self._buffer_json_objects(self._pending_text + chunk), ""
        if self._json_object is None and (
            match := POSSIBLE_CALL_START.search(text, max(len(text) - MAX_LOOKAHEAD_CHARS, 0))
        ):
            text, self._pending_text = text[: match.start()], text[match.start() :]
        self._emit_text(text)

    def _buffer_json_objects(self, text: str) -> str:
        """Buffers each object until it is complete, because a call's name may follow its arguments.

        Returns the part of `text` after the last object.
        """
        while self._text_call_pattern:
            if self._json_object is None:
                match = JSON_OBJECT_START.search(text)
                if match is None:
                    break
                self._emit_text(text[: match.start()])
                self._json_object, text = JsonObjectBuffer(), text[match.start() :]
            remainder = self._json_object.append_chunk(text)
            if remainder is None:
                return ""
            self._emit_text("".join(self._json_object.chunks))
            self._json_object, text = None, remainder
        return text

    def _emit_text(self, text: str) -> None:
        if text:
            self._emitted_chunks.append(text)
            self._on_delta(Delta("text", text))

    def _withdraw_text(self, *, has_text_call: bool) -> None:
        self._pending_text, self._emitted_chunks, self._tail, self._has_text_call = "", [], "", has_text_call
        self._json_object = None
        self._on_delta(Delta("restart"))


@cache
def _compile_call_pattern(tool_names: tuple[str, ...]) -> re.Pattern[str] | None:
    if not tool_names:
        return None
    alternatives = [*map(re.escape, CALL_MARKERS), ARGUMENTS_FIRST]
    name_pattern = "|".join(map(re.escape, tool_names))
    alternatives.append(rf"""["'](?:name|tool|tool_name|function)["']\s*:\s*["'](?:{name_pattern})["']""")
    # A name without an underscore, such as `search`, also occurs before a bracket in ordinary prose and code.
    alternatives += [rf"{re.escape(name)}\s?[({{]" for name in tool_names if "_" in name]
    return re.compile("|".join(alternatives))
