"""Renders the state as text for the DM, in sections that change independently."""

from collections.abc import Iterable
from typing import NamedTuple

from rpd.game.state.facts import SHEET_KINDS, SHEET_TEXT_KINDS, Fact, FactKind
from rpd.text import truncate_text

HIDDEN_SUFFIX = " (hidden)"
_LABELS = {"item": "inventory"}


class StateSection(NamedTuple):
    id: str
    title: str
    text: str
    is_absent: bool = False


def format_fact(fact: Fact) -> str:
    match fact.what:
        case "present" | "initiative" | "party" | "placeholder":
            text = fact.whose
        case "clue":
            text = fact.name
        case "flag":
            text = f"{fact.name} = {format_value(fact.value)}"
        case "item":
            text = fact.name if fact.value == 1 else f"{fact.name} x{fact.value}"
        case "counter":
            text = f"{fact.name} {fact.value}{format_bounds(fact.min, fact.max)}"
        case _:
            text = fact.value
    return text + HIDDEN_SUFFIX if fact.hidden else text


def format_list(phrases: Iterable[str]) -> str:
    return truncate_text(", ".join(filter(None, phrases)), 200) or "none"


def format_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def format_bounds(low: float | None, high: float | None) -> str:
    return ("" if high is None else f"/{high}") + (f" (min {low})" if low else "")


def render_state_sections(facts: Iterable[Fact]) -> list[StateSection]:
    """Return the non-empty sections in descending order of priority."""
    shared_facts: list[Fact] = []
    sheets: dict[str, list[Fact]] = {}
    for fact in facts:
        is_on_sheet = fact.character_id and fact.what in SHEET_KINDS
        (sheets.setdefault(fact.character_id, []) if is_on_sheet else shared_facts).append(fact)
    present = {fact.character_id for fact in shared_facts if fact.what == "present"}
    party = [id for id, sheet in sheets.items() if _filter_by_kind(sheet, "party")]
    others = [id for id in sheets if id not in party]
    initiative = sorted(_filter_by_kind(shared_facts, "initiative"), key=lambda fact: fact.value)
    sections = [
        StateSection("scene", "Scene", _format_labeled_lines(shared_facts, "location", "time", "present", "scene")),
        StateSection("initiative", "Initiative", _join_facts(initiative, ", ")),
        *(_render_sheet(sheets[id]) for id in party),
        StateSection("counters", "Counters", _join_facts(_filter_by_kind(shared_facts, "counter"), ", ")),
        StateSection("flags", "Flags", _join_facts(reversed(_filter_by_kind(shared_facts, "flag")), "\n")),
        StateSection(
            "clues", "Clues, newest first", _join_facts(reversed(_filter_by_kind(shared_facts, "clue")), "\n")
        ),
        *(_render_sheet(sheets[id])._replace(is_absent=id not in present) for id in reversed(others)),
    ]
    return [section for section in sections if section.text]


def _render_sheet(facts: list[Fact]) -> StateSection:
    member = _filter_by_kind(facts, "party")
    title = f"Party: {format_fact(member[0])}" if member else f"Not in the party: {facts[0].whose}"
    lines = [
        _join_facts(_filter_by_kind(facts, "counter"), ", "),
        _format_labeled_lines(facts, *SHEET_TEXT_KINDS, "item"),
    ]
    return StateSection(facts[0].character_id, title, "\n".join(filter(None, lines)) or "Nothing recorded.")


def _format_labeled_lines(facts: list[Fact], *kinds: FactKind) -> str:
    texts = {_LABELS.get(kind, kind): _join_facts(_filter_by_kind(facts, kind), ", ") for kind in kinds}
    return "\n".join(f"{label}: {text}" for label, text in texts.items() if text)


def _join_facts(facts: Iterable[Fact], separator: str) -> str:
    return separator.join(map(format_fact, facts))


def _filter_by_kind(facts: list[Fact], kind: FactKind) -> list[Fact]:
    return [fact for fact in facts if fact.what == kind]
