"""Narrates the demo's fight from the rules engine's result lines in the request."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rpd.providers.demo.adventure import FightScript
from rpd.providers.demo.choice_matching import contains_word
from rpd.text import fold_text

DECIDED_LINE = "At most one side can still fight."
_EVENT_PATTERNS = frozendict(
    critical=r"(?P<actor>{name}) attacks (?P<target>{name}) with [^:]*: critical hit",
    hit=r"(?P<actor>{name}) attacks (?P<target>{name}) with [^:]*: hit",
    miss=r"(?P<actor>{name}) attacks (?P<target>{name}) with [^:]*: miss",
    cast=r"(?P<actor>{name}) casts ",
    resist=r"(?P<actor>{name}) rolls \w+ save.*, success",
    heal=r"(?P<actor>{name}) regains [1-9]",
    move=r"(?P<actor>{name}) moves ",
    down=r"(?P<actor>{name}) takes .*\(0/",
    death=r"(?P<actor>{name}) dies\.",
)


@dataclass(frozen=True)
class DemoFight:
    script: FightScript
    history: str
    """All result lines since the encounter started."""

    def list_living_foes(self) -> list[str]:
        return [name for name in self.script.foes if f"{name} dies." not in self.history]

    def narrate_results(self, results: str) -> str:
        """Return a sentence for each event in `results`. The same results give the same text."""
        offset = zlib.crc32(results.encode())
        sentences = [
            options[(offset + index) % len(options)].format(**names)
            for index, (options, names) in enumerate(self._iter_events(results))
        ]
        return self.script.separator.join(sentences) or self.script.uneventful

    def parse_actions(self, player_text: str) -> list[dict[str, Any]]:
        """Return a turn for typed text: an attack on the named or first foe, or only `end_turn`. May be empty."""
        text, foes = fold_text(player_text), self.list_living_foes()
        if _contains_any(text, self.script.attack_keywords):
            target = max(foes, key=lambda name: sum(contains_word(text, word) for word in name.split()))
            return [{"type": "attack", "target": target}, {"type": "end_turn"}]
        return [{"type": "end_turn"}] if _contains_any(text, self.script.end_turn_keywords) else []

    def _iter_events(self, results: str) -> Iterator[tuple[Sequence[str], dict[str, str]]]:
        """Yield the alternative sentences of each event, and their parameters."""
        name_pattern = "|".join(map(re.escape, (*self.script.party, *self.script.foes)))
        for line in results.splitlines():
            for event, pattern in _EVENT_PATTERNS.items():
                if match := re.match(pattern.format(name=name_pattern), line):
                    side = "party" if match["actor"] in self.script.party else "foes"
                    if options := self.script.sentences[side].get(event):
                        yield options, match.groupdict()


def _contains_any(text: str, words: Sequence[str]) -> bool:
    return any(contains_word(text, word) for word in words)
