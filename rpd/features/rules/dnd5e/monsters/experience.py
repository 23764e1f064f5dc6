"""Experience awards and encounter difficulty."""

from bisect import bisect_right
from typing import Any

from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.sheet import EXPERIENCE, is_monster_sheet, parse_character_sheet
lazy from rpd.features.rules.dnd5e.monsters.stat_block import load_stat_block

_INTEGER_CHALLENGE_EXPERIENCE = (
    *(200, 450, 700, 1100, 1800, 2300, 2900, 3900, 5000, 5900, 7200, 8400, 10_000, 11_500, 13_000),
    *(15_000, 18_000, 20_000, 22_000, 25_000, 33_000, 41_000, 50_000, 62_000, 75_000),
    *(90_000, 105_000, 120_000, 135_000, 155_000),
)
EXPERIENCE_BY_CHALLENGE: dict[float, int] = {0: 10, 0.125: 25, 0.25: 50, 0.5: 100}
EXPERIENCE_BY_CHALLENGE.update(enumerate(_INTEGER_CHALLENGE_EXPERIENCE, start=1))

_THRESHOLDS = {
    "easy": "25 50 75 125 250 300 350 450 550 600 800 1000 1100 1250 1400 1600 2000 2100 2400 2800",
    "medium": "50 100 150 250 500 600 750 900 1100 1200 1600 2000 2200 2500 2800 3200 3900 4200 4900 5700",
    "hard": "75 150 225 375 750 900 1100 1400 1600 1900 2400 3000 3400 3800 4300 4800 5900 6300 7300 8500",
    "deadly": "100 200 400 500 1100 1400 1700 2100 2400 2800 3600 4500 5100 5700 6400 7200 8800 9500 10900 12700",
}
"""The experience threshold of one character at the levels 1 to 20."""
_MULTIPLIERS = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5)
_FOE_COUNT_STEPS = (1, 2, 3, 7, 11, 15)


def rate_encounter(state: GameState) -> dict[str, Any] | None:
    """Compare the experience of the foes, scaled by their number, with the thresholds of the party."""
    levels = [parse_character_sheet(character.sheet).level for character in _list_characters(state)]
    values = [load_stat_block(foe.sheet).xp for foe in _list_monster_foes(state)]
    if not levels or not values:
        return None
    party_size_step = (len(levels) < 3) - (len(levels) > 5)
    adjusted = int(sum(values) * _MULTIPLIERS[bisect_right(_FOE_COUNT_STEPS, len(values)) + party_size_step])
    thresholds = {name: sum(int(row.split()[level - 1]) for level in levels) for name, row in _THRESHOLDS.items()}
    rating = ["trivial", *(name for name, threshold in thresholds.items() if adjusted >= threshold)][-1]
    return {"rating": rating, "xp": sum(values), "adjusted_xp": adjusted, "thresholds": thresholds}


def award_experience(state: GameState) -> None:
    """Divide the experience of the foes that died, fell or fled among the living characters."""
    defeated = [foe for foe in _list_monster_foes(state) if not foe.is_active or foe.hit_points == 0]
    characters = _list_characters(state)
    share = sum(load_stat_block(foe.sheet).xp for foe in defeated) // max(1, len(characters))
    for character in characters:
        if share and parse_character_sheet(character.sheet).leveling == "xp":
            character.counters[EXPERIENCE] = character.counters.get(EXPERIENCE, 0) + share
            state.report_line(f"{character.name} gains {share} XP.")
            state.report_fact("experience", target=character.name, amount=share)


def _list_characters(state: GameState) -> list[Creature]:
    return [member for member in state.list_party() if member.status != "dead" and not is_monster_sheet(member.sheet)]


def _list_monster_foes(state: GameState) -> list[Creature]:
    return [other for other in state.creatures.values() if other.side != PARTY and is_monster_sheet(other.sheet)]
