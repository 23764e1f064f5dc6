"""The expected values are copied from the stat blocks of SRD 5.1."""

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.conditions import list_conditions
from rpd.features.rules.dnd5e.coverage import list_coverage
from rpd.features.rules.dnd5e.damage import DamagePart, deal_damage
from rpd.features.rules.dnd5e.economy import count_remaining_resource
from rpd.features.rules.dnd5e.monsters.stat_block import get_stat_block
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import get_statistics
from tests.features.rules.support import Game, list_facts

DUMMY = {"name": "Dummy", "hit_points": 1000, "armor_class": 10}


def start_duel(monster, target=DUMMY, **options):
    """Return a game at the turn of `Foe`, whose enemy is `Dummy`. `Dummy` has a bonus of 0 on every save."""
    game = Game({}, [{"name": "Foe", "monster": monster}, target], **options)
    game["Dummy"].side = "party"
    return game


def use_feature(game, feature, dice=None, **fields):
    return game.resolve("use", "Foe", feature=feature, target="Dummy", dice=dice, **fields)


def attack_dummy(game, weapon, dice=None):
    return game.resolve("attack", "Foe", weapon=weapon, target="Dummy", dice=dice)


def list_damage(result):
    return [fact["amount"] for fact in list_facts(result, "damage")]


@pytest.mark.parametrize("first_index", range(4))
def test_every_monster_uses_each_of_its_actions(first_index):
    assert len(load_table("monsters")) == 334
    for index in list(load_table("monsters"))[first_index::4]:
        game = start_duel(index)
        statistics, dummy = get_statistics(game["Foe"]), game["Dummy"]
        has_multiattack = "Multiattack" in [
            action["name"] for action in load_table("monsters")[index].get("actions", ())
        ]
        assert bool(get_stat_block(game["Foe"]).routines) == has_multiattack, index
        for ability in (*statistics.attacks, *statistics.abilities.values()):
            game["Foe"].turn_usage, game["Foe"].spent, game["Foe"].effects, dummy.effects = {}, {}, [], []
            dummy.status, dummy.hit_points = "active", 1000
            game.state.encounter.turn_flags.clear()
            game.state.encounter.turn_index = int(ability.cost.action == "legendary")
            target = "Foe" if ability.range == "self" else "Dummy"
            if ability in statistics.attacks:
                result = game.resolve("attack", "Foe", weapon=ability.name, target=target, advantage=True)
            else:
                result = game.resolve("use", "Foe", feature=ability.name, target=target)
            assert result["lines"], (index, ability.name)


@pytest.mark.parametrize("first_index", range(4))
def test_every_monster_plays_two_rounds_across_zones(first_index):
    for index in list(load_table("monsters"))[first_index::4]:
        game = start_duel(index, DUMMY | {"zone": "far", "tactic": "manual"}, zones=["near", "far"], is_automatic=True)
        game.state.encounter.turn_index = 1
        facts = [fact for _ in range(2) for fact in game.resolve("end_turn")["facts"]]
        has_acted = any(fact.get("actor") == "Foe" for fact in facts)
        assert has_acted or index == "shrieker", index


@pytest.mark.parametrize(
    ("monster", "hit_points", "armor_class", "save", "skill", "xp"),
    [
        ("Goblin", 7, 15, ("dex", 2), ("stealth", 6), 50),
        ("Ogre", 59, 11, ("str", 4), ("athletics", 4), 450),
        ("Adult Red Dragon", 256, 19, ("con", 13), ("perception", 13), 18_000),
        ("Azer", 39, 17, ("con", 4), ("stealth", 1), 450),
        ("Mage", 40, 12, ("int", 6), ("arcana", 6), 2300),
        ("Dretch", 18, 11, ("wis", -1), ("insight", -1), 50),
        ("Vampire", 144, 16, ("cha", 9), ("stealth", 9), 10_000),
    ],
)
def test_stat_block_matches_the_srd(monster, hit_points, armor_class, save, skill, xp):
    game = start_duel(monster)
    sheet = game.get_sheet("Foe")
    assert (sheet["hit_points"]["max"], sheet["armor_class"]) == (hit_points, armor_class)
    assert (sheet["saves"][save[0]], sheet["skills"][skill[0]]) == (save[1], skill[1])
    assert get_stat_block(game["Foe"]).xp == xp


@pytest.mark.parametrize(
    ("monster", "damage_type", "tags", "expected"),
    [
        ("Skeleton", "bludgeoning", ["weapon"], 22),
        ("Skeleton", "poison", [], 0),
        ("Gargoyle", "slashing", ["weapon"], 5),
        ("Gargoyle", "slashing", ["weapon", "silvered"], 5),
        ("Gargoyle", "slashing", ["weapon", "adamantine"], 11),
        ("Werewolf", "piercing", ["weapon"], 0),
        ("Werewolf", "piercing", ["weapon", "silvered"], 11),
        ("Werewolf", "piercing", ["weapon", "magical"], 11),
        ("Werewolf", "bludgeoning", [], 11),
        ("Xorn", "bludgeoning", ["weapon"], 11),
        ("Archmage", "fire", ["spell"], 5),
        ("Archmage", "slashing", ["weapon"], 11),
    ],
)
def test_defenses_change_11_damage(monster, damage_type, tags, expected):
    game = start_duel(monster)
    assert deal_damage(game.state, game["Foe"], [DamagePart(11, damage_type)], tags=tags) == expected


def test_condition_immunity_blocks_the_condition():
    game = start_duel("Skeleton")
    game.resolve("add_condition", target="Foe", condition="poisoned")
    assert list_conditions(game["Foe"]) == []


@pytest.mark.parametrize(
    ("monster", "weapon", "dice", "damage", "conditions"),
    [
        ("Wolf", "Bite", [10, 1, 2, 10], [5], ["prone"]),
        ("Wolf", "Bite", [10, 1, 2, 11], [5], []),
        ("Ghoul", "Claws", [10, 1, 1, 9], [4], ["paralyzed"]),
        ("Giant Spider", "Bite", [10, 4, 11, 3, 4], [7, 3], []),
        ("Giant Spider", "Bite", [20, 4, 4, 10, 3, 4], [11, 7], []),
        ("Giant Centipede", "Bite", [10, 1, 11], [3], []),
        ("Crocodile", "Bite", [10, 5], [7], ["grappled", "restrained"]),
        ("Guard", "Spear (two-handed)", [10, 8], [9], []),
        ("Bugbear", "Javelin (thrown)", [10, 6], [8], []),
        ("Djinni", "Scimitar (thunder)", [10, 1, 1, 6], [13], []),
    ],
)
def test_attack_applies_its_damage_and_rider(monster, weapon, dice, damage, conditions):
    game = start_duel(monster)
    assert list_damage(attack_dummy(game, weapon, dice)) == damage
    assert list_conditions(game["Dummy"]) == conditions


def test_ghoul_does_not_paralyze_an_elf():
    game = Game({"Ana": {"class": "fighter", "race": "elf", "level": 5}}, ["Ghoul"])
    game.skip_to_turn("Ghoul")
    game.resolve("attack", "Ghoul", weapon="Claws", target="Ana", dice=[19, 1, 1])
    assert list_conditions(game["Ana"]) == []


@pytest.mark.parametrize(
    ("monster", "weapon", "dice", "escape"),
    [
        ("Crocodile", "Bite", [10, 5], {"action_type": "escape"}),
        ("Giant Spider", "Web", [10], {"action_type": "use", "feature": "Break Free"}),
    ],
)
@pytest.mark.parametrize(("face", "is_free"), [(11, False), (12, True)])
def test_escape_needs_the_listed_dc_of_12(monster, weapon, dice, escape, face, is_free):
    game = start_duel(monster)
    attack_dummy(game, weapon, dice)
    game.reload_state()
    game.resolve("end_turn")
    game.resolve(actor="Dummy", dice=[face], **escape)
    assert ("restrained" not in list_conditions(game["Dummy"])) == is_free


def test_cockatrice_petrifies_after_a_second_failed_save():
    game = start_duel("Cockatrice")
    attack_dummy(game, "Bite", [10, 1, 10])
    game.resolve("end_turn")
    assert list_conditions(game["Dummy"]) == ["restrained"]
    game.resolve("end_turn", dice=[10])
    assert list_conditions(game["Dummy"]) == ["petrified"]


def test_life_drain_accumulates():
    game = start_duel("Specter")
    for expected in (994, 988):
        attack_dummy(game, "Life Drain", [10, 1, 2, 3, 1])
        assert game.get_sheet("Dummy")["hit_points"]["max"] == expected
        game.skip_to_turn("Foe")


def test_consecutive_attacks_follow_the_multiattack():
    game = start_duel("Owlbear")
    attack_dummy(game, "Claws")
    assert {"Beak", "Claws"} & set(game.list_legal_labels("Foe")) == {"Beak"}
    assert list_facts(attack_dummy(game, None), "attack")[0]["name"] == "Beak"
    with pytest.raises(IllegalAction, match="no action left"):
        attack_dummy(game, "Beak")
    game.skip_to_turn("Foe")
    attack_dummy(game, "Claws")
    with pytest.raises(IllegalAction, match=r"no Claws left\. Legal options: Beak"):
        attack_dummy(game, "Claws")


@pytest.mark.parametrize(
    ("monster", "weapon", "expected"),
    [
        ("Bandit Captain", None, ["Scimitar", "Scimitar", "Dagger"]),
        ("Medusa", "Longbow", ["Longbow", "Longbow"]),
        ("Dragon Turtle", "Claw", ["Bite", "Claw", "Claw"]),
        ("Hydra", None, ["Bite"] * 5),
    ],
)
def test_multiattack_makes_the_listed_attacks(monster, weapon, expected):
    result = use_feature(start_duel(monster), "Multiattack", weapon=weapon)
    assert [fact["name"] for fact in list_facts(result, "attack")] == expected


def test_breath_options_share_a_recharge_of_5_or_6():
    game = start_duel("Brass Dragon Wyrmling")
    assert list_damage(use_feature(game, "Fire Breath", [11, 6, 6, 6, 5])) == [11]
    for face, is_available in [(4, False), (5, True)]:
        game.resolve("end_turn")
        game.resolve("end_turn", dice=[face])
        assert ("Sleep Breath" in game.list_legal_labels("Foe")) == is_available


def test_successful_save_gives_immunity_to_frightful_presence():
    game = start_duel("Adult Red Dragon")
    use_feature(game, "Frightful Presence", [19])
    game.skip_to_turn("Foe")
    assert "unaffected" in use_feature(game, "Frightful Presence", [])["lines"][-1]


def test_legendary_actions_need_another_creatures_turn():
    game = start_duel("Adult Red Dragon")
    with pytest.raises(IllegalAction, match="only on another"):
        use_feature(game, "Tail Attack")
    game.resolve("end_turn")
    assert list_damage(use_feature(game, "Wing Attack", [20, 1, 1])) == [10]
    assert count_remaining_resource(game["Foe"], "Legendary Actions") == 1
    with pytest.raises(IllegalAction, match="has taken a legendary action"):
        use_feature(game, "Tail Attack")
    game.resolve("end_turn")
    assert count_remaining_resource(game["Foe"], "Legendary Actions") == 3


def test_legendary_resistance_has_three_uses():
    game = start_duel("Adult Red Dragon")
    results = [game.resolve("save", "Foe", ability="int", dc=20, dice=[2]) for _ in range(4)]
    assert [list_facts(result, "save")[0]["success"] for result in results] == [True, True, True, False]


@pytest.mark.parametrize(
    ("monster", "spell", "resource", "remaining"),
    [("Mage", "Fireball", "spell_slot_3", 2), ("Drow", "Faerie Fire", "Faerie Fire", 0)],
)
def test_spell_spends_a_slot_or_a_daily_use(monster, spell, resource, remaining):
    game = start_duel(monster)
    game.resolve("cast", "Foe", spell=spell, target="Dummy")
    assert count_remaining_resource(game["Foe"], resource) == remaining


@pytest.mark.parametrize(("ally_zone", "mode", "damage"), [("a", "advantage", 8), ("b", "", 2)])
def test_pack_tactics_and_martial_advantage_need_an_adjacent_ally(ally_zone, mode, damage):
    foe = {"name": "Foe", "monster": "Hobgoblin", "traits": ["Pack Tactics"]}
    game = Game({}, [foe, DUMMY, {"name": "Wolf", "zone": ally_zone}], zones=["a", "b"])
    game["Dummy"].side = "party"
    result = attack_dummy(game, "Longsword", [10, 10, 1, 3, 3] if mode else [10, 1])
    assert (list_facts(result, "attack")[0]["mode"], list_damage(result)) == (mode, [damage])


def test_magic_resistance_gives_advantage_against_a_spell():
    game = start_duel("Acolyte", {"name": "Dummy", "monster": "Imp"})
    result = game.resolve("cast", "Foe", spell="Sacred Flame", target="Dummy")
    assert list_facts(result, "save")[0]["mode"] == "advantage"


@pytest.mark.parametrize(("damage_type", "status", "hit_points"), [("slashing", "active", 10), ("fire", "dead", 0)])
def test_troll_regenerates_from_0_unless_burned(damage_type, status, hit_points):
    game = start_duel("Troll")
    game.resolve("end_turn")
    game.resolve("damage", target="Foe", amount=90, damage_type=damage_type)
    assert "unconscious" in list_conditions(game["Foe"])
    game.resolve("end_turn")
    assert (game["Foe"].status, game["Foe"].hit_points) == (status, hit_points)


@pytest.mark.parametrize(
    ("damage_type", "dice", "hit_points"), [("slashing", [7], 1), ("slashing", [6], 0), ("radiant", [], 0)]
)
def test_undead_fortitude_has_a_dc_of_5_plus_the_damage(damage_type, dice, hit_points):
    game = start_duel("Zombie")
    game["Foe"].hit_points = 3
    game.resolve("damage", target="Foe", amount=5, damage_type=damage_type, dice=dice)
    assert game["Foe"].hit_points == hit_points


@pytest.mark.parametrize(("dice", "is_hit"), [([13], False), ([14, 1], True)])
def test_parry_adds_2_to_an_armor_class_of_15(dice, is_hit):
    game = start_duel("Guard", {"name": "Dummy", "monster": "Noble"})
    assert list_facts(attack_dummy(game, "Spear", dice), "attack")[0]["hit"] == is_hit


def test_swarm_deals_less_damage_at_half_hit_points():
    game = start_duel("Swarm of Rats")
    game["Foe"].hit_points = 12
    assert list_damage(attack_dummy(game, "Bites", [15, 4])) == [4]


def test_charge_needs_a_move():
    game = start_duel("Boar", DUMMY | {"zone": "b"}, zones=["a", "b"])
    game.resolve("move", "Foe", zone="b")
    assert list_damage(attack_dummy(game, "Tusk", [10, 2, 5, 10])) == [8]
    assert list_conditions(game["Dummy"]) == ["prone"]


def test_death_burst_damages_the_enemies_in_the_zone():
    result = start_duel("Magmin").resolve("damage", target="Foe", amount=20, dice=[10, 3, 4])
    assert list_damage(result) == [20, 7]


def test_absorption_heals():
    game = start_duel("Iron Golem")
    game["Foe"].hit_points = 100
    game.resolve("damage", target="Foe", amount=20, damage_type="fire")
    assert game["Foe"].hit_points == 120


def test_coverage_distinguishes_enforced_counted_and_manual_rules():
    start_duel("Goblin")
    coverage = list_coverage()
    rows = {row.name: row for row in (*coverage["Monster actions"], *coverage["Monster traits"])}
    names = ("Fire Breath", "Pack Tactics", "Leadership", "Swallow", "Split")
    assert [rows[name].level for name in names] == ["enforced", "enforced", "counted", "dm", "dm"]
    assert rows["Slowing Breath"].note
    assert not rows["Fire Breath"].note
