"""The comment lines that give the world book's revision and its end. Only the file on disk has them."""

import re
from dataclasses import dataclass

from rpd.text import BOM

END_MARKER = "<!-- rpd: end -->"
"""The end marker without a revision, which a person or a program may write."""

_PREFIX = "<!-- rpd: "
_MARKER = re.compile(
    r"(?<!\\)<!-- *rpd: *(?:(?P<end>end)|(?P<end_of>end of )?revision (?P<revision>[0-9]{1,15}-[0-9a-f]{8}))"
    r" *(?:\(keep this line\) *)?-->(?P<newline>[ \t]*\r?\n)?"
)
# Other programs recognise YAML front matter only on the first line.
_PREAMBLE = re.compile(rf"{BOM}?(?:---\r?\n(?:(?!##).*\n)*?---\r?\n)?")


@dataclass(frozen=True)
class MarkedText:
    """A file's text without its markers, split at the end marker."""

    body: str
    tail: str = ""
    """The text after the end marker."""
    revision: str | None = None
    has_end_marker: bool = False

    @property
    def text(self) -> str:
        return self.body + self.tail


def add_markers(text: str, revision: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    preamble = _PREAMBLE.match(text)
    offset = preamble.end() if preamble else 0
    head = f"{text[:offset]}{_PREFIX}revision {revision} (keep this line) -->{newline}{text[offset:]}"
    separator = "" if head.endswith("\n") else newline
    return f"{head}{separator}{_PREFIX}end of revision {revision} (keep this line) -->{newline}"


def remove_markers(text: str) -> str:
    def replace_marker(marker: re.Match[str]) -> str:
        starts_line = marker.start() == 0 or text[marker.start() - 1] in ("\n", BOM)
        return "" if starts_line else marker["newline"] or ""

    return _MARKER.sub(replace_marker, text) if "rpd:" in text else text


def parse_markers(text: str) -> MarkedText:
    """The first revision and the first end marker in `text` count. A truncated marker is removed too."""
    if "\n" not in text:  # With CR line endings, the whole file would be one line without entries.
        text = text.replace("\r", "\n")
    markers = list(_MARKER.finditer(text))
    revision = next((marker["revision"] for marker in markers if marker["revision"]), None)
    for marker in markers:
        if marker["end"] or marker["end_of"]:
            body, tail = remove_markers(text[: marker.start()]), remove_markers(text[marker.start() :])
            return MarkedText(body, tail, revision, has_end_marker=True)
    text = remove_markers(text)
    last_line = text.rpartition("\n")[2].removeprefix(BOM)
    if _PREFIX.startswith(last_line) or (last_line.startswith(_PREFIX) and "-->" not in last_line):
        text = text.removesuffix(last_line)
    return MarkedText(text, revision=revision)
