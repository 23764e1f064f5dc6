"""The world book's file format: splitting a file into sections, and parsing and rendering one entry."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rpd.game.lore.entry import LoreEntry, find_pattern_error, normalize_entry_text, normalize_keys, normalize_title
from rpd.game.lore.markers import remove_markers
from rpd.game.lore.settings import (
    LIST_LINE_PREFIX,
    SETTING_DEFAULTS,
    SETTING_ITEM,
    find_item_field,
    format_setting_item,
    parse_setting_value,
)
from rpd.text import BOM

# A comment cannot contain another `<!--`, so an unclosed comment does not extend over later entries.
_COMMENT_START = r"<!--(?<!\\<!--)"
_COMMENT_BODY = r"[^<-]*(?:(?!<!--|-->)[<-][^<-]*)*"
_COMMENT = rf"{_COMMENT_START}{_COMMENT_BODY}-->"
_FENCE = r"(?=```+[^`\n]*(?:\n|\Z))"
_HEADING_PREFIX = r"##(?!#)"

HEADING = re.compile(rf"(?:[ \t\r]*\n)* {{0,3}}{_HEADING_PREFIX}[ \t]*(?P<title>(?:(?!{_COMMENT_START}).)*)")
# A part of a section that is not entry text: a comment (with its line, if it has no other content) or a setting's list
# line.
ANNOTATION = re.compile(
    rf"\n[ \t]*(?:{_COMMENT}[ \t]*(?=\n|\Z)|{LIST_LINE_PREFIX}(?P<value>(?:(?!<!--).)*))|{_COMMENT}"
)
_STRUCTURE_TOKEN = re.compile(rf"{_COMMENT}|\n(?:(?P<heading> {{0,3}}{_HEADING_PREFIX})|(?P<fence>[ \t]*{_FENCE}))")
_FENCE_LINE = re.compile(rf"(\n[ \t]*){_FENCE}")
_UNCLOSED_COMMENT = re.compile(_COMMENT_START)

# Text that resembles syntax is escaped with one additional backslash, which parsing removes.
_LINE_SYNTAX = rf"(?=\\*(?:{_HEADING_PREFIX}|{LIST_LINE_PREFIX})|\\+{_FENCE})"
_TO_ESCAPE = re.compile(rf"(\n[ \t]*){_LINE_SYNTAX}")
_ESCAPED = re.compile(rf"(\n[ \t]*)\\(?:{_LINE_SYNTAX}|{_FENCE})")


def split_sections(text: str) -> list[str]:
    """Return the preamble (possibly empty), then the source of each entry with the blank lines before it.

    Every parser of a whole book calls this, so it also removes the working copy's markers.
    """
    text = remove_markers(text)
    bom_length = start = len(BOM) if text.startswith(BOM) else 0
    boundaries = [0]
    for heading_offset in _find_heading_offsets(text[bom_length:]):
        if preceding_text := text[start : bom_length + heading_offset].rstrip(" \t\r\n"):
            start = text.index("\n", start + len(preceding_text)) + 1
        boundaries.append(start)
    return [text[begin:end] for begin, end in pairwise([*boundaries, len(text)])]


def _find_heading_offsets(text: str) -> list[int]:
    """Return the offset of each entry.

    With an odd fence count the unclosed fence is ambiguous, so all fences are ignored.
    """
    fence_count = 0
    headings = []
    for token in _STRUCTURE_TOKEN.finditer("\n" + text):
        if token.lastgroup == "fence":
            fence_count += 1
        elif token.lastgroup == "heading":
            headings.append((token.start(), fence_count % 2 == 1))
    return [start for start, is_fenced in headings if not is_fenced or fence_count % 2 == 1]


def parse_entry(source: str) -> tuple[LoreEntry, tuple[str, ...]]:
    """Return the entry in the section `source`, and its syntax errors."""
    source = source.replace("\r\n", "\n")
    heading = match_heading(source)
    settings, problems = _parse_settings(source)
    body = ANNOTATION.sub("", source[heading.end() :])
    entry = LoreEntry(_parse_title(heading["title"]), _parse_text(body), **settings)
    problems += filter(None, map(find_pattern_error, entry.keys + entry.secondary))
    if _UNCLOSED_COMMENT.search(body):
        problems.append("A comment is never closed, so it counts as text. End it with -->.")
    if _has_open_fence(body):
        problems.append("A code fence is never closed. End it with ```.")
    return entry, tuple(problems)


def match_heading(source: str) -> re.Match[str]:
    heading = HEADING.match(source)
    assert heading, "source has no heading; only the preamble may lack one"
    return heading


def iter_settings(source: str) -> Iterator[tuple[re.Match[str], list[re.Match[str]]]]:
    """Yield each annotation that contains a setting, with its items. Other comments are the author's notes."""
    for annotation in ANNOTATION.finditer(source):
        if annotation["name"]:
            yield annotation, [annotation]
            continue
        body_span = source.index("<!--", annotation.start()) + len("<!--"), source.rindex("-->", 0, annotation.end())
        items = list(SETTING_ITEM.finditer(source, *body_span))
        if any(map(find_item_field, items)):
            yield annotation, items


def _parse_settings(source: str) -> tuple[dict[str, Any], list[str]]:
    settings: dict[str, Any] = {}
    problems = []
    for _, items in iter_settings(source):
        for item in items:
            field = find_item_field(item)
            try:
                if field is None or field in settings:
                    raise ValueError("it is set twice" if field else "there is no such setting")
                settings[field] = parse_setting_value(field, item["value"])
            except ValueError as error:
                problems.append(f'"{item[0].strip()}" is ignored: {error}.')
    return settings, problems


def render_entry(entry: LoreEntry) -> str:
    items = [
        format_setting_item(field, normalize_keys(value) if isinstance(value, tuple) else value)
        for field, default in SETTING_DEFAULTS.items()
        if (value := getattr(entry, field)) != default
    ]
    comment = f"<!-- {' | '.join(items)} -->" if items else ""
    lines = [f"## {format_title(entry.title)}", comment, format_entry_text(entry.text)]
    return "\n".join(filter(None, lines)) + "\n"


def format_title(title: str) -> str:
    title = _escape_comments(normalize_title(title))
    return re.sub(r"(^| )(?=\\*#+$)", r"\1\\", title) if title.endswith("#") else title


def _parse_title(raw_title: str) -> str:
    title = normalize_title(raw_title)
    if title.endswith("#"):
        title = re.sub(r"(^| )\\(?=\\*#+$)", r"\1", re.sub(r"(^| )#+$", "", title))
    return _unescape_comments(title)


def format_entry_text(text: str) -> str:
    lines = _TO_ESCAPE.sub(_add_backslash, "\n" + _escape_comments(normalize_entry_text(text)))
    if _has_open_fence(lines):
        lines = _FENCE_LINE.sub(_add_backslash, lines)
    return lines[1:]


def _add_backslash(line: re.Match[str]) -> str:
    return line[1] + "\\"


def _parse_text(body: str) -> str:
    if "\\" in body:
        body = _unescape_comments(_ESCAPED.sub(r"\1", body))
    return body.strip()


def _has_open_fence(text: str) -> bool:
    return "```" in text and len(_FENCE_LINE.findall(text)) % 2 == 1


def _escape_comments(text: str) -> str:
    return re.sub(r"--(?=\\*>)", r"--\\", text.replace("<!--", r"\<!--")) if "--" in text else text


def _unescape_comments(text: str) -> str:
    return re.sub(r"--\\(?=\\*>)", "--", text).replace(r"\<!--", "<!--") if "--" in text else text
