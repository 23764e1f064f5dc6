"""Parses the markers, such as "(hidden)", with which a name or text sets its own visibility."""

import re

_BRACKETED_TEXT = re.compile(r" ?([(（\[［【])([^()（）\[\]［］【】]*)([)）\]］】])")
_SEPARATORS = " ,;:，；：、-–—"
# The word must start a list entry, so that "(no longer hidden)" is not a marker.
_HIDDEN_WORD = re.compile(r"(?:\A|[,;，；、])\s*(?:hidden\b|已?[隐隱]藏[中的]?)", re.IGNORECASE)
_PUBLIC_WORDS = ("public", "公开", "公開")


def parse_visibility_marker(
    text: str, default: bool | None = None, *, is_character: bool = False
) -> tuple[str, bool | None]:
    """Parse "a spy (hidden)" as ("a spy", True). Without a marker, return `text` and `default`.

    A hidden marker counts at any position and may share its brackets with other text. With `is_character`, that
    text is removed too, so that the result identifies the character. A public marker must be an exact suffix.
    """
    hidden = default

    def remove_marker(match: re.Match[str]) -> str:
        nonlocal hidden
        opening, content, closing = match.groups()
        details, marker_count = _HIDDEN_WORD.subn("", content)
        if marker_count:
            hidden, details = True, details.strip(_SEPARATORS)
            prefix = text[match.start() : match.start(1)]
            return f"{prefix}{opening}{details}{closing}" if details and not is_character else ""
        if match.end() == len(text) and content.strip().lower() in _PUBLIC_WORDS:
            hidden = False
            return ""
        return match[0]

    unmarked = _BRACKETED_TEXT.sub(remove_marker, text)
    return (text if unmarked == text else unmarked.strip()), hidden
