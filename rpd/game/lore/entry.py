"""One entry of the world book, and its `/pattern/flags` keys."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import re2

PATTERN_KEY = r"/(?:\\.|[^\\/\n])+/[dgimsuvy]*"
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|.)", re.DOTALL)


class SecondaryKeyLogic(StrEnum):
    """How many of the secondary keys must also match."""

    ANY = "any"
    NOT_ALL = "not all"
    NONE = "none"
    ALL = "all"


@dataclass(frozen=True, slots=True)
class LoreEntry:
    """Values are normalised when stored: the title becomes one line, and surrounding whitespace and empty keys are
    removed.
    """

    title: str
    text: str = ""
    keys: tuple[str, ...] = ()
    """Words, phrases or `/pattern/flags`. Without any, the title is the key."""
    secondary: tuple[str, ...] = ()
    logic: SecondaryKeyLogic = SecondaryKeyLogic.ANY
    constant: bool = False
    order: int = 100
    """Entries with a higher value are allocated the token budget first."""
    prob: int = 100
    """The probability of activation per turn, as a percentage from 0 to 100."""
    links: tuple[str, ...] = ()
    """Titles or keys of the entries that are activated with this one."""
    disabled: bool = False
    case_sensitive: bool = False
    whole_words: bool = True
    recursive: bool = False
    """Its text may trigger other entries."""
    no_recursion: bool = False
    """Other entries' text cannot trigger it."""
    only_recursion: bool = False
    """Only other entries' text can trigger it."""


def normalize_title(title: str) -> str:
    return " ".join(replace_surrogates(title).split())


def normalize_entry_text(text: str) -> str:
    return replace_surrogates(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def normalize_keys(keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, [replace_surrogates(key).strip() for key in keys]))


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates with "?". JSON allows them, but UTF-8 files and the matchers do not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_pattern(key: str) -> bool:
    return key.startswith("/") and re.fullmatch(PATTERN_KEY, key) is not None


def find_pattern_error(key: str) -> str | None:
    """Return the compilation error of the pattern `key`, or None if it compiles or is a literal key."""
    if not is_pattern(key):
        return None
    try:
        compile_pattern(key)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        return f"The pattern {key} never matches ({reason}). RE2 has no lookaround or backreferences."
    return None


@lru_cache(maxsize=1024)
def compile_pattern(key: str) -> Any:
    """Compile `key`, in JavaScript's `/pattern/flags` notation, to an RE2 expression over UTF-8 bytes."""
    body, _, flags = key[1:].rpartition("/")
    modes = "".join(flag for flag in "ims" if flag in flags)
    source = (f"(?{modes})" if modes else "") + _ESCAPE.sub(_convert_escape, body)
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return re2.compile(source.encode(errors="replace"), options)


def _convert_escape(escape: re.Match[str]) -> str:
    code_point = escape[1] or escape[2]
    return rf"\x{{{code_point}}}" if code_point else escape[0]
