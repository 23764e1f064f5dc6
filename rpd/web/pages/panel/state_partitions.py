"""Partitions the game state into public facts and hidden facts, which the panel collapses as spoilers."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass

from rpd.game.state.facts import Fact, FactKind
from rpd.tools.state import build_game_state
from rpd.web.pages.panel.section import SectionContext, TemplateValues


@dataclass(frozen=True)
class FactGroup:
    """The facts of one character, or of the scene, within one partition."""

    facts: list[Fact]

    def list_facts(self, kind: FactKind) -> list[Fact]:
        return [fact for fact in self.facts if fact.what == kind]

    def omit_facts(self, keys: Container[str]) -> FactGroup:
        return FactGroup([fact for fact in self.facts if fact.key not in keys])

    def format_values(self, kind: FactKind) -> str:
        return ", ".join(fact.value for fact in self.list_facts(kind))


@dataclass(frozen=True)
class StatePartition:
    hidden: bool
    scene: FactGroup
    sheets: dict[str, FactGroup]
    """By character id, party members first."""


async def load_state(context: SectionContext) -> TemplateValues:
    """The hidden partition is empty unless `context.owner` is true."""
    state = build_game_state(context.records)
    members = {fact.character_id: fact for fact in state.list_facts("party")}
    facts = state.resolve_facts().values()
    public = [fact for fact in facts if not fact.hidden]
    hidden = [fact for fact in facts if fact.hidden and context.owner]
    return {
        "public": _build_partition(public, members, hidden=False),
        "hidden": _build_partition(hidden, members, hidden=True),
        "members": members,
        "hidden_character_ids": state.hidden_character_ids,
        "fact": context.find_requested_item(state.facts) if context.query.part in ("counter", "flag") else None,
    }


def _build_partition(facts: list[Fact], members: dict[str, Fact], *, hidden: bool) -> StatePartition:
    facts_by_character: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        facts_by_character["" if fact.what in ("present", "initiative") else fact.character_id].append(fact)
    scene = FactGroup(facts_by_character.pop("", []))
    return StatePartition(
        hidden,
        scene,
        {id: FactGroup(facts_by_character[id]) for id in sorted(facts_by_character, key=lambda id: id not in members)},
    )
