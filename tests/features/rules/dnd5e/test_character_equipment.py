"""Expected values are worked out by hand from SRD 5.1."""

import random

import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.resolver import resolve_actions, run_transaction
from rpd.features.rules.core.storage import dump_state
from rpd.features.rules.dnd5e.characters.items import find_item, load_catalog
from rpd.features.rules.dnd5e.economy import compute_resource_maximum
from tests.features.rules.dnd5e.character_support import (
    CLASSES,
    build_scores,
    create_game,
    create_sheet,
    index_attacks,
    update_sheet,
)
from tests.features.rules.support import Game, list_facts

FIGHTER = {"abilities": build_scores(str=14, dex=16, con=14), "choices": {"Fighting Style": "Two-Weapon Fighting"}}


@pytest.mark.parametrize(
    ("equipment", "expected"),
    [
        ([], 13),
        (["Leather armor"], 14),
        (["studded leather", "shield"], 17),
        (["half plate"], 17),
        (["chainmail"], 16),
        (["+1 plate armour", "Shield +2"], 23),
        (["Ring of Protection", "cloak of protection", "Bracers of Defense"], 17),
        (["Bracers of Defense", "shield"], 15),
        (["hide", "plate"], 14),
    ],
)
def test_armor_class(equipment, expected):
    sheet = create_sheet("fighter", equipment=equipment, **FIGHTER)
    assert sheet["armor_class"] == expected
    assert "Other" not in sheet["breakdowns"]["armor_class"]


def test_common_spellings_and_quantities():
    names = ["20 arrows", "two handaxes", "light crossbow", "bolts (10)", "Torches x3", "thieves tools", "rations"]
    assert create_sheet("rogue", equipment=[*names, "healing potion"])["inventory"] == {
        "Arrow": 20, "Handaxe": 2, "Crossbow, light": 1, "Crossbow bolt": 10, "Torch": 3, "Thieves' Tools": 1,
        "Rations (1 day)": 1, "Potion of Healing": 1,
    }  # fmt: skip


def test_every_catalog_item_is_found_by_its_own_name():
    assert [name for name, item in load_catalog().items() if find_item(name) != item] == []


def test_weapon_properties_and_magic_bonus():
    attacks = index_attacks(create_sheet("fighter", equipment=["rapier", "+2 longsword", "javelin"], **FIGHTER))
    assert attacks["Rapier"] == (5, "1d8+3 piercing")
    assert attacks["Longsword +2"] == (6, "1d8+4 slashing")
    assert attacks["Longsword +2 (two-handed)"] == (6, "1d10+4 slashing")
    assert attacks["Javelin (thrown)"] == (4, "1d6+2 piercing")


def test_weapon_without_proficiency_has_no_proficiency_bonus():
    attacks = index_attacks(create_sheet("wizard", abilities=build_scores(), equipment=["mace", "light crossbow"]))
    assert (attacks["Mace"][0], attacks["Crossbow, light"][0]) == (0, 2)


def test_heavy_armor_slows_a_weak_wearer_and_hinders_stealth():
    game = create_game("fighter", equipment=["plate"], **FIGHTER)
    assert game.get_sheet("Ana")["speed"] == 20
    assert "with disadvantage" in game.resolve("check", "Ana", skill="stealth", dc=10)["lines"][0]
    assert create_sheet("fighter", equipment=["mithral plate"], **FIGHTER)["speed"] == 30


def test_small_character_has_disadvantage_with_a_heavy_weapon():
    game = create_game("fighter", ["Ogre"], race="halfling", equipment=["maul"], **FIGHTER)
    assert list_facts(game.resolve("attack", "Ana", target="Ogre"), "attack")[0]["mode"] == "disadvantage"


def test_two_handed_attack_stows_the_shield_until_the_next_turn():
    game = create_game("fighter", ["Ogre"], equipment=["longbow", "shield"], **FIGHTER)
    game.resolve("attack", "Ana", target="Ogre")
    assert game.get_sheet("Ana")["armor_class"] == 13
    game.skip_to_turn("Ana")
    assert game.get_sheet("Ana")["armor_class"] == 15


def test_crossbow_fires_once_per_action_until_its_bolts_are_spent():
    game = create_game("fighter", ["Ogre"], level=5, equipment=["light crossbow", "2 bolts"], **FIGHTER)
    game.resolve("attack", "Ana", target="Ogre", weapon="light crossbow")
    with pytest.raises(IllegalAction, match="no action left"):
        game.resolve("attack", "Ana", target="Ogre")
    game.skip_to_turn("Ana")
    game.resolve("attack", "Ana", target="Ogre")
    assert list(index_attacks(game.get_sheet("Ana"))) == ["Unarmed Strike"]


def test_only_three_items_are_attuned():
    items = ["Amulet of Health", "Gauntlets of Ogre Power", "Headband of Intellect", "Ring of Protection"]
    game = create_game("fighter", equipment=items, **FIGHTER)
    sheet = game.get_sheet("Ana")
    assert (sheet["abilities"]["str"], sheet["hit_points"]["max"], sheet["armor_class"]) == (19, 14, 13)
    with pytest.raises(IllegalAction, match="at most 3"):
        update_sheet(game, attuned=items)
    sheet = update_sheet(game, attuned=items[1:])
    assert (sheet["hit_points"]["max"], sheet["armor_class"], sheet["saves"]["dex"]) == (12, 14, 4)


def test_equip_replaces_the_worn_armor():
    game = create_game("fighter", equipment=["leather"], **FIGHTER)
    sheet = update_sheet(game, add_items=["splint"], equip=["splint"])
    assert (sheet["armor_class"], sheet["equipped"], len(sheet["inventory"])) == (17, ["Splint Armor"], 2)


def test_custom_weapon_and_consumable():
    custom_items = {
        "Ember": {
            "base": "shortsword",
            "bonus": 1,
            "modifiers": [{"kind": "bonus", "on": "armor_class", "value": "1"}],
        },
        "Tonic": {"consumable": {"name": "Tonic", "affects": "ally", "temporary_hit_points": "1d4+1"}},
    }
    game = create_game("fighter", equipment=["ember", "Tonic"], custom_items=custom_items, **FIGHTER)
    game.reload_state()
    game.resolve("use", "Ana", item="tonic", dice=[3])
    sheet = game.get_sheet("Ana")
    assert index_attacks(sheet)["Ember"] == (6, "1d6+4 piercing")
    assert (sheet["armor_class"], sheet["hit_points"]["temporary"], sheet["inventory"]) == (14, 4, {"Ember": 1})


@pytest.mark.parametrize(
    "fields",
    [
        {"weapon": {"damage": [{"formula": "lots", "type": "fire"}]}},
        {"weapon": {"damage": [{"formula": "1d6", "type": "sonic"}]}},
        {"consumable": {"name": "Tonic", "handler": "missing"}},
        {"spell": "no-such-spell"},
        {"weight": 3},
    ],
)
def test_invalid_custom_item_is_refused(fields):
    with pytest.raises(IllegalAction):
        create_sheet("fighter", custom_items={"Ember": fields})


@pytest.mark.parametrize(
    ("item", "quantity", "expected_copper"),
    [
        ("longsword", 1, 1500),
        ("Potion of Healing", 2, 10_000),
        ("arrows", 20, 100),
        ("20 arrows", 1, 100),
        ("torch", 7, 7),
        ("sling bullet", 1, 1),
        ("silvered dagger", 1, 10_200),
    ],
)
def test_listed_prices(item, quantity, expected_copper):
    game = create_game("fighter", gold=200)
    game.resolve("buy", "Ana", item=item, quantity=quantity)
    assert game["Ana"].money == 20_000 - expected_copper


def test_overdraft_is_refused_and_a_sale_brings_half():
    game = create_game("fighter", gold=9.99, equipment=["chain mail"], **FIGHTER)
    with pytest.raises(IllegalAction, match="costs 10 gp, and Ana has 9 gp 9 sp 9 cp"):
        game.resolve("buy", "Ana", item="shield")
    game.resolve("sell", "Ana", item="chain mail")
    sheet = game.get_sheet("Ana")
    assert (sheet["money"], sheet["armor_class"], sheet["inventory"]) == ("47 gp 4 sp 9 cp", 13, {})


def test_potion_revives_an_ally_and_is_spent():
    game = Game({"Ana": {"equipment": ["Potion of Healing"]}, "Bo": {"class": "wizard"}})
    game.resolve("damage", target="Bo", amount=game["Bo"].hit_points)
    game.resolve("use", "Ana", item="potion of healing", targets=["Bo"], dice=[1, 3])
    assert (game["Bo"].hit_points, game["Bo"].status, game["Ana"].inventory) == (6, "active", {})


def test_scroll_above_the_highest_slot_needs_a_check_and_uses_its_own_dc():
    game = create_game("wizard", ["Ogre"], abilities=build_scores(), equipment=["2 scroll of fireball"])
    game.resolve("use", "Ana", item="Scroll of Fireball", targets=["Ogre"], dice=[12])
    game.skip_to_turn("Ana")
    game.resolve("use", "Ana", item="Scroll of Fireball", targets=["Ogre"], dice=[13, 15, *[2] * 8])
    assert (game["Ogre"].hit_points, game["Ana"].inventory, game["Ana"].spent) == (59 - 16, {}, {})


def test_scroll_of_another_class_is_refused():
    with pytest.raises(IllegalAction, match="not on a class list"):
        create_game("fighter", equipment=["Scroll of Bless"]).resolve("use", "Ana", item="Scroll of Bless")


def test_rests_spend_hit_dice_and_restore_half_of_them():
    game = create_game("fighter", level=5, **FIGHTER)
    game.resolve("damage", target="Ana", amount=40)
    game.resolve("rest", kind="short", amount=4, dice=[1, 2, 3, 4])
    assert game["Ana"].hit_points == 4 + 10 + 4 * 2
    game.resolve("add_condition", target="Ana", condition="exhaustion")
    game.resolve("rest", kind="long")
    sheet = game.get_sheet("Ana")
    assert (sheet["hit_points"]["current"], sheet["hit_dice"]["d10"]["current"], sheet["exhaustion"]) == (44, 3, 0)


def test_song_of_rest_adds_one_die():
    game = create_game("bard", level=2, abilities=build_scores())
    game.resolve("damage", target="Ana", amount=10)
    game.resolve("rest", kind="short", amount=1, dice=[2, 5])
    assert game["Ana"].hit_points == 3 + 7


def test_short_rest_restores_pact_slots_only():
    game = create_game(classes={"warlock": 3, "sorcerer": 1})
    game["Ana"].spent |= {"pact_slot": 2, "spell_slot_1": 1}
    game.resolve("rest", kind="short")
    assert game["Ana"].spent == {"spell_slot_1": 1}


def test_long_rest_begun_at_0_hit_points_restores_only_1():
    game = create_game("fighter", **FIGHTER)
    game.resolve("damage", target="Ana", amount=12)
    game.resolve("rest", kind="long", dice=[10, 10, 10])
    assert game["Ana"].hit_points == 1


def test_rest_is_refused_in_an_encounter():
    with pytest.raises(IllegalAction, match="during an encounter"):
        create_game("fighter", ["Ogre"]).resolve("rest", kind="long")


def build_random_action(generator, sheet):
    item = generator.choice(["arrow", "sling bullet", "dagger", "shield", "Potion of Healing", *sheet["inventory"]])
    spell = generator.choice([*sheet["spells"].get("1", ()), "Cure Wounds"])
    return generator.choice(
        [
            Action(
                type=generator.choice(["buy", "sell"]), actor="Ana", item=item, quantity=generator.choice([1, 1, 7])
            ),
            Action(type="use", actor="Ana", item=item),
            Action(type="cast", actor="Ana", spell=spell, target="Ana"),
            Action(type="damage", target="Ana", amount=generator.randint(1, 5)),
            Action(type="rest", kind=generator.choice(["short", "short", "long"])),
        ]
    )


@pytest.mark.parametrize("seed", range(len(CLASSES)))
def test_random_downtime_keeps_resources_and_money_within_bounds(seed):
    generator = random.Random(seed)
    game = create_game(CLASSES[seed], level=generator.randint(3, 20), gold=120)
    accepted_count, sheet = 0, game.get_sheet("Ana")
    for _ in range(40):
        actions = [build_random_action(generator, sheet)]
        try:
            game.state = run_transaction(
                game.state.ruleset,
                dump_state(game.state),
                generator.randrange,
                lambda state, actions=actions: resolve_actions(state, actions),
                [False] * 5,
            ).state
        except IllegalAction:
            continue
        accepted_count, sheet = accepted_count + 1, game.get_sheet("Ana")
        pools = [
            sheet["hit_points"],
            *(entry for key in ("spell_slots", "hit_dice", "resources") for entry in sheet[key].values()),
        ]
        assert all(0 <= pool["current"] <= pool["max"] for pool in pools)
        assert all(
            0 <= spent <= compute_resource_maximum(game["Ana"], name) for name, spent in game["Ana"].spent.items()
        )
        assert game["Ana"].money >= 0
        assert all(quantity > 0 for quantity in sheet["inventory"].values())
        assert set(sheet["equipped"]) <= set(sheet["inventory"])
    assert accepted_count >= 15


def test_replaced_equipment_is_equipped_before_equip_applies():
    game = create_game("fighter", **FIGHTER)
    sheet = update_sheet(game, equipment=["hide", "plate", "dagger"], equip=["plate"])
    assert sheet["equipped"] == ["Dagger", "Plate Armor"]
