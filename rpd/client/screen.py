"""Terminal output. Text is printed literally: escape sequences and Rich markup are not interpreted."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rpd.text import CJK

MAX_LINE_WIDTH = 88
CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
CLOSING_PUNCTUATION = "，。、；：？！…”’）》」』"
# A line may break before any of these: a space, a CJK character with its closing marks, or a word.
UNBREAKABLE_TOKEN_PATTERN = re.compile(rf"\s|“?[{CJK}][{CLOSING_PUNCTUATION}]*|[^\s{CJK}]+?(?=“?[{CJK}]|\s|\Z)")


def escape_control_characters(text: str) -> str:
    """Replace the control characters in `text` with JSON-style Unicode escapes."""
    return CONTROL_CHARACTER_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class TerminalWriter:
    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console()
        self._buffered_word = ""
        self._column = 0
        self._is_after_blank_line = True

    def stream_text(self, text: str, style: str = "") -> None:
        """Append `text` to the current paragraph.

        On a TTY the last word is buffered, as it may not fit once complete.
        """
        text = self._buffered_word + escape_control_characters(text.replace("\r", ""))
        if not self._console.is_terminal:
            self._write_text(text, style)
            return
        words = UNBREAKABLE_TOKEN_PATTERN.findall(text)
        is_last_word_partial = words and not words[-1].isspace() and len(words[-1]) < MAX_LINE_WIDTH
        self._buffered_word = words.pop() if is_last_word_partial else ""
        self._write_text(self._wrap_words(words), style)

    def end_line(self) -> None:
        self._write_text(self._wrap_words([self._buffered_word]))
        self._buffered_word = ""
        if self._column:
            self._write_text("\n")

    def print_line(self, text: str, style: str = "") -> None:
        self.end_line()
        self.stream_text(text + "\n", style)

    def print_unwrapped(self, text: str) -> None:
        """Print `text` without word wrapping."""
        self.end_line()
        self._write_text(escape_control_characters(text) + "\n")

    def print_blank_line(self) -> None:
        """Print a blank line. Consecutive calls print only one."""
        self.end_line()
        if not self._is_after_blank_line:
            self._write_text("\n")
            self._is_after_blank_line = True

    def record_input_line(self) -> None:
        """Record that the input prompt has written a line to the terminal."""
        self._is_after_blank_line = False

    def print_table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(box=None, pad_edge=False)
        for heading in headings:
            table.add_column(heading, overflow="fold", no_wrap=heading != headings[-1])
        for row in rows:
            table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
        self._console.print(table)

    def _wrap_words(self, words: Iterable[str]) -> str:
        width, column, chunks = min(self._console.width - 1, MAX_LINE_WIDTH), self._column, []
        for word in words:
            if column and word.strip() and column + cell_len(word) > width:
                chunks.append("\n")
                column = 0
            chunks.append(word)
            column = 0 if word == "\n" else column + cell_len(word)
        return "".join(chunks)

    def _write_text(self, text: str, style: str = "") -> None:
        if text:
            self._console.print(Text(text, style), end="", soft_wrap=True)
            _, newline, last_line = text.rpartition("\n")
            self._column = (0 if newline else self._column) + cell_len(last_line)
            self._is_after_blank_line = False
