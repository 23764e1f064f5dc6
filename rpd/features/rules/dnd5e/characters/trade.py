"""The `buy` and `sell` actions. Equipment sells for half its listed price."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.arguments import MAX_QUANTITY
from rpd.features.rules.dnd5e.characters.inventory import get_custom_items, parse_quantity, remove_item
from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.characters.items import format_money
from rpd.features.rules.dnd5e.characters.rests import require_no_encounter
from rpd.features.rules.dnd5e.effects import clamp_hit_points
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS
from rpd.features.rules.dnd5e.sheet import is_monster_sheet, parse_character_sheet


@ACTION_HANDLERS.register("buy")
def resolve_buy(state: GameState, action: Action) -> None:
    """A bought weapon is equipped. Part of a bundle costs its share, rounded up to a copper piece."""
    actor, item, quantity, bundle_price = _parse_trade(state, action)
    price = -(-bundle_price * quantity // item.bundle_size)
    if price > actor.money:
        affordable = actor.money * item.bundle_size // bundle_price
        message = (
            f"{quantity} {item.name} costs {format_money(price)}, and {actor.name} has {format_money(actor.money)}."
        )
        raise IllegalAction("insufficient_funds", message, [f"quantity up to {affordable}"] if affordable else [])
    actor.inventory[item.name] = actor.inventory.get(item.name, 0) + quantity
    if item.weapon and not is_monster_sheet(actor.sheet):
        sheet = parse_character_sheet(actor.sheet)
        actor.sheet = sheet.model_copy(
            update={"equipped": tuple(dict.fromkeys((*sheet.equipped, item.name)))}
        ).to_sheet()
    _settle_trade(state, actor, item, quantity, -price)


@ACTION_HANDLERS.register("sell")
def resolve_sell(state: GameState, action: Action) -> None:
    actor, item, quantity, bundle_price = _parse_trade(state, action)
    remove_item(actor, item.name, quantity)
    clamp_hit_points(state, actor)
    _settle_trade(state, actor, item, -quantity, bundle_price * quantity // (2 * item.bundle_size))


def _parse_trade(state: GameState, action: Action) -> tuple[Creature, Item, int, int]:
    """Return the actor, the item, the quantity and the price of one bundle."""
    require_no_encounter(state, action)
    actor = state.get_actor(action.actor)
    if not actor.is_active:
        raise IllegalAction("incapacitated", f"{actor.name} is {actor.status} and cannot trade.")
    item, count = parse_quantity(action.item or "", get_custom_items(actor))
    quantity = action.quantity if count in (None, action.quantity) else action.quantity * (count or 1)
    if quantity > MAX_QUANTITY:
        raise IllegalAction("invalid_quantity", f"quantity is {quantity}.", [f"1 to {MAX_QUANTITY}"])
    if item.price is None:
        options = ["update_sheet with gold and add_items or remove_items"]
        raise IllegalAction("no_listed_price", f"{item.name} has no listed price.", options)
    return actor, item, quantity, item.price


def _settle_trade(state: GameState, actor: Creature, item: Item, quantity: int, amount: int) -> None:
    """`quantity` and `amount` are signed changes to the inventory and the money."""
    actor.money += amount
    verb, price = "buys" if quantity > 0 else "sells", format_money(abs(amount))
    state.report_line(f"{actor.name} {verb} {abs(quantity)} {item.name} for {price}: {format_money(actor.money)} left.")
    state.report_fact("item", actor=actor.name, name=item.name, quantity=quantity)
    state.report_fact("money", actor=actor.name, amount=amount, balance=actor.money)
