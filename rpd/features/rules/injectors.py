"""`rp:rules`: inject the encounter and the sheets, with one block for each independently changing line."""

from collections.abc import Iterator, Mapping
from typing import Any

from rpd.errors import Invalid
from rpd.features.rules.engine import RulesEngine, has_ruleset
from rpd.features.rules.values import format_legal_actions
from rpd.inject.builder import BlockSource, InjectionBuilder
from rpd.loop.hooks import Offer, Step, StepHook
lazy from rpd.features.rules.core.records import Creature
lazy from rpd.features.rules.core.state import GameState

BUDGET_FRACTION = 0.15
MIN_BUDGET_TOKENS = 400
REASON = "the rules' state of play"


def create_rules_hook(engine: RulesEngine) -> StepHook:
    async def build_offer(step: Step) -> Offer:
        if not has_ruleset(step.log):
            return Offer()
        try:
            sources = await engine.read_state(
                step.thread.records, lambda state: {source.id: source for source in _iter_sources(state)}
            )
        except Invalid as error:
            text = f"Unavailable, so the rules tools fail. Tell the host, and rule by yourself. {error.message}"
            sources = {"ruleset": BlockSource("ruleset", "Ruleset", text, REASON)}
        budget = max(int(step.available_tokens * BUDGET_FRACTION), MIN_BUDGET_TOKENS)
        builder = InjectionBuilder(step, "rules", "get_sheet", budget)
        builder.add_truncated(sources.values())
        builder.correct_stale_blocks(sources, sources.get)
        return builder.build_offer()

    return StepHook("rp:rules", build_offer)


def _iter_sources(state: GameState) -> Iterator[BlockSource]:
    """Yield the blocks in descending order of priority."""
    yield BlockSource("ruleset", "Ruleset", state.ruleset.name, REASON)
    if encounter := state.encounter:
        creature = state.creatures[encounter.current]
        yield BlockSource("order", "Turn order", ", ".join(encounter.order), REASON)
        yield BlockSource("turn", "Turn", f"Round {encounter.round}: {creature.name}", REASON)
        yield BlockSource("legal", "Legal actions", f"{creature.name}: {format_legal_actions(state, creature)}", REASON)
        if len(encounter.zones) > 1:
            yield BlockSource("zones", "Zones, in a row", ", ".join(encounter.zones), REASON)
    sheets = {creature: state.ruleset.describe_sheet(state, creature) for creature in state.creatures.values()}
    for creature, sheet in sheets.items():
        yield BlockSource(f"status/{creature.name}", creature.name, _format_status(state, creature, sheet), REASON)
    for creature, sheet in sheets.items():
        if creature.is_player:
            yield BlockSource(f"sheet/{creature.name}", f"Sheet: {creature.name}", _format_sheet(sheet), REASON)


def _format_status(state: GameState, creature: Creature, sheet: Mapping[str, Any]) -> str:
    hit_points = sheet["hit_points"]
    slots = (f"{level}:{slot['current']}" for level, slot in sheet.get("spell_slots", {}).items())
    parts = [
        f"HP {hit_points['current']}/{hit_points['max']}",
        creature.temporary_hit_points and f"{creature.temporary_hit_points} temporary",
        "armor_class" in sheet and f"AC {sheet['armor_class']}",
        not creature.is_active and creature.status,
        *sheet["conditions"],
        state.encounter and len(state.encounter.zones) > 1 and f"in {creature.zone}",
        creature.is_player and sheet.get("spell_slots") and f"slots left {' '.join(slots)}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _format_sheet(sheet: Mapping[str, Any]) -> str:
    items = (name if quantity == 1 else f"{name} x{quantity}" for name, quantity in sheet["inventory"].items())
    classes = (f"{entry['name']} {entry['level']}" for entry in sheet.get("classes", ()))
    parts = filter(None, [sheet.get("race"), sheet.get("class"), *classes, f"{sheet.get('gold', 0):g} gold"])
    return "; ".join(filter(None, [", ".join(parts), ", ".join(items)]))
