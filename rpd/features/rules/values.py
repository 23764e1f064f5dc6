"""The JSON values of the engine's tools, and their text for the model."""

import json

from rpd.loop.tools import ToolValue, render_json
from rpd.tools.dice_sequence import DICE_SEQUENCE
lazy from rpd.features.rules.core.records import PARTY, Creature
lazy from rpd.features.rules.core.results import describe_health
lazy from rpd.features.rules.core.state import GameState

MAX_LISTED_ACTIONS = 40
_INTERFACE_FIELDS = frozenset({"legal_actions", "unavailable_actions", "breakdowns", "export", DICE_SEQUENCE})
"""The fields of a sheet that the model does not need."""


def describe_results(state: GameState) -> ToolValue:
    """Each result has the players' version of itself under `public`."""
    results = [result.to_json() | {"public": result.to_json(is_public=True)} for result in state.results]
    if not state.ruleset.translations:
        return {"results": results}
    return {"results": results, "translations": _select_translations(state, [result["public"] for result in results])}


def _select_translations(state: GameState, results: list[ToolValue]) -> ToolValue:
    """Return the ruleset's translations of the names in `results`, so that a story card needs no ruleset file."""
    results_text = json.dumps(results, ensure_ascii=False)
    return {
        language: {text: translation for text, translation in table.items() if text in results_text}
        for language, table in state.ruleset.translations.items()
    }


def describe_turn_order(state: GameState) -> ToolValue:
    if encounter := state.encounter:
        return {"round": encounter.round, "current": encounter.current, "order": list(encounter.order)}
    return {"round": 0, "current": None, "order": []}


def describe_encounter(state: GameState) -> ToolValue:
    """Contains nothing that players may not see."""
    creatures = [describe_public_status(state, creature) for creature in state.creatures.values()]
    return describe_turn_order(state) | {
        "zones": state.encounter.zones if state.encounter else {},
        "creatures": creatures,
    }


def describe_public_status(state: GameState, creature: Creature) -> ToolValue:
    sheet = state.ruleset.describe_sheet(state, creature)
    is_gone = creature.status in ("dead", "fled")
    return {
        "name": creature.name,
        "side": creature.side,
        "zone": creature.zone,
        "health": creature.status if is_gone else describe_health(creature.hit_points, sheet["hit_points"]["max"]),
        "conditions": sheet["conditions"],
    }


def describe_sheet(state: GameState, name: str, *, is_public: bool = False) -> ToolValue:
    creature = state.get_creature(name)
    if is_public and creature.side != PARTY:
        return describe_public_status(state, creature)
    legal_actions = [
        {
            "label": legal.label,
            "action": legal.action.model_dump(mode="json", exclude_defaults=True),
            "cost": legal.cost,
            "targets": list(legal.target_names),
            "max_targets": legal.max_targets,
            "parameters": {
                parameter.field: list(parameter.values)
                for parameter in state.ruleset.list_action_parameters(creature, legal.action)
            },
        }
        for legal in state.ruleset.list_legal_actions(state, creature)
    ]
    sheet = state.ruleset.describe_sheet(state, creature)
    unavailable_actions = [
        {"label": unavailable.label, "reason": unavailable.reason}
        for unavailable in state.ruleset.list_unavailable_actions(state, creature)
    ]
    actions = {"legal_actions": legal_actions, "unavailable_actions": unavailable_actions}
    return sheet | {"side": creature.side, "reactions": creature.reactions} | actions


def format_legal_actions(state: GameState, creature: Creature) -> str:
    """Return the labels of the legal actions, grouped by action type."""
    labels_by_type: dict[str, dict[str, None]] = {}
    for legal in state.ruleset.list_legal_actions(state, creature):
        action = legal.action
        subject = action.weapon or action.spell or action.feature or action.item or action.skill or action.zone
        labels_by_type.setdefault(action.type, {}).update({subject: None} if subject else {})
    groups = []
    for action_type, subjects in labels_by_type.items():
        listed = [*subjects][:MAX_LISTED_ACTIONS] + ["and more"] * (len(subjects) > MAX_LISTED_ACTIONS)
        groups.append(f"{action_type} ({', '.join(listed)})" if listed else action_type)
    return ", ".join(dict.fromkeys([*groups, "end_turn"]))


def render_results(value: ToolValue) -> str:
    lines = [line for result in value.get("results", ()) for line in result["lines"]]
    if declined := value.get("unanswered_reactions"):
        lines.append(f"Declined, because nobody answered: {', '.join(declined)}.")
    return "\n".join(lines) or "Done."


def render_encounter(value: ToolValue) -> str:
    order = f"Round {value['round']}, turn of {value['current']}. Order: {', '.join(value['order'])}."
    results = [render_results(value)] if any(result["lines"] for result in value.get("results", ())) else []
    return "\n".join([*results, order if value["current"] else "No encounter is in progress."])


def render_sheet(value: ToolValue) -> str:
    fields = {name: field for name, field in value.items() if name not in _INTERFACE_FIELDS}
    return render_json({name: field for name, field in fields.items() if field not in (None, "", [], {})})


def render_rules(value: ToolValue) -> str:
    entries = [f"[{entry['name']}, {entry['kind']}]\n{entry['text']}" for entry in value["results"]]
    return "\n\n".join(entries) or "No rule matches. Try one name, such as a spell's or a condition's."
