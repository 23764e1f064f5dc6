"""Token estimation, normalisation and truncation of space-delimited and CJK text."""

import re
import unicodedata

BOM = "\ufeff"

# A character-class body for the scripts that are written without spaces between words, and for
# Hangul, whose particles attach to the word.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"

# One entry of a list. A separator inside brackets, as in "rope (hemp, 50 ft)", does not separate.
LIST_ENTRY = re.compile(r"((?:[(（][^()（）]*[)）]|\d,\d{3}|[^,;，；、\n])+)")


def estimate_tokens(text: str) -> int:
    """Estimate the token count of `text`, at about four ASCII characters or one CJK character per token."""
    if text.isascii():
        return (len(text) + 3) // 4
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return (2 * len(text) + 3 * extra_bytes + 7) // 8


def fold_text(text: str) -> str:
    """Return `text` NFKC-normalised and case-folded, for comparison that ignores case and character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def truncate_text(text: str, max_tokens: int, marker: str = "…") -> str:
    """Truncate `text` to about `max_tokens`, and append `marker` if anything was removed."""
    token_count = estimate_tokens(text)
    if token_count <= max_tokens:
        return text
    return text[: len(text) * max_tokens // token_count].rstrip() + marker
