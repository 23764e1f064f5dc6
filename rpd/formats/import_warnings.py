"""Import warnings: everything that an import changed or does not support."""

from collections import Counter
from dataclasses import dataclass

from rpd.text import truncate_text

MAX_EXAMPLES = 3
MAX_EXAMPLE_TOKENS = 30

# The codes are stable, because pages use them as translation keys. Warnings are listed in this order.
WARNING_MESSAGES = {
    "png_cut_off": "The PNG is cut off at its end. The card was whole, but the picture may not be",
    "card_chunk_damaged": "The newer copy of the card in the PNG is damaged, so the older one was read",
    "advert_skipped": "Greetings that look like adverts are skipped, unless you pick one",
    "regex_scripts": "rpd does not run regex scripts",
    "javascript": "rpd does not run JavaScript or other scripts",
    "macros_not_run": "Macros that compute something stay as they are written",
    "comment_macros": "Comment macros leave the text, and are kept in the card's JSON or in a disabled entry",
    "char_macro_unfilled": "The file names no character, so {{char}} stays a macro for you to fill in",
    "linked_lorebook": "The card names a lorebook that it does not hold. Import that file as well",
    "assets_ignored": "Assets other than the main picture are left out, and links are not fetched",
    "extensions_ignored": "Settings for other programs are kept only in the card's JSON",
    "depth_prompt": "rpd has no depth positions, so the character's note joins its instructions",
    "keyless_constant": "Lore entries without keys are now constant",
    "empty_shells": "Lore entries that hold only a heading or a placeholder are disabled",
    "entry_problems": "Some settings in the world book could not be understood",
    "comments": "Comments that hold no settings are left out of these entries",
    "text_outside_entries": "Text that belongs to no entry or table does not become lore",
    "table_kept_as_lore": "Tables that cannot be rolled, or whose name is taken, stay lore only",
    "bad_patterns": "Keys that RE2 cannot run, such as those with lookaround, never match",
    "joined_keys": "Keys joined with & match only as they are written",
    "secondary_keys_off": "Secondary keys that the file has switched off are left out",
    "timers": "rpd has no sticky, cooldown or delay timers, so these entries fire without them",
    "inclusion_groups": "rpd has no inclusion groups, so every matching entry of a group fires",
    "depth_positions": "rpd has no depth positions, so these entries go with the rest of the lore",
    "decorators": "Decorators that rpd does not know are removed from the entries' text",
    "scan_depth": "rpd scans the same recent messages for all lore, whatever scan depth the file sets",
    "token_budget": "rpd's own lore budget applies, whatever budget the file sets",
    "recursion_levels": "rpd has no recursion levels, so these entries may fire on any recursive pass",
    "entry_filters": "rpd ignores character filters, triggers and extra scan sources on entries",
    "vector_entries": "Entries marked for vector search fire by their keys alone",
    "automations": "rpd does not run the automations that entries name",
    "hidden_messages": "Messages that were hidden from the model are left out",
    "empty_messages": "Messages without text are left out",
    "reasoning_removed": "The model's reasoning is left out of its messages",
    "other_swipes": "Swipes other than the chosen one are left out",
    "attachments": "Pictures and files attached to messages are left out",
    "authors_note": "The chat's author's note is left out. Add it to the DM notes if you want it",
    "characters_replaced": "NUL characters are removed, and halves of characters replaced with \ufffd",
    "already_there": "What the session already has is not added again",
    "character_extended": "A character of this name was there, so the card's text was added to theirs",
    "table_renamed": "Tables whose names were taken have a number added",
    "greeting_not_posted": "The story has begun, so no greeting was posted",
    "chat_beyond_window": "The model reads the end of this long chat, and finds earlier turns by recall",
    "file_not_kept": "Some of the card's files could not be put in the session's folder",
}


@dataclass(frozen=True, slots=True)
class ImportWarningInfo:
    """One warning. `count` and `examples` are the parameters of a page's translated message."""

    code: str
    count: int
    examples: tuple[str, ...]
    """Up to `MAX_EXAMPLES` affected titles, keys or names."""
    message: str


class ImportWarnings:
    """Aggregates occurrences into one warning for each code."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add_warning(self, code: str, example: str = "", count: int = 1) -> None:
        self._counts[code] += count
        examples = self._examples.setdefault(code, [])
        if len(examples) < MAX_EXAMPLES:
            # Examples come straight from the file, and may hold lone surrogates or NULs.
            excerpt = " ".join(truncate_text(example, MAX_EXAMPLE_TOKENS).replace("\0", "").split())
            excerpt = excerpt.encode(errors="replace").decode()
            if excerpt and excerpt not in examples:
                examples.append(excerpt)

    def build_report(self) -> tuple[ImportWarningInfo, ...]:
        return tuple(self._build_warning(code) for code in sorted(self._counts, key=list(WARNING_MESSAGES).index))

    def _build_warning(self, code: str) -> ImportWarningInfo:
        count, examples = self._counts[code], tuple(self._examples[code])
        quoted = ", ".join(f"“{example}”" for example in examples)
        details = ": ".join(filter(None, [f"{count:,} in all" if count > 1 else "", quoted]))
        return ImportWarningInfo(code, count, examples, WARNING_MESSAGES[code] + (f" ({details})." if details else "."))
