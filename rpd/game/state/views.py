"""The state and its changes as JSON, for the DM and for players."""

from collections.abc import Sequence
from typing import Any

from rpd.game.state.facts import SCENE_TEXT_KINDS, SHEET_KINDS, SHEET_TEXT_KINDS, Fact, FactKind, GameState

type StateView = dict[str, Any]


def build_full_view(state: GameState) -> StateView:
    """Return the DM's view. Its `facts` key repeats every fact in a flat list, with `hidden` flags."""
    facts = [fact.to_record() for fact in state.resolve_facts().values()]
    return _build_view(state) | {"facts": facts}


def build_public_view(state: GameState) -> StateView:
    """Return the players' view, which gives no indication that facts were omitted."""
    public = {key: fact for key, fact in state.facts.items() if not state.is_hidden(fact)}
    return _build_view(GameState(public, state.roster))


def diff_states(before: GameState, after: GameState) -> list[StateView]:
    """One entry for each fact that differs. Players may be shown those that are not `hidden`."""
    changes = []
    old_facts, new_facts = before.resolve_facts(), after.resolve_facts()
    for key in {**old_facts, **new_facts}:
        old, new = old_facts.get(key), new_facts.get(key)
        if old != new:
            fact = new or old_facts[key]
            # A revealed fact is reported as new, so that its previous hidden value is not disclosed.
            revealed = old is not None and old.hidden and not fact.hidden
            changes.append(
                {
                    "what": fact.what,
                    "whose": fact.whose,
                    "name": "" if fact.what == "conditions" else fact.name,
                    "old": old.value if old and not revealed else None,
                    "new": new.value if new else None,
                    "hidden": fact.hidden,
                }
                | (_get_bounds(fact) if fact.what == "counter" else {})
            )
    return changes


def _build_view(state: GameState) -> StateView:
    sheets: dict[str, list[Fact]] = {}
    for fact in state.facts.values():
        if fact.what in SHEET_KINDS:
            sheets.setdefault(fact.character_id, []).append(fact)
    unowned = sheets.pop("", [])
    party = {fact.character_id for fact in state.list_facts("party")}
    return {
        **_join_texts(list(state.facts.values()), SCENE_TEXT_KINDS),
        "present": [fact.whose for fact in state.list_facts("present")],
        "initiative": [fact.whose for fact in state.list_facts("initiative")],
        "clues": [fact.name for fact in state.list_facts("clue")],
        "party": [_build_character_row(sheet) for id, sheet in sheets.items() if id in party],
        "others": [_build_character_row(sheet) for id, sheet in sheets.items() if id not in party],
        "counters": _list_counters(unowned),
        "flags": {fact.name: fact.value for fact in state.list_facts("flag")},
    }


def _build_character_row(sheet: list[Fact]) -> StateView:
    return {
        "id": sheet[0].character_id,
        "character": sheet[0].whose,
        **_join_texts(sheet, SHEET_TEXT_KINDS),
        "inventory": [{"name": fact.name, "quantity": fact.value} for fact in sheet if fact.what == "item"],
        "counters": _list_counters(sheet),
    }


def _join_texts(facts: list[Fact], kinds: Sequence[FactKind]) -> StateView:
    return {kind: ", ".join(fact.value for fact in facts if fact.what == kind) for kind in kinds}


def _list_counters(facts: list[Fact]) -> list[StateView]:
    return [{"name": fact.name, "value": fact.value, **_get_bounds(fact)} for fact in facts if fact.what == "counter"]


def _get_bounds(counter: Fact) -> StateView:
    return {"min": counter.min, "max": counter.max}
