"""Generate a long story with target facts inserted among filler and distractors."""

import random
import re
from dataclasses import dataclass

from benchmarks import recall_chinese, recall_english

LANGUAGES = {"English": recall_english, "Chinese": recall_chinese}
SPLITS = ("tuning", "held-out")
TURN_COUNT = 1000
# Facts occur before this turn, so they are outside every context window that the benchmark uses.
LAST_FACT_TURN = 850


@dataclass(frozen=True)
class TargetFact:
    text: str
    answer: str
    question: str
    distractor: str


def parse_facts(language):
    parsed_facts = []
    for line in _split_lines(language.FACTS):
        text, question, distractor = line.split(" | ")
        answer = re.search(r"\[(.+)\]", text)[1]
        parsed_facts.append(TargetFact(text.replace(f"[{answer}]", answer), answer, question, distractor))
    return parsed_facts


def list_neutral_inputs(language):
    return _split_lines(language.NEUTRAL_INPUTS)


def select_split(items, name):
    return items[SPLITS.index(name) :: 2]


def generate_story(language, seed):
    """Return the message texts, alternating between the player and the DM."""
    rng = random.Random(seed)
    messages = []
    for _ in range(TURN_COUNT):
        messages.append(generate_filler(rng, language, language.PLAYER, rng.randint(1, 2)))
        messages.append(generate_filler(rng, language, language.NARRATION, rng.randint(4, 9)))
    for fact in parse_facts(language):
        by_player = fact.text.startswith(("I ", "我"))
        target_message = messages[2 * rng.randrange(LAST_FACT_TURN) + (not by_player)]
        target_message.insert(rng.randint(0, len(target_message)), fact.text)
        for _ in range(2):
            other = messages[2 * rng.randrange(TURN_COUNT) + 1]
            other.insert(rng.randint(0, len(other)), fact.distractor)
    separator = " " if language is recall_english else ""
    texts = [separator.join(sentences) for sentences in messages]
    full_text = "\n".join(texts)
    assert all(full_text.count(fact.answer) == 1 for fact in parse_facts(language)), "an answer must occur only once"
    return texts


def generate_filler(rng, language, templates, count):
    def fill_slot(slot):
        choice = rng.choice(language.WORDS[slot[1].lower()].split("|"))
        return choice[0].upper() + choice[1:] if slot[1].istitle() else choice

    return [re.sub(r"\{(\w+)\}", fill_slot, rng.choice(_split_lines(templates))) for _ in range(count)]


def _split_lines(text):
    return text.strip().splitlines()
