"""The creatures of the game state, with the hit points and money that it tracks, and their names in text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from rpd.features.narration_check.language import (
    MAX_PLACEHOLDERS,
    YOU,
    detect_language,
    load_languages,
    matches_filter,
    normalize_text,
)
from rpd.game.state.facts import Fact

HEALTH_BANDS = ("unhurt", "wounded", "bloodied", "near death")
"""The statuses of a living foe whose hit points a ruleset conceals."""
_NAME_SUFFIX = re.compile(r"\s*(?:#?\d+|\b[a-z]|[甲乙丙丁])$")
_MIN_NAME_PART_CHARS = 3


@dataclass(eq=False)
class Creature:
    name: str
    is_player: bool = False
    is_in_party: bool = False
    hit_points: Fact | None = None
    money: dict[str, Fact] = field(default_factory=dict)
    """By currency."""
    status: str = ""
    """Its status and conditions."""

    @property
    def is_tracked(self) -> bool:
        return self.hit_points is not None or self.has_health_band

    @property
    def has_health_band(self) -> bool:
        return self.status.strip().startswith(HEALTH_BANDS)

    @property
    def is_marked_dead(self) -> bool:
        return matches_filter("dead_status", self.status)


class CreatureIndex:
    def __init__(self, facts: Iterable[Fact], player_names: Iterable[str]) -> None:
        self._by_name = {normalize_text(name): Creature(name, is_player=True) for name in player_names}
        for fact in facts:
            if fact.whose or fact.what == "counter":
                _apply_fact(self._by_name.setdefault(normalize_text(fact.whose), Creature(fact.whose)), fact)
        self.creatures = list(self._by_name.values())
        self.party = [creature for creature in self.creatures if creature.is_player or creature.is_in_party]
        if not self.party:  # A solo campaign may track its only character without listing a party.
            self.party = [creature for creature in self.creatures if creature.money]
        # A counter with no owner belongs to the party.
        self.party += [creature for creature in self.creatures if not creature.name and creature not in self.party]
        self._by_alias = self._index_aliases()
        self._groups = [self.party]

    def find_creature(self, name: str) -> Creature | None:
        return self._by_name.get(normalize_text(name))

    def resolve_placeholder(self, placeholder: str | None) -> list[Creature]:
        """Return the creatures that `placeholder` may refer to."""
        return self._groups[ord(placeholder) - ord(YOU)] if placeholder else []

    def replace_names(self, text: str) -> str:
        """Replace each name in the normalized `text` with a placeholder."""
        for alias in [alias for alias in self._by_alias if alias in text]:
            if (group := self._by_alias[alias]) not in self._groups[1:] and len(self._groups) < MAX_PLACEHOLDERS:
                self._groups.append(group)
            if group in self._groups[1:]:
                placeholder = chr(ord(YOU) + self._groups.index(group, 1))
                boundary = "[a-z]" if alias.isascii() else "(?!)"
                text = re.sub(f"(?<!{boundary}){re.escape(alias)}(?!{boundary})", placeholder, text)
        return text

    def _index_aliases(self) -> dict[str, list[Creature]]:
        """Index by full name, by name without its number, and by first and last word. The longest come first."""
        by_alias = defaultdict[str, list[Creature]](list)
        for name, creature in self._by_name.items():
            base_name = _NAME_SUFFIX.sub("", name)
            words, stop_words = re.split("[ ·]", base_name), detect_language(name).stop_words
            parts = (word for word in (words[0], words[-1]) if len(word) >= _MIN_NAME_PART_CHARS or not word.isascii())
            for alias in {name, name.replace(" ", ""), base_name, *parts}.difference(stop_words, ("", "you", "你")):
                by_alias[alias].append(creature)
        return dict(sorted(by_alias.items(), key=lambda entry: (-len(entry[0]), entry[0])))


def find_currency(name: str) -> str | None:
    """Return the currency of a counter, item or unit called `name`."""
    name = normalize_text(name)
    return next(filter(None, (language.find_currency(name) for language in load_languages())), None)


def is_money(what: str, name: str) -> bool:
    return what in ("counter", "item") and matches_filter("money_name", name)


def _apply_fact(creature: Creature, fact: Fact) -> None:
    if fact.what == "party":
        creature.is_in_party = True
    elif fact.what == "status":
        creature.status = f"{fact.value} {creature.status}"
    elif fact.what == "conditions":
        creature.status = f"{creature.status} {fact.value}"
    elif fact.what == "counter" and matches_filter("hit_point_counter", fact.name):
        creature.hit_points = fact
    elif is_money(fact.what, fact.name):
        creature.money[find_currency(fact.name) or "any"] = fact
