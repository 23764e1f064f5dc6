"""`rp:characters`: inject the full cards of the characters who are in the scene or recently mentioned."""

from collections.abc import Iterator

from rpd.game.characters import Character, Roster
from rpd.inject import lore
from rpd.inject.builder import BlockSource, InjectionBuilder
from rpd.inject.context import get_game_state, get_roster, get_world_book, list_recent_messages
from rpd.inject.system_section import get_system_section_info
from rpd.loop.hooks import Offer, Step, StepHook
from rpd.loop.reasons import CodedReason, Reason

BUDGET_FRACTION = 0.2


async def _build_offer(step: Step) -> Offer:
    roster = get_roster(step)
    fraction = (
        BUDGET_FRACTION if (await get_world_book(step)).index.sections else BUDGET_FRACTION + lore.BUDGET_FRACTION
    )
    budget = (await get_system_section_info(step)).compute_budget(step, fraction)
    builder = InjectionBuilder(step, "card", "rp_character get", budget)
    onstage = _build_sources(_iter_onstage_characters(step, roster))
    mentioned = _build_sources(_iter_mentioned_characters(step, roster))
    builder.add_truncated(onstage.values())
    builder.add_truncated(source for id, source in mentioned.items() if id not in onstage)
    builder.correct_stale_blocks(roster, lambda id: _find_source(roster, id))
    return builder.build_offer()


def _iter_onstage_characters(step: Step, roster: Roster) -> Iterator[tuple[Character, Reason]]:
    """Yield (character, reason) pairs in descending priority."""
    for character, name in roster.find_mentions(step.input):
        yield character, CodedReason("named", {"name": name})
    for character in roster.always_included:
        yield character, "a player's character" if character.player else "marked always"
    for fact in get_game_state(step).list_facts("present"):
        if fact.character_id in roster.by_id:
            yield roster.by_id[fact.character_id], "present in the scene"


def _iter_mentioned_characters(step: Step, roster: Roster) -> Iterator[tuple[Character, Reason]]:
    for message in list_recent_messages(step):
        for character, name in roster.find_mentions(message):
            yield character, CodedReason("named_recently", {"name": name})


def _build_sources(candidates: Iterator[tuple[Character, Reason]]) -> dict[str, BlockSource]:
    """Return one source for each character with a card, using its first reason in `candidates`."""
    sources: dict[str, BlockSource] = {}
    for character, reason in candidates:
        if character.card:
            sources.setdefault(character.id, _build_source(character, reason))
    return sources


def _find_source(roster: Roster, id: str) -> BlockSource | None:
    character = roster.by_id.get(id)
    return _build_source(character) if character and character.card else None


def _build_source(character: Character, reason: Reason = "") -> BlockSource:
    return BlockSource(character.id, f"Character: {character.name}", character.card, reason)


CHARACTERS_HOOK = StepHook("rp:characters", _build_offer)
