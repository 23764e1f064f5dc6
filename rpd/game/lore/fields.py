"""A world book record as named fields, so that two versions of an entry merge field by field."""

from collections.abc import Mapping
from typing import Any

from rpd.game.lore.editing import edit_source
from rpd.game.lore.section import PREAMBLE_ID, LoreRecord, get_section, normalize_source
from rpd.game.lore.settings import SETTING_DEFAULTS
from rpd.game.lore.text_merge import merge_text
from rpd.text import BOM

ENTRY_DEFAULTS: frozendict[str, Any] = frozendict(title="", text="", **SETTING_DEFAULTS)


def parse_fields(source: str) -> dict[str, Any]:
    """Return the fields of the entry in `source` that differ from their defaults."""
    entry = get_section(source).entry
    return {name: value for name, default in ENTRY_DEFAULTS.items() if (value := getattr(entry, name)) != default}


def split_record(key: str, record: LoreRecord) -> dict[str, Any]:
    if key == PREAMBLE_ID:
        return {"preamble": normalize_source(record["source"].removeprefix(BOM))}
    return parse_fields(record["source"]) | {"place": record["place"]}


def join_fields(template: LoreRecord, fields: Mapping[str, Any]) -> LoreRecord:
    """Build a record from `fields`, with the comments and line endings of `template`."""
    if "preamble" in fields:
        is_unchanged = split_record(PREAMBLE_ID, template) == fields
        return template if is_unchanged else LoreRecord(source=fields["preamble"] + "\n", place=0)
    values = {name: fields.get(name, default) for name, default in ENTRY_DEFAULTS.items()}
    return LoreRecord(source=edit_source(template["source"], values), place=fields["place"])


def get_title_key(key: str, record: LoreRecord) -> str | None:
    return None if key == PREAMBLE_ID else get_section(record["source"]).folded_title


def merge_sources(base: str, ours: str, theirs: str) -> str:
    """Return `theirs` with each field, and each line of the text, that only `ours` changed from `base`.

    An empty `ours` is a removed entry. It stays removed, and the result is empty, unless `theirs` wrote text.
    """
    base_entry, their_entry = (get_section(source).entry for source in (base, theirs))
    our_fields = ENTRY_DEFAULTS | (parse_fields(ours) if ours else {"title": base_entry.title})
    values = {
        name: value
        for name, value in our_fields.items()
        if getattr(their_entry, name) == getattr(base_entry, name) != value
    }
    text = merge_text(base_entry.text, our_fields["text"], their_entry.text)
    if not (ours or text):
        return ""
    if text != their_entry.text:
        values["text"] = text
    return edit_source(theirs, values) if values else theirs
