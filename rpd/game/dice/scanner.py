"""A scanner for dice notation that ignores case and character width."""

import re
from string import ascii_lowercase, ascii_uppercase

from rpd.errors import Invalid

# These mappings preserve length, so offsets also apply to the raw text. NFKC would convert 2d6² to 2d62.
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
SYMBOLS = str.maketrans("×✕÷−–—【】", "**/---[]")
LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)

EXAMPLES = "Write dice like d20+5, 2d20kh1, 3d6!, 6d10>=8 or 2d6[fire]."


class DiceScanner:
    def __init__(self, raw_text: str) -> None:
        self.raw_text = raw_text
        self.text = raw_text.translate(FULL_WIDTH).translate(SYMBOLS).translate(LOWER_CASE)
        self.position = 0

    def consume_pattern(self, pattern: str) -> re.Match[str] | None:
        """Consume optional whitespace and `pattern`. Return None, without advancing, if it does not match."""
        match = re.compile(rf"\s*(?:{pattern})").match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def expect_pattern(self, pattern: str, expected: str) -> re.Match[str]:
        if match := self.consume_pattern(pattern):
            return match
        remainder = self.raw_text[self.position :].strip()
        actual = repr(remainder) if remainder else "the end"
        raise self.build_error(f"expected {expected}, but found {actual}. {EXAMPLES}")

    def get_text_since(self, start: int) -> str:
        return "".join(self.text[start : self.position].split())

    def build_error(self, cause: str) -> Invalid:
        return Invalid("invalid_dice", f"Cannot roll {self.raw_text!r}: {cause}")
