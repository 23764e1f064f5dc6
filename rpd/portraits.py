"""Selects each character's portrait, and validates the name to which one is assigned."""

from collections.abc import Iterable
from difflib import get_close_matches

from rpd.errors import NotFound
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.images import CHOSEN, IMAGES, PORTRAITS, format_portrait_key
from rpd.game.names import normalize_name
from rpd.game.state.facts import STATE
from rpd.loop.log import SessionLog
from rpd.loop.records import Records
from rpd.store import assets
from rpd.store.assets import Asset

MIN_NAME_SIMILARITY = 0.8


async def select_portraits(log: SessionLog, records: Records) -> dict[str, str]:
    """Map character ids to asset ids. The result omits a card's image unless it was chosen.

    The candidates are the listed assets that are pinned, or that are portraits of one character on this branch.
    """
    pins = records[PORTRAITS]
    if not (pins or records[IMAGES]):
        return {}
    listed = await log.database.run_read(assets.list_portrait_assets, log.id, [*pins.values()])
    assets_by_id = {asset.id: asset for asset in listed}
    candidates = [(key.partition(" ")[0], assets_by_id[id]) for key, id in pins.items() if id in assets_by_id]
    candidates += [
        (subject_id, asset)
        for asset in listed
        if asset.id in records[IMAGES] and asset.source != "card" and (subject_id := find_subject_id(asset))
    ]

    def rank_candidate(candidate: tuple[str, Asset]) -> tuple[bool, bool, bool, float]:
        character_id, asset = candidate
        is_chosen, is_pinned = (
            pins.get(format_portrait_key(character_id, source)) == asset.id for source in (CHOSEN, asset.source)
        )
        return is_chosen, asset.source == "uploaded", is_pinned, asset.at

    return {character_id: asset.id for character_id, asset in sorted(candidates, key=rank_candidate)}


def find_subject_id(asset: Asset) -> str | None:
    """Return the character's id if `asset` is a portrait of exactly one character."""
    return next(iter(asset.characters)) if asset.kind == "portrait" and len(asset.characters) == 1 else None


def validate_subject_names(records: Records, names: Iterable[str], *, allow_new: bool) -> None:
    """Require each of `names` to have a card or a fact, if any character has one.

    `allow_new` also accepts a name that resembles no other.
    """
    roster = Roster.from_records(records[CHARACTERS])
    known_names = {
        normalize_name(fact["whose"]): fact["whose"] for fact in records[STATE].values() if fact.get("whose")
    }
    known_names |= {normalize_name(name): card.name for card in roster.by_id.values() for name in card.names}
    for name in names:
        if normalize_name(name) in known_names:
            continue
        known_words = {word: full_name for key, full_name in known_names.items() for word in (key, *key.split())}
        matches = get_close_matches(normalize_name(name), known_words, 1, MIN_NAME_SIMILARITY)
        if matches or (known_names and not allow_new):
            advice = f'Use "{known_words[matches[0]]}", or create' if matches else "Check the name, or create"
            raise NotFound("character_not_found", f'No character is called "{name}". {advice} the character first.')
