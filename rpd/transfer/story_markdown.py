"""Markdown escaping and annotation lines for exports and chat clients.

Other programs render this Markdown, so escaping also covers common extensions: math, attributes, comments.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from rpd.game.results import ImageRecord
from rpd.sessions.display_blocks import DisplayBlock, ImagesBlock

_UNSAFE_INLINE = r"[\\`\[\]<>${]|%(?=%)|&(?=#?\w+;)"
_MARKUP = re.compile(rf"{_UNSAFE_INLINE}|[*_#~]")
_EXISTING_ESCAPE = r"(?P<escaped>\\[!-/:-@\[-`{-~])"
_MODEL_MARKUP = re.compile(rf"{_EXISTING_ESCAPE}|{_UNSAFE_INLINE}|~(?=~~)")
_PLAYER_MARKUP = re.compile(rf"{_MODEL_MARKUP.pattern}|[#|]")
_PLAYER_MARKUP_AND_STRONG = re.compile(rf"{_PLAYER_MARKUP.pattern}|\*(?=\*)|(?<=\*)\*|_(?=_)|(?<=_)_")
_SETEXT_UNDERLINE = re.compile(r"[-=:\s]+")
_CLOSED_FENCE = re.compile(r"(^```\w*\n[^`<]*\n```$)", re.MULTILINE)
_STRONG_DELIMITER = re.compile(r"\*{2,}|_{2,}")
_BULLET = re.compile(r"\s*[-+*] ")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_INVISIBLE_LETTERS = "\u115f\u1160\u3164\uffa0"


def escape_inline(text: str) -> str:
    """Collapse `text` to one line, and escape it so that Markdown renders it literally."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(_normalize_controls(text).split()))


def format_annotation(label: str, parts: Sequence[str]) -> str:
    return f"> {label}: {'; '.join(map(escape_inline, parts))}"


def render_blocks(blocks: Iterable[DisplayBlock], render_image: Callable[[ImageRecord], str]) -> Iterator[str]:
    """Yield one paragraph for each image, and one for each sequence of other blocks of the same type."""
    for block_type, group in groupby(blocks, lambda block: type(block)):
        parts = []
        for block in group:
            parts += block.format_markdown_parts()
            yield from map(render_image, block.images if isinstance(block, ImagesBlock) else ())
        if parts:
            yield format_annotation(block_type.markdown_label, parts)


def escape_player_text(text: str) -> str:
    """Keeps the emphasis and lists in `text`, and escapes all other markup.

    Bold at the start of a line is escaped too, because speaker labels have that form.
    """
    return "\n".join(map(_escape_player_line, _normalize_controls(text).split("\n")))


def escape_model_text(text: str) -> str:
    """Keeps the emphasis, lists, headings, tables and closed code fences in `text`, and escapes the rest.

    A line that is entirely bold becomes italic, because speaker labels have that form.
    """
    segments = _CLOSED_FENCE.split(_normalize_controls(text))
    segments[::2] = ["\n".join(map(_escape_model_line, prose.split("\n"))) for prose in segments[::2]]
    return "".join(segments)


def _escape_player_line(line: str) -> str:
    if _SETEXT_UNDERLINE.fullmatch(line):
        return line.replace("-", r"\-").replace("=", r"\=")
    if _has_visible_word(_STRONG_DELIMITER.split(line)[0]):
        return _escape_matches(_PLAYER_MARKUP, line)
    return _escape_matches(_PLAYER_MARKUP_AND_STRONG, line)


def _escape_model_line(line: str) -> str:
    segments = _STRONG_DELIMITER.split(line)
    if not (_has_visible_word(segments[0] + segments[-1]) or _BULLET.match(line)) and any(segments):
        line = _STRONG_DELIMITER.sub(lambda delimiter: delimiter[0][0], line)
    return _escape_matches(_MODEL_MARKUP, line)


def _escape_matches(pattern: re.Pattern[str], line: str) -> str:
    return pattern.sub(lambda match: match["escaped"] or f"\\{match[0]}", line)


def _has_visible_word(text: str) -> bool:
    return any(character.isalnum() and character not in _INVISIBLE_LETTERS for character in text)


def _normalize_controls(text: str) -> str:
    """Converts every line ending in `text` to LF, and other control characters except tab to U+FFFD."""
    return _CONTROL.sub("\ufffd", "\n".join(text.splitlines()))
