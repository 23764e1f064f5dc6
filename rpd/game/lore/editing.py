"""Edits the fields of one entry in its source, preserving the author's comments and formatting."""

import re
from collections.abc import Mapping
from typing import Any

from rpd.game.lore.entry import normalize_entry_text, normalize_keys
from rpd.game.lore.markdown import (
    ANNOTATION,
    format_entry_text,
    format_title,
    iter_settings,
    match_heading,
    parse_entry,
)
from rpd.game.lore.settings import (
    LIST_LABELS,
    SETTING_DEFAULTS,
    find_item_field,
    format_setting_item,
    format_setting_value,
)


def edit_source(source: str, changes: Mapping[str, Any]) -> str:
    """Return `source` with `changes` applied, which maps fields of `LoreEntry` to their new values."""
    entry, problems = parse_entry(source)
    edited = normalized = source.replace("\r\n", "\n")
    for field, value in changes.items():
        # An invalid setting parses as its default, so assigning the default must still rewrite it.
        if value == getattr(entry, field) and not (problems and value == SETTING_DEFAULTS.get(field)):
            continue
        if field == "title":
            edited = _set_title(edited, value)
        elif field == "text":
            edited = _set_text(edited, value)
        else:
            edited = _set_setting(edited, field, normalize_keys(value) if isinstance(value, tuple) else value)
    if edited == normalized:
        return source
    return edited.replace("\n", "\r\n") if "\r\n" in source else edited


def _set_title(source: str, title: str) -> str:
    heading = match_heading(source)
    separator = " " if source.startswith("<!--", heading.end()) else ""
    return f"{source[: heading.start('title')].rstrip()} {format_title(title)}{separator}{source[heading.end() :]}"


def _set_text(source: str, text: str) -> str:
    """Replace the entry's text. Comments and settings inside the old text are moved below the new text."""
    start = match_heading(source).end()
    annotations = list(ANNOTATION.finditer(source, start))
    while annotations and not source[start : annotations[0].start()].strip():
        start = annotations.pop(0).end()
    body = source[start:]
    separator = "\n\n" if re.match(r"[ \t]*\n[ \t]*\n\s*\S", body) else "\n"
    formatted_text = separator + format_entry_text(text) if normalize_entry_text(text) else ""
    moved_annotations = "".join("\n" + annotation[0].strip() for annotation in annotations)
    return source[:start] + formatted_text + moved_annotations + body[len(body.rstrip()) :]


def _set_setting(source: str, field: str, value: Any) -> str:
    while len(occurrences := _list_occurrences(source, field)) > 1:
        source = _remove_item(source, *occurrences[-1])
    if not occurrences:
        return source if value == SETTING_DEFAULTS[field] else _add_setting(source, field, value)
    [(annotation, items, item)] = occurrences
    if item is annotation:
        return _replace_span(source, item.span("value"), format_setting_value(value, chinese=True))
    if value == SETTING_DEFAULTS[field]:
        return _remove_item(source, annotation, items, item)
    return _replace_span(source, item.span(), format_setting_item(field, value))


def _list_occurrences(source: str, field: str) -> list[tuple[re.Match[str], list[re.Match[str]], re.Match[str]]]:
    return [
        (annotation, items, item)
        for annotation, items in iter_settings(source)
        for item in items
        if find_item_field(item) == field
    ]


def _add_setting(source: str, field: str, value: Any) -> str:
    annotations = list(iter_settings(source))
    list_lines = [annotation for annotation, _ in annotations if annotation["name"]]
    comments = [items for annotation, items in annotations if not annotation["name"]]
    if list_lines and field in LIST_LABELS:
        label = source[list_lines[-1].start() : list_lines[-1].start("value")].replace(
            list_lines[-1]["name"], LIST_LABELS[field]
        )
        return _insert_line(source, list_lines[-1].end(), label + format_setting_value(value, chinese=True))
    if comments:
        last = comments[-1][-1]
        return _replace_span(source, last.span(), f"{last[0].rstrip()} | {format_setting_item(field, value)}")
    anchor = list_lines[-1] if list_lines else match_heading(source)
    return _insert_line(source, anchor.end(), f"\n<!-- {format_setting_item(field, value)} -->")


def _remove_item(source: str, annotation: re.Match[str], items: list[re.Match[str]], item: re.Match[str]) -> str:
    """Remove `item` and one adjacent separator, or its whole line if it is the only item."""
    if len(items) == 1:
        start, end = annotation.span() if annotation[0].startswith("\n") else item.span()
        return source[:start] + source[end:]
    index = items.index(item)
    if index == 0:
        return source[: item.start()] + source[items[1].start() :]
    return _replace_span(source, (items[index - 1].start(), item.end()), items[index - 1][0].rstrip())


def _replace_span(source: str, span: tuple[int, int], text: str) -> str:
    """Replace `span` with `text`, preserving the span's trailing whitespace."""
    start, end = span
    return source[:start] + text + source[start + len(source[start:end].rstrip()) :]


def _insert_line(source: str, index: int, line: str) -> str:
    """Insert `line` at `index`, after any comments that start there."""
    while source.startswith("<!--", index) and (comment := ANNOTATION.match(source, index)):
        index = comment.end()
    return source[:index] + line + source[index:]
