"""Import warnings for lore entries: unsupported settings and placeholder text."""

import re
from dataclasses import replace

from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject
from rpd.game.lore.entry import LoreEntry, find_pattern_error

MAX_PLACEHOLDER_CHARS = 300
NOVELAI_SEARCH_RANGE = 1000
"""The default `searchRange` of a NovelAI entry."""

_UNSUPPORTED_FIELDS = {
    "timers": ("sticky", "cooldown", "delay"),
    "inclusion_groups": ("group",),
    "token_budget": ("ignorebudget",),
    "vector_entries": ("vectorized",),
    "automations": ("automationid",),
    "entry_filters": (
        "triggers",
        "matchpersonadescription",
        "matchcharacterdescription",
        "matchcharacterpersonality",
        "matchcharacterdepthprompt",
        "matchscenario",
        "matchcreatornotes",
        "nonstoryactivatable",
        "advancedconditions",
    ),
}
_WARNING_CODE_BY_FIELD = {name: code for code, names in _UNSUPPORTED_FIELDS.items() for name in names}
# Before and after the character definition, which is where rpd places lore.
_SUPPORTED_POSITIONS = (0, 1)

_PLACEHOLDER = r"todo|tbd|tba|wip|n/a|none|empty|placeholder|待[补補]充|待填[写寫]?|待定|[暂暫]?[无無]|空|占位符?"
_EMPTY_LINE = re.compile(
    r"[\W_]*"  # nothing, or a rule
    r"|#{1,6}(?: [^.。:：]{0,40}|[^\s.。:：]{1,12})[:：]?"  # a heading that is no sentence
    r"|[=\-—─━]{2}[^.。:：]{0,40}[=\-—─━]{2}|【[^】.。:：]{0,12}】"  # a banner
    r"|(?:</?[\w-]+/?>\s*)+"  # tags around nothing
    r"|[^.。:：]{1,24}[:：]"  # a label with no value
    rf"|[\W_]*(?:{_PLACEHOLDER})[\W_]*",
    re.IGNORECASE,
)


def disable_placeholder_entry(entry: LoreEntry, warnings: ImportWarnings) -> LoreEntry:
    """Disable `entry` if it has only headings and placeholder text, and links to no other entry."""
    if entry.disabled or entry.links or len(entry.text) > MAX_PLACEHOLDER_CHARS:
        return entry
    if not all(_EMPTY_LINE.fullmatch(line.strip()) for line in entry.text.split("\n")):
        return entry
    warnings.add_warning("empty_shells", entry.title)
    return replace(entry, disabled=True)


def report_unsupported_settings(fields: LenientJsonObject, entry: LoreEntry, warnings: ImportWarnings) -> None:
    codes = {
        _WARNING_CODE_BY_FIELD[name]
        for name, value in fields.values.items()
        if value and name in _WARNING_CODE_BY_FIELD and fields.get_bool(name)
    }
    if fields.get_number("position") not in _SUPPORTED_POSITIONS:
        codes.add("depth_positions")
    search_range = fields.get_number("searchrange", default=NOVELAI_SEARCH_RANGE)
    if "scandepth" in fields.values or search_range != NOVELAI_SEARCH_RANGE:
        codes.add("scan_depth")
    if entry.only_recursion and fields.get_number("delayuntilrecursion") > 1:
        codes.add("recursion_levels")
    if "characterfilter" in fields.values:
        character_filter = fields.get_object("characterfilter")
        if character_filter.get_value("names") or character_filter.get_value("tags"):
            codes.add("entry_filters")
    for code in codes:
        warnings.add_warning(code, entry.title)
    is_novelai = "forceactivation" in fields.values
    for key in entry.keys + entry.secondary:
        if find_pattern_error(key):
            warnings.add_warning("bad_patterns", key)
        elif is_novelai and "&" in key:
            warnings.add_warning("joined_keys", key)
