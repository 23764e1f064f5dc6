"""Parse JSON lorebooks.

SillyTavern, `character_book`, NovelAI, Agnai and Risu differ mostly in field names, so one parser reads all.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from rpd.errors import TooLarge
from rpd.formats.card_text import CardTextNormalizer, extract_hidden_keys
from rpd.formats.entry_warnings import disable_placeholder_entry, report_unsupported_settings
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic, is_pattern

MAX_ENTRIES = 200_000
MAX_ORDER = 10**9
LOGICS = (SecondaryKeyLogic.ANY, SecondaryKeyLogic.NOT_ALL, SecondaryKeyLogic.NONE, SecondaryKeyLogic.ALL)
"""Indexed by SillyTavern's `selectiveLogic` value."""
COMMENTS_TITLE = "Author's comments"

_TEXT_FIELDS = ("content", "text", "entry")
_KEY_FIELDS = ("keys", "key", "keywords")
# Agnai's `priority` allocates the token budget, like rpd's `order`. Its `weight` only positions the text.
_ORDER_FIELDS = ("order", "insertionorder", "insertorder", "budgetpriority", "priority", "weight")
_DECORATORS = re.compile(r"(?:@@.*(?:\n|$))+")
_PROBABILITY = re.compile(r"probability +([0-9]{1,9})")
_WILDCARDS = {"*": r"\w*", "?": r"\w"}
_REGEX_METACHARACTER = re.compile(r"[\\^$.|+*?()\[\]{}/]")


@dataclass(frozen=True, slots=True)
class ImportedLore:
    entries: tuple[LoreEntry, ...] = ()
    enabled: int = 0
    """The number of entries that the file enables, including placeholder entries that rpd disables."""
    name: str = ""
    description: str = ""
    has_comments: bool = False
    """Whether a disabled entry was appended to preserve the other entries' comment macros."""

    @property
    def total(self) -> int:
        return len(self.entries) - self.has_comments


def find_lorebook(document: Any) -> LenientJsonObject | None:
    """Return the lorebook in `document`, or None if it is not a lorebook."""
    if isinstance(document, list):
        first_entry = LenientJsonObject(*document[:1])
        return (
            LenientJsonObject({"entries": document})
            if first_entry.get_value(*_TEXT_FIELDS) and first_entry.get_value(*_KEY_FIELDS) is not None
            else None
        )
    book = LenientJsonObject(document)
    if book.get_text("type") == "risu":
        return LenientJsonObject({"entries": book.get_list("data")})
    # V3 wraps a standalone lorebook in `data`, as it does a card.
    candidates = (book, book.get_object("data"))
    return next(
        (candidate for candidate in candidates if isinstance(candidate.get_value("entries"), dict | list)), None
    )


def validate_entry_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise TooLarge("file_too_large", f"The lorebook has more than {MAX_ENTRIES:,} entries. Split it up.")


def read_lorebook(book: LenientJsonObject, normalizer: CardTextNormalizer) -> ImportedLore:
    rows = list_book_rows(book)
    validate_entry_count(len(rows))
    for name, code in (("scandepth", "scan_depth"), ("tokenbudget", "token_budget")):
        if book.get_number(name):
            normalizer.warnings.add_warning(code)
    recursive = _is_recursion_enabled(book, rows)
    categories = map(LenientJsonObject, book.get_list("categories"))
    disabled_categories = {
        category.get_text("id") for category in categories if not category.get_bool("enabled", True)
    } - {""}
    entries, enabled_count, comments = [], 0, []
    for number, row in enumerate(rows, 1):
        fields = _merge_entry_fields(row)
        comment_offset = len(normalizer.comments)
        entry = _read_entry(fields, number, normalizer, recursive)
        if entry_comments := normalizer.comments[comment_offset:]:
            comments.append(f"{entry.title}: {' '.join(entry_comments)}")
        if fields.get_text("category") in disabled_categories:
            entry = replace(entry, disabled=True)
        report_unsupported_settings(fields, entry, normalizer.warnings)
        enabled_count += not entry.disabled
        entries.append(
            _make_constant_if_keyless(disable_placeholder_entry(entry, normalizer.warnings), normalizer.warnings)
        )
    if comments:
        entries.append(LoreEntry(COMMENTS_TITLE, "\n\n".join(comments), disabled=True))
    name, description = normalizer.normalize_line(book.get_value("name")), normalizer(book.get_value("description"))
    return ImportedLore(tuple(entries), enabled_count, name, description, bool(comments))


def list_book_rows(book: LenientJsonObject) -> list[Any]:
    """Return the raw entries. Numeric keys are sorted in ascending order, as JavaScript iterates them."""
    rows = book.get_value("entries")
    if isinstance(rows, dict) and all(map(str.isdecimal, rows)):
        return [rows[uid] for uid in sorted(rows, key=lambda uid: (len(uid), uid))]
    return book.get_list("entries")


def _is_recursion_enabled(book: LenientJsonObject, rows: list[Any]) -> bool:
    """Read `recursive_scanning`. World info lacks it, so infer it from any `delayUntilRecursion` entry."""
    for container in (book, book.get_object("originaldata")):
        if container.get_value("recursivescanning") is not None:
            return container.get_bool("recursivescanning")
    return any(
        container.get("delayUntilRecursion") or container.get("delay_until_recursion")
        for row in rows
        if isinstance(row, dict)
        for container in (row, row.get("extensions"))
        if isinstance(container, dict)
    )


def _merge_entry_fields(row: Any) -> LenientJsonObject:
    if not isinstance(row, dict):
        return LenientJsonObject({"content": row})
    if isinstance(row.get("position"), str):  # The number in `extensions` is more precise than this string.
        row = {**row, "position": None}
    return LenientJsonObject(row.get("contextConfig"), row.get("extensions"), row)


def _read_entry(fields: LenientJsonObject, number: int, normalizer: CardTextNormalizer, recursive: bool) -> LoreEntry:
    keys = _read_keys(fields, _KEY_FIELDS, normalizer)
    title = normalizer.normalize_line(fields.get_value("comment", "name", "displayname", "title"))
    title = title or (normalizer.normalize_line(keys[0]) if keys else f"Entry {number}")
    secondary = _read_keys(fields, ("keysecondary", "secondarykeys", "secondkey"), normalizer)
    if secondary and not fields.get_bool("selective"):
        normalizer.warnings.add_warning("secondary_keys_off", title)
        secondary = ()
    if fields.get_value(*_KEY_FIELDS) is fields.get_value("keywords") and fields.get_value("entry"):
        keys = tuple(map(_convert_wildcards, keys))
    order = fields.get_number(*_ORDER_FIELDS, default=100)
    logic = fields.get_number("selectivelogic")
    entry = LoreEntry(
        title=title,
        text=normalizer(fields.get_value(*_TEXT_FIELDS)),
        keys=keys,
        secondary=secondary,
        logic=LOGICS[int(logic)] if 0 <= logic < len(LOGICS) else SecondaryKeyLogic.ANY,
        constant=fields.get_bool("constant") or fields.get_bool("forceactivation") or fields.get_bool("alwaysactive"),
        order=round(max(-MAX_ORDER, min(order, MAX_ORDER))),
        prob=_read_probability(fields),
        links=_read_keys(fields, ("rpdlinks",), normalizer),
        disabled=fields.get_bool("disable") or fields.get_bool("disabled") or not fields.get_bool("enabled", True),
        case_sensitive=fields.get_bool("casesensitive"),
        whole_words=fields.get_bool("matchwholewords", True),
        recursive=recursive and not fields.get_bool("preventrecursion"),
        no_recursion=fields.get_bool("excluderecursion"),
        only_recursion=fields.get_bool("delayuntilrecursion"),
    )
    if entry.recursive and (hidden := extract_hidden_keys(fields.get_text(*_TEXT_FIELDS))):
        # Hidden keys apply only to the recursive scan. Links activate the same entries without adding text.
        entry = replace(
            entry, links=entry.links + _read_keys(LenientJsonObject({"keys": hidden}), _KEY_FIELDS, normalizer)
        )
    return _apply_decorators(entry, normalizer) if entry.text.startswith("@@") else entry


def _read_keys(fields: LenientJsonObject, names: tuple[str, ...], normalizer: CardTextNormalizer) -> tuple[str, ...]:
    raw_keys = fields.get_value(*names)
    if not raw_keys:
        return ()
    is_comma_list = isinstance(raw_keys, str) and not is_pattern(raw_keys)
    keys = raw_keys.split(",") if is_comma_list else fields.get_list(*names)
    return tuple(dict.fromkeys(filter(None, map(normalizer, keys))))


def _convert_wildcards(key: str) -> str:
    """Convert an Agnai keyword to a pattern: `*` matches any number of word characters, and `?` matches one."""
    if _WILDCARDS.keys().isdisjoint(key) or is_pattern(key):
        return key
    body = _REGEX_METACHARACTER.sub(lambda match: _WILDCARDS.get(match[0], f"\\{match[0]}"), key)
    return rf"/\b{body}\b/i"


def _read_probability(fields: LenientJsonObject) -> int:
    if not fields.get_bool("useprobability", True):
        return 100
    # Round up, so that a probability below 1% does not become 0.
    return math.ceil(max(0, min(fields.get_number("probability", "activationpercent", default=100), 100)))


def _apply_decorators(entry: LoreEntry, normalizer: CardTextNormalizer) -> LoreEntry:
    """Apply `@@activate`, `@@dont_activate` and Risu's `@@probability`.

    A `@@@` line is a fallback, used only if the preceding decorator is unsupported.
    """
    lines = _DECORATORS.match(entry.text)
    assert lines
    applied: set[str] = set()
    is_supported = False
    for line in lines[0].splitlines():
        if is_supported and line.startswith("@@@"):
            continue
        name = line.lstrip("@").strip()
        probability = _PROBABILITY.fullmatch(name)
        is_supported = bool(probability) or name in ("activate", "dont_activate")
        if probability:
            entry = replace(entry, prob=min(int(probability[1]), 100))
        elif is_supported:
            applied.add(name)
        else:
            normalizer.warnings.add_warning("decorators", line)
    return replace(
        entry,
        text=entry.text[lines.end() :].strip(),
        constant=entry.constant or "activate" in applied,
        disabled=entry.disabled or applied == {"dont_activate"},
    )


def _make_constant_if_keyless(entry: LoreEntry, warnings: ImportWarnings) -> LoreEntry:
    if entry.keys or entry.constant:
        return entry
    if not entry.disabled:
        warnings.add_warning("keyless_constant", entry.title)
    return replace(entry, constant=True)
