"""Parses a client's messages into exchanges, and normalizes the changes that clients make to the text."""

import hashlib
import re
from collections.abc import Iterator, Reversible
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, groupby, islice, takewhile
from typing import Literal, NamedTuple

from rpd.loop.reasoning import remove_reasoning
from rpd.text import fold_text

MAX_RECENT_EXCHANGES = 20
"""The number of exchanges that are compared. Older exchanges are not parsed."""
# Zero-width characters that neither Python nor JavaScript trims as whitespace.
MARKER_PREFIX, MARKER_DIGITS = "\u2060", "\u2061\u2062\u2063\u2064"

_MARKER = re.compile(f"{MARKER_PREFIX}([{MARKER_DIGITS}]{{1,15}})")
_REASONING_DETAILS = re.compile(r"\A\s*<details type=.reasoning\b.*?</details>", re.DOTALL)
_SPEAKER_PREFIX = re.compile(r"\A[^\n:]{1,40}:\s")


class ClientMessage(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class ChatExchange:
    player: str
    """Empty for a greeting, and if the client has trimmed the player's message."""
    dm: str
    mark: int = 0

    @cached_property
    def player_fingerprint(self) -> str:
        return compute_fingerprint(self.player)

    @cached_property
    def dm_fingerprints(self) -> tuple[str, ...]:
        """The fingerprints of `dm` with and without the speaker prefix that some clients add."""
        return tuple(map(compute_fingerprint, dict.fromkeys((self.dm, _SPEAKER_PREFIX.sub("", self.dm)))))


@dataclass(frozen=True)
class Conversation:
    messages: Reversible[ClientMessage]
    """No message is blank. A turn in a known chat reads only the first and last few."""

    @cached_property
    def last_message(self) -> ClientMessage:
        return next(reversed(self.messages))

    @cached_property
    def system_prompt(self) -> str:
        return "\n\n".join(message.text for message in takewhile(_is_system, self.messages))

    @property
    def messages_after_system(self) -> list[ClientMessage]:
        return list(dropwhile(_is_system, self.messages))

    @cached_property
    def input(self) -> str:
        """The player's text since the last DM message."""
        return next((run.text for run in islice(self._iter_runs_reversed(), 1) if run.role == "user"), "")

    @cached_property
    def recent_exchanges(self) -> list[ChatExchange]:
        return list(islice(self._iter_exchanges_reversed(), MAX_RECENT_EXCHANGES))[::-1]

    def list_exchanges(self) -> list[ChatExchange]:
        return list(self._iter_exchanges_reversed())[::-1]

    def _iter_exchanges_reversed(self) -> Iterator[ChatExchange]:
        runs = islice(self._iter_runs_reversed(), bool(self.input), None)
        for reply in runs:
            markers = _MARKER.findall(reply.text)
            dm_text = _MARKER.sub("", remove_reasoning(_REASONING_DETAILS.sub("", reply.text))).strip()
            player_text = next(runs, ClientMessage("user", "")).text
            if not (player_text.startswith("/") and dm_text.startswith(format_command_echo(player_text))):
                yield ChatExchange(player_text, dm_text, _decode_marker(markers[-1]) if markers else 0)

    def _iter_runs_reversed(self) -> Iterator[ClientMessage]:
        """Merge consecutive messages of one role.

        Clients insert system messages anywhere, and a failed reply leaves two user messages in a row.
        """
        chat_messages = (message for message in reversed(self.messages) if not _is_system(message))
        for role, run in groupby(chat_messages, lambda message: message.role):
            yield ClientMessage(role, "\n\n".join(reversed([message.text.strip() for message in run])))


def format_command_echo(text: str) -> str:
    """The first line of the reply to the command `text`. It marks the exchange as no part of the story."""
    return f"> rpd {text.split(maxsplit=1)[0].lower()}"


def compute_fingerprint(text: str) -> str:
    return hashlib.sha256(normalize_text(text).encode()).hexdigest()[:32]


def normalize_text(text: str) -> str:
    return "".join(fold_text(_MARKER.sub("", text)).split())


def encode_zero_width_marker(marker: int) -> str:
    digits = ""
    while marker:
        marker, digit = divmod(marker, len(MARKER_DIGITS))
        digits = MARKER_DIGITS[digit] + digits
    return digits and MARKER_PREFIX + digits


def _decode_marker(digits: str) -> int:
    return int("".join(str(MARKER_DIGITS.index(digit)) for digit in digits), len(MARKER_DIGITS))


def _is_system(message: ClientMessage) -> bool:
    return message.role == "system"
