"""Read-only views: the sheet, legal actions, dice references and rule text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rpd.features.rules.core.actions import Action, LegalAction, UnavailableAction
from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.ruleset import RuleEntry
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.checks import find_adjustment, find_failed_check
from rpd.features.rules.declarative.combat import measure_distance
from rpd.features.rules.declarative.rolls import RollRequest, apply_conditions, build_variables
from rpd.features.rules.declarative.schema import Attack, Definition
from rpd.features.rules.declarative.sheets import list_group_names
from rpd.features.rules.declarative.statistics import Statistics
from rpd.game.names import normalize_name

MAX_RULE_ENTRIES = 8


def describe_sheet(statistics: Statistics) -> dict[str, Any]:
    definition, creature = statistics.definition, statistics.creature
    resources = {
        name: {"current": statistics.get_current(name), "max": statistics.get_maximum(name)}
        for name in definition.resources
    }
    ratings = {
        key: {name: statistics.ratings[name] for name in list_group_names(statistics, key)}
        for key in definition.rating_groups
    }
    return {
        "name": creature.name,
        "class": creature.sheet.get("concept"),
        "status": creature.status,
        "hit_points": resources[definition.hit_points] | {"temporary": 0},
        "armor": statistics.armor,
        "skills": {},
        **ratings,
        "resources": resources,
        "conditions": [effect.name for effect in creature.effects],
        "attacks": [attack.model_dump() for attack in statistics.attacks.values()],
        "inventory": dict(creature.inventory),
        "gold": creature.money,
        "groups": _build_groups(statistics, ratings),
        "export": ratings | _export_possessions(creature),
    }


def _export_possessions(creature: Creature) -> dict[str, Any]:
    equipment = list(Counter(creature.inventory).elements())
    return {"class": creature.sheet.get("concept"), "equipment": equipment, "gold": creature.money}


def _build_groups(statistics: Statistics, ratings: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
    """Return the whole sheet as labelled groups of fields. A field's `action` is the roll that it offers."""
    definition, creature = statistics.definition, statistics.creature

    def build_field(name: str, value: int | str | None, **extra_fields: Any) -> dict[str, Any]:
        return {"name": name, "label": definition.translate_text(name), "value": value, **extra_fields}

    def build_check(name: str, action_type: str = "check") -> dict[str, Any]:
        return {"action": {"type": action_type, "skill": name}} if name in statistics.rollable_names else {}

    resources = [
        build_field(name, statistics.get_current(name), max=statistics.get_maximum(name), **build_check(name, "save"))
        for name in definition.resources
    ]
    attacks = [
        build_field(name, attack.damage, action={"type": "attack", "weapon": name})
        for name, attack in statistics.attacks.items()
    ]
    inventory = [build_field(name, quantity) for name, quantity in sorted(creature.inventory.items())]
    groups = [
        ("resources", "Resources", [*resources, build_field("Armor", statistics.armor)]),
        *(
            (key, group.label, [build_field(name, value, **build_check(name)) for name, value in ratings[key].items()])
            for key, group in definition.rating_groups.items()
        ),
        ("attacks", "Attacks", attacks),
        ("conditions", "Conditions", [build_field(effect.name, effect.rounds) for effect in creature.effects]),
        ("inventory", "Inventory", [build_field(definition.equipment.currency, creature.money), *inventory]),
    ]
    return [{"key": key, "label": definition.translate_text(label), "fields": fields} for key, label, fields in groups]


def iter_legal_actions(state: GameState, actor: Statistics) -> Iterator[LegalAction]:
    """Yield every legal action except checks, saves and trade, which the sheet offers."""
    creature, definition, encounter = actor.creature, actor.definition, state.encounter

    def build_action(action_type: str, **fields: Any) -> Action:
        return Action(type=action_type, actor=creature.name, **fields)

    if actor.can_act:
        if definition.roll.push is not None and not encounter and (request := find_failed_check(creature)):
            yield LegalAction(f"Push {request.rating}", build_action("push"))
        if adjustment := find_adjustment(actor):
            resource = definition.roll.adjustment_resource
            yield LegalAction(f"Spend {resource}", build_action("spend"), f"{adjustment[0]} {resource}")
    if encounter and not state.is_turn_of(creature):
        return
    if actor.can_act and not (encounter and creature.turn_usage.get("action")):
        enemies = {enemy.name: measure_distance(state, creature.zone, enemy) for enemy in state.list_enemies(creature)}
        for name, attack in actor.attacks.items():
            if targets := tuple(enemy for enemy, distance in enemies.items() if distance <= attack.range):
                yield LegalAction(name, build_action("attack", weapon=name), "action", targets, 1)
        allies = tuple(
            other.name
            for other in state.creatures.values()
            if other.is_present and (other.side, other.zone) == (creature.side, creature.zone)
        )
        for name in creature.inventory:
            if name in definition.items and definition.items[name].on_use:
                yield LegalAction(f"Use {name}", build_action("use", item=name), "action", allies, 1)
    if encounter:
        if actor.can_act and not creature.turn_usage.get("move"):
            for zone in encounter.zones.get(creature.zone, ()):
                yield LegalAction(f"Move to {zone}", build_action("move", zone=zone), "move")
        yield LegalAction("End turn", build_action("end_turn"))


def list_unavailable_actions(state: GameState, actor: Statistics) -> list[UnavailableAction]:
    """Return the attacks of `actor` that are not legal now."""
    creature = actor.creature
    if not actor.can_act:
        error = "cannot_act", f"{creature.name} is incapacitated or out of the fight."
    elif state.encounter and not state.is_turn_of(creature):
        error = "not_your_turn", f"It is the turn of {state.encounter.current}, not of {creature.name}."
    elif state.encounter and creature.turn_usage.get("action"):
        error = "action_spent", f"{creature.name} has used this turn's action."
    else:
        error = "no_target", "No enemy is in range."
    legal_labels = {legal.label for legal in iter_legal_actions(state, actor)}
    return [UnavailableAction(name, "attack", *error) for name in actor.attacks if name not in legal_labels]


def resolve_reference(statistics: Statistics, reference: str) -> str | None:
    """Return the value of a variable such as `BODY`, or the dice notation of a check for a name such as `body`."""
    if (value := statistics.variables.get(reference)) is not None:
        return str(value)
    try:
        name = statistics.match_rating(reference.replace("_", " "))
    except IllegalAction:
        return None
    rule = statistics.definition.roll
    variables = build_variables(statistics, apply_conditions(statistics, RollRequest(name)))
    count = evaluate_formula(rule.count, variables)
    dice = f"{count}d{rule.sides}" + ("" if rule.success_face is None else f">={rule.success_face}")
    offset = evaluate_formula(rule.total, variables | {"ROLL": 0, "ONES": 0, "DICE": count})
    return (dice if count > 0 else "0") + (f"{offset:+}" if offset else "")


def lookup_rule(definition: Definition, query: str) -> list[RuleEntry]:
    """Return the entries that contain a word of `query`, with name matches first."""
    words = normalize_name(query).split()

    def score_entry(entry: RuleEntry) -> int:
        name = normalize_name(" ".join([entry.kind, *definition.translate_text(entry.name).values()]))
        text = normalize_name(entry.text)
        return sum(10 * (word in name) + (word in text) for word in words)

    return sorted(filter(score_entry, _iter_entries(definition)), key=score_entry, reverse=True)[:MAX_RULE_ENTRIES]


def _iter_entries(definition: Definition) -> Iterator[RuleEntry]:
    yield from (RuleEntry("rule", name, text) for name, text in definition.rules.items())
    yield from (RuleEntry("condition", name, condition.text) for name, condition in definition.conditions.items())
    for key, group in definition.rating_groups.items():
        text = f"{key}, from {group.min} to {group.max}. Defaults: {_format_ratings(group.defaults)}."
        yield RuleEntry("rule", group.label, text)
    for name, item in definition.items.items():
        price = "" if item.price is None else f"Price: {item.price} {definition.equipment.currency}."
        yield RuleEntry("item", name, _join_details(item.text, price, attack=item.attack, armor=item.armor))
    for name, foe in definition.foes.items():
        numbers = _format_ratings({definition.hit_points: foe.hit_points} | foe.ratings) + "."
        yield RuleEntry("monster", name, _join_details(foe.text, numbers, attack=foe.attack, armor=foe.armor))


def _format_ratings(ratings: dict[str, int]) -> str:
    return ", ".join(f"{name} {value}" for name, value in ratings.items())


def _join_details(*sentences: str, attack: Attack | None, armor: int) -> str:
    attack_text = f"{attack.name}: {attack.rating}, damage {attack.damage}, range {attack.range}." if attack else ""
    return " ".join(filter(None, [*sentences, attack_text, f"Armor {armor}." if armor else ""]))
