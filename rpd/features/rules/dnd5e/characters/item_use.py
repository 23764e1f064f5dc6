"""`use` with an item, and the ammunition and loading properties of weapons."""

from collections.abc import Iterator
from dataclasses import replace

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.characters.inventory import get_custom_items, remove_item
from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.characters.items import find_item
from rpd.features.rules.dnd5e.characters.spellcasting import list_spell_options
from rpd.features.rules.dnd5e.combat.feature_use import ITEM_HANDLER
from rpd.features.rules.dnd5e.d20 import roll_check
from rpd.features.rules.dnd5e.economy import REMAINING_ATTACKS, can_pay_cost, pay_cost
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import FEATURE_HANDLERS, LEGAL_ACTION_PROVIDERS, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.dnd5e.spells.casting import cast_spell
from rpd.features.rules.dnd5e.spells.catalog import get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import Casting
from rpd.features.rules.dnd5e.srd import find_entry, load_table
from rpd.features.rules.dnd5e.statistics import Spellcasting, get_statistics
from rpd.features.rules.dnd5e.targeting import build_legal_action

SCROLL_SAVE_DCS = (13, 13, 13, 15, 15, 17, 17, 18, 18, 19)
"""By spell level. The attack bonus is 8 lower."""
CONSUMABLE_PREFIXES = ("Potion", "Oil", "Dust", "Philter", "Alchemist's fire", "Poison,", "Rations", "Torch", "Candle")


@FEATURE_HANDLERS.register(ITEM_HANDLER)
def resolve_item_use(state: GameState, action: Action) -> None:
    """An item with no mechanics costs an action, and its rule text is reported."""
    actor = state.get_actor(action.actor)
    item = find_item(action.item or "", get_custom_items(actor))
    if item is None or item.name not in actor.inventory:
        raise IllegalAction("item_not_carried", f"{actor.name} does not carry {action.item!r}.", actor.inventory)
    if item.spell:
        _cast_from_scroll(state, actor, item, action)
    elif item.consumable:
        use_ability(state, actor, replace(item.consumable, name=item.name), action)
    else:
        entry = find_entry("magic_items", item.name) or find_entry("equipment", item.name) or {}
        ability = Ability(item.name, range="ranged", affects="any", text=" ".join(entry.get("desc", ())))
        use_ability(state, actor, ability, action)
    if item.spell or item.consumable or (item.name.startswith(CONSUMABLE_PREFIXES) and not item.requires_attunement):
        _spend_item(state, actor, item.name)


def _spend_item(state: GameState, actor: Creature, name: str) -> None:
    remove_item(actor, name, 1)
    state.report_fact("item", actor=actor.name, name=name, quantity=-1)


def _find_scroll_source(creature: Creature, item: Item) -> Spellcasting | None:
    sources = (source for source in get_statistics(creature).spellcasting if source.source in load_table("classes"))
    return next((source for source in sources if item.spell in list_spell_options(source.source, 0, 9)), None)


def _cast_from_scroll(state: GameState, actor: Creature, item: Item, action: Action) -> None:
    """A spell above the reader's highest slot needs a check against 10 plus its level."""
    spell, source, statistics = get_spell(item.spell), _find_scroll_source(actor, item), get_statistics(actor)
    if source is None:
        classes = [entry["name"] for entry in load_table("spells")[item.spell]["classes"]]
        raise IllegalAction("scroll_unreadable", f"{spell.name} is not on a class list of {actor.name}.", classes)
    slot_levels = [level for level in range(1, 10) if f"spell_slot_{level}" in statistics.resources]
    cost, dc = Cost(spell.action_cost), SCROLL_SAVE_DCS[spell.level]
    needs_check = spell.level > max([statistics.variables.get("PACT_LEVEL", 0), *slot_levels])
    if needs_check and not roll_check(state, actor, source.ability, 10 + spell.level).is_success:
        pay_cost(state, actor, cost)
        state.report_line(f"{spell.name} fades from the scroll with no effect.")
    else:
        cast_spell(
            state, actor, Casting(spell, replace(source, save_dc=dc, attack_bonus=dc - 8), spell.level, cost), action
        )


@LEGAL_ACTION_PROVIDERS.register("use_item")
def list_item_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    custom_items = get_custom_items(creature)
    for name in creature.inventory:
        if (item := find_item(name, custom_items)) is None:
            continue
        ability = item.consumable
        if item.spell and _find_scroll_source(creature, item):
            ability = replace(get_spell_ability(item.spell), cost=Cost(get_spell(item.spell).action_cost))
        if ability and can_pay_cost(state, creature, ability.cost):
            action = Action(type="use", actor=creature.name, item=name)
            yield replace(build_legal_action(state, creature, ability, action), label=name)


@TRIGGER_HANDLERS.register("weapon_ammunition")
def spend_ammunition(event: Event, activation: Activation) -> None:
    """Ammunition is counted only while some is carried. Spending the last piece unequips the weapon."""
    actor = activation.bearer
    item = find_item(event.use.ability.name, get_custom_items(actor)) if event.use else None
    if item and item.weapon and (name := item.weapon.ammunition) in actor.inventory:
        remove_item(actor, name, 1)
        if name not in actor.inventory:
            sheet = parse_character_sheet(actor.sheet)
            equipped = tuple(other for other in sheet.equipped if other != item.name)
            actor.sheet = sheet.model_copy(update={"equipped": equipped}).to_sheet()
            event.state.report_line(f"{actor.name} has no {name} left, and unequips {item.name}.")


@TRIGGER_HANDLERS.register("weapon_loading")
def end_attack_action(_event: Event, activation: Activation) -> None:
    if REMAINING_ATTACKS in activation.bearer.turn_usage:
        activation.bearer.turn_usage[REMAINING_ATTACKS] = 0
