"""Matches a player's message to one of the offered choices."""

import re
from collections.abc import Sequence

from rpd.providers.demo.adventure import LANGUAGES, load_adventure
from rpd.text import fold_text

CHOICE_NUMBER_PATTERN = re.compile(r"\W*(?:option |choice |number |我?选择?\s*)?第?\s*([1-9一二三四])\s*[个项]?\W*")
CHINESE_DIGITS = str.maketrans("一二三四", "1234")


def match_choice(message: str, beat_ids: Sequence[str]) -> str | None:
    """Return the id in `beat_ids` that `message` uniquely matches by number, label or keyword, in any language."""
    folded_message = fold_text(message).strip().replace("’", "'")
    if match := CHOICE_NUMBER_PATTERN.fullmatch(folded_message):
        choice_number = int(match[1].translate(CHINESE_DIGITS))
        return beat_ids[choice_number - 1] if choice_number <= len(beat_ids) else None
    adventures = [load_adventure(language) for language in LANGUAGES]
    if any(contains_word(folded_message, word) for adventure in adventures for word in adventure.negations):
        return None
    scores = {
        beat_id: sum(
            contains_word(folded_message, word)
            for adventure in adventures
            for word in (adventure.beats[beat_id].label, *adventure.beats[beat_id].keywords)
        )
        for beat_id in beat_ids
    }
    best_ids = [beat_id for beat_id in beat_ids if 0 < scores[beat_id] == max(scores.values())]
    return best_ids[0] if len(best_ids) == 1 else None


def contains_word(text: str, word: str) -> bool:
    if word.isascii():
        return re.search(rf"\b{re.escape(fold_text(word))}(?:s|ing)?\b", text, re.ASCII) is not None
    return fold_text(word) in text
