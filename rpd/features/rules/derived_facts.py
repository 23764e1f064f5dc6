"""Projects creatures into the game state, where `rp_state` and the state panel read them. Every fact is public."""

from collections.abc import Iterator
from functools import partial

from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.resolver import Resolution
from rpd.features.rules.core.state import GameState
from rpd.features.rules.core.storage import ENCOUNTERS
from rpd.features.rules.values import describe_public_status
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.state.facts import DERIVED_STATE, Fact
from rpd.loop.records import Change, Records


def build_derived_changes(records: Records, resolution: Resolution) -> list[Change]:
    """Return the changes to the facts of the creatures that `resolution` changed, and to the turn order."""
    state, roster = resolution.state, Roster.from_records(records[CHARACTERS])
    changed_names = {key for collection, key, _ in resolution.changes if collection != ENCOUNTERS}
    facts = [
        Fact("initiative", position, whose=name, character_id=roster.resolve_name(name)[0])
        for position, name in enumerate(state.encounter.order if state.encounter else (), 1)
    ]
    for creature in state.creatures.values():
        if creature.name in changed_names:
            facts += _iter_facts(state, creature, roster.resolve_name(creature.name)[0])
    current = {fact.key: fact.to_record() for fact in facts}
    stale_keys = [
        key
        for key, record in records[DERIVED_STATE].items()
        if key not in current and (record["what"] == "initiative" or record["whose"] in changed_names)
    ]
    changes = [Change(DERIVED_STATE, key, record) for key, record in (dict.fromkeys(stale_keys) | current).items()]
    return [change for change in changes if records[DERIVED_STATE].get(change.key) != change.value]


def _iter_facts(state: GameState, creature: Creature, character_id: str) -> Iterator[Fact]:
    build_fact = partial(Fact, whose=creature.name, character_id=character_id)
    if creature.side == PARTY:
        sheet = state.ruleset.describe_sheet(state, creature)
        yield build_fact("party")
        yield build_fact("counter", creature.hit_points, "HP", max=sheet["hit_points"]["max"])
        if creature.is_player and "gold" in sheet:
            yield build_fact("counter", sheet["gold"], "gold")
        yield from (build_fact("item", quantity, name) for name, quantity in creature.inventory.items() if quantity)
    else:
        sheet = describe_public_status(state, creature)
        yield build_fact("status", sheet["health"])
    if sheet["conditions"]:
        yield build_fact("conditions", ", ".join(sheet["conditions"]))
