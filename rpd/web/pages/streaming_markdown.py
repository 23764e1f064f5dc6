"""Renders a streaming reply's Markdown incrementally, in time linear in the reply's length."""

import re
from dataclasses import dataclass
from functools import lru_cache

from rpd.web.pages.story_prose import render_prose

MAX_EAGER_RENDER_CHARS = 500
RERENDER_GROWTH_FACTOR = 1.1
"""A block longer than `MAX_EAGER_RENDER_CHARS` is rendered again only when it has grown by this factor."""

_BREAK_OR_FENCE = re.compile(r"\n[^\S\n]*\n(?=\S)|^(```|~~~)", re.MULTILINE)
_EMPHASIS_DELIMITER = re.compile(r"(?<!\\)\*{1,3}")


@dataclass(frozen=True)
class RenderedBlocks:
    settled: str
    """HTML of newly completed blocks, to append to the earlier ones."""
    tail: str
    """HTML of the incomplete block, which replaces its previous rendering."""


@dataclass(frozen=True)
class AppendedText:
    text: str
    """Plain text to append to the incomplete block."""


class StreamingMarkdownRenderer:
    def __init__(self) -> None:
        self._tail = ""
        self._rendered_length = 0
        self._trailing_whitespace = ""

    def append_text(self, text: str) -> RenderedBlocks | AppendedText:
        self._tail += text
        if (
            self._rendered_length > MAX_EAGER_RENDER_CHARS
            and len(self._tail) < self._rendered_length * RERENDER_GROWTH_FACTOR
        ):
            text, self._trailing_whitespace = self._trailing_whitespace + text, ""
            return AppendedText(text)
        blocks, self._tail = _render_blocks(self._tail)
        self._rendered_length = len(self._tail)
        self._trailing_whitespace = self._tail[len(self._tail.rstrip()) :]
        return blocks


@lru_cache(maxsize=256)
def _render_blocks(text: str) -> tuple[RenderedBlocks, str]:
    """Return the rendered blocks and the incomplete block's source.

    Cached, as all subscribers render the same `text`.
    """
    start = _find_last_block_start(text)
    return RenderedBlocks(render_prose(text[:start]), render_prose(_close_open_emphasis(text[start:]))), text[start:]


def _find_last_block_start(text: str) -> int:
    start, is_in_fence = 0, False
    for match in _BREAK_OR_FENCE.finditer(text):
        if match[1]:
            is_in_fence = not is_in_fence
        elif not is_in_fence:
            start = match.end()
    return start


def _close_open_emphasis(text: str) -> str:
    """Close unmatched `*` delimiters, so that emphasis applies from its first word and no asterisk flickers."""
    text = text.rstrip("* \n")
    open_delimiters: list[str] = []
    for match in _EMPHASIS_DELIMITER.finditer(text):
        if open_delimiters and open_delimiters[-1] == match[0]:
            open_delimiters.pop()
        elif not text[match.end()].isspace():
            open_delimiters.append(match[0])
    return text + "".join(reversed(open_delimiters))
