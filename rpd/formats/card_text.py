"""Normalize imported text and expand `{{char}}`. All imported text passes through this module."""

import re
from typing import Any

from rpd.errors import TooLarge
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import coerce_to_text

# Limits expansion, because each `{{char}}` is replaced by the name.
MAX_NAME_CHARS = 500

_MACRO = re.compile(r"\{\{([^{}]{1,500})\}\}|<(bot|char|user)>", re.IGNORECASE)
_MACRO_NAME = re.compile(r"[\w.-]{1,64}")
# Card V3's three kinds of comment. One may hold a macro.
_COMMENT = re.compile(
    r"\{\{\s*+(//|comment:|hidden_key:)((?:\{\{[^{}]*+\}\}|(?!\{\{|\}\}).)*+)\}\}", re.IGNORECASE | re.DOTALL
)
_SCRIPT = re.compile(r"<script\b|<%", re.IGNORECASE)


def extract_hidden_keys(text: str) -> str:
    """Return the contents of the `{{hidden_key:…}}` macros in `text`, joined by commas."""
    return ",".join(content for kind, content in _COMMENT.findall(text) if kind.lower() == "hidden_key:")


class CardTextNormalizer:
    """Normalizes the texts of one file, and records the macros that they use."""

    def __init__(self, warnings: ImportWarnings, character: str = "", *, extract_comments: bool = False) -> None:
        """If `extract_comments` is true, comment macros are moved from the texts to `comments`."""
        if len(character) > MAX_NAME_CHARS:
            raise TooLarge("name_too_long", f"A name has more than {MAX_NAME_CHARS} characters. Shorten it.")
        self.warnings = warnings
        self.comments: list[str] = []
        self._extract_comments = extract_comments
        self._character = character
        self._macros: dict[str, None] = {}

    @property
    def macros(self) -> tuple[str, ...]:
        """The names of user-definable macros, in lower case and in order of appearance."""
        return tuple(self._macros)

    def __call__(self, value: Any) -> str:
        text = self.sanitize_text(value).strip()
        if "{{" not in text and "<" not in text:
            return text
        if self._extract_comments:
            text = _COMMENT.sub(self._extract_comment, text)
        if script := _SCRIPT.search(text):
            self.warnings.add_warning("javascript", script[0])
        return _MACRO.sub(self._expand_macro, text).strip()

    def normalize_line(self, value: Any) -> str:
        return " ".join(self(value).split())

    def sanitize_text(self, value: Any) -> str:
        """Return `value` as text with LF line endings and no NUL or lone surrogates. Macros are not expanded."""
        text = coerce_to_text(value)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        sanitized = text.replace("\0", "")
        if not sanitized.isascii():
            sanitized = sanitized.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if sanitized != text:
            self.warnings.add_warning("characters_replaced")
        return sanitized

    def _extract_comment(self, comment: re.Match[str]) -> str:
        self.comments.append(comment[0])
        self.warnings.add_warning("comment_macros", comment[0])
        return ""

    def _expand_macro(self, macro: re.Match[str]) -> str:
        name = (macro[1] or macro[2]).strip().lower()
        if name == "original":
            return ""
        if name in ("char", "bot"):
            if self._character:
                return self._character
            self.warnings.add_warning("char_macro_unfilled")
            self._macros["char"] = None
            return "{{char}}"
        if _MACRO_NAME.fullmatch(name):
            self._macros[name] = None
        else:
            self.warnings.add_warning("macros_not_run", macro[0])
        return macro[0]
