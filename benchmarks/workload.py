"""Generate a seeded campaign: a world book, player messages, and the DM's tool calls and narration."""

import itertools
import random
from dataclasses import dataclass

from benchmarks.recall_story import LANGUAGES, generate_filler

TURNS_PER_SCENE = 8
VISITED_PLACE_COUNT = 30


@dataclass(frozen=True)
class LanguageTemplates:
    syllables: str
    separator: str
    travel_template: str
    greeting_template: str


LANGUAGE_TEMPLATES = {
    "English": LanguageTemplates(
        "bar cor dun el fen gal hol ith kel lor mar nor os pel ran sil tor ul ven wyn",
        " ",
        "We make for {}.",
        "I turn to {}.",
    ),
    "Chinese": LanguageTemplates(
        "岚 霄 朔 澜 嵩 鹤 渊 珩 霁 岑 沅 璟 翊 崧 洛 芷 珞 泠 晏 岫", "", "我们前往{}。", "我转向{}。"
    ),
}


@dataclass(frozen=True)
class WorkloadTurn:
    player_text: str
    place: str
    """The title of the world book entry that the player names, if any."""
    calls: list[tuple[str, dict]]
    """The DM's (tool, arguments) calls before it narrates, one for each step."""
    narration: str


class Workload:
    """A deterministic campaign for a `language`, `seed` and number of `entries`."""

    def __init__(self, language, seed, entries=200):
        self._rng, self._corpus, self._templates = (
            random.Random(seed),
            LANGUAGES[language],
            LANGUAGE_TEMPLATES[language],
        )
        names = ["".join(parts).capitalize() for parts in itertools.permutations(self._templates.syllables.split(), 4)]
        self._names = iter(self._rng.sample(names, len(names)))
        self.world = self._generate_prose(12)
        self.lore = {next(self._names): self._generate_prose(5) for _ in range(entries)}
        self.party = [next(self._names) for _ in range(2)]
        self._character_names = []

    @property
    def world_book(self):
        """The lore as Markdown. The first two entries are constant."""
        markers = itertools.chain(["<!-- constant -->\n"] * 2, itertools.repeat(""))
        return "\n".join(f"## {title}\n{next(markers)}{text}\n" for title, text in self.lore.items())

    def generate_turns(self, count):
        places = list(self.lore)[:VISITED_PLACE_COUNT]
        for index in range(count):
            is_new_scene = index % TURNS_PER_SCENE == 0
            place = self._rng.choice(places) if is_new_scene or self._rng.random() < 0.4 else ""
            sentences = generate_filler(self._rng, self._corpus, self._corpus.PLAYER, 2)
            if place:
                sentences.append(self._templates.travel_template.format(place))
            if self._character_names and self._rng.random() < 0.4:
                sentences.append(self._templates.greeting_template.format(self._rng.choice(self._character_names)))
            calls = self._build_scene_calls(place) if is_new_scene else self._build_action_calls()
            yield WorkloadTurn(
                self._templates.separator.join(sentences), place, calls, self._generate_prose(self._rng.randint(6, 14))
            )

    def _build_scene_calls(self, place):
        self._character_names.append(name := next(self._names))
        card = {"name": name, "appearance": self._generate_prose(2), "personality": self._generate_prose(2)}
        party = [{"character": member, "status": self._generate_prose(1)} for member in self.party]
        state = {
            "location": place,
            "scene": self._generate_prose(1),
            "present": self._character_names[-2:],
            "party": party,
        }
        return [("rp_character", {"action": "set", **card}), ("rp_state", {"action": "set", **state})]

    def _build_action_calls(self):
        calls, member = [], self._rng.choice(self.party)
        if self._rng.random() < 0.5:
            calls.append(("rp_random", {"dice": "d20+3", "target": 12, "reason": self._choose_word("act")}))
        if self._rng.random() < 0.4:
            counter = {"name": "HP", "character": member, "value": self._rng.randint(1, 20)}
            item = {"name": self._choose_word("thing"), "to": member}
            calls.append(("rp_state", {"action": "set", "counters": [counter], "items": [item]}))
        return calls

    def _choose_word(self, kind):
        return self._rng.choice(self._corpus.WORDS[kind].split("|"))

    def _generate_prose(self, sentence_count):
        return self._templates.separator.join(
            generate_filler(self._rng, self._corpus, self._corpus.NARRATION, sentence_count)
        )
