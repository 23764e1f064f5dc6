import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.encounters import add_foes, play_automatic_turns, start_encounter
from rpd.features.rules.core.resolver import resolve_actions, run_transaction
from rpd.features.rules.core.storage import dump_state
from tests.features.rules.dnd5e.combat_support import SOLDIER, expect_error, get_attack_mode, get_fact
from tests.features.rules.support import Game, list_facts

ZONES = ["road", "bridge", "tower"]


@pytest.fixture
def game():
    return Game({"Ana": SOLDIER, "Bo": SOLDIER}, ["Ogre"], zones=ZONES)


@pytest.mark.parametrize("action_type", ["attack", "dash", "dodge", "disengage", "hide", "help", "grapple", "shove"])
def test_action_is_rejected_out_of_turn_and_after_another_action(game, action_type):
    assert "Ana: Longsword" in expect_error(game, "not_your_turn", action_type, "Bo", target="Ogre").options
    game.resolve("dodge", "Ana")
    options = expect_error(game, "action_spent", action_type, "Ana", target="Ogre").options
    assert {"Move to bridge", "end_turn"} <= set(options)
    assert "Longsword" not in options


def test_move_reaches_an_adjacent_zone_and_dash_adds_a_move():
    game = Game({"Ana": SOLDIER}, [{"name": "Ogre", "zone": "tower"}], zones=ZONES)
    expect_error(game, "unreachable_zone", "move", zone="tower")
    game.resolve("move", zone="bridge", dice=[])
    expect_error(game, "movement_spent", "move", zone="tower")
    game.resolve("dash")
    game.resolve("move", zone="tower")
    assert game["Ana"].zone == "tower"
    expect_error(game, "movement_spent", "move", zone="bridge")


def test_melee_attack_on_another_zone_is_out_of_range(game):
    game["Ogre"].zone = "bridge"
    expect_error(game, "out_of_range", "attack", target="Ogre", weapon="Longsword")


def test_opportunity_attack_spends_the_one_reaction(game):
    game.resolve("move", zone="bridge", dice=[12, 1, 1])
    assert (game["Ana"].hit_points, game["Ana"].zone) == (6, "bridge")
    game.resolve("end_turn")
    game.resolve("move", zone="bridge", dice=[])


def test_opportunity_attack_that_drops_the_target_prevents_the_move(game):
    game.resolve("move", zone="bridge", dice=[12, 4, 4])
    assert (game["Ana"].status, game["Ana"].zone) == ("dying", "road")


def test_disengage_lasts_for_one_turn(game):
    game.resolve("disengage")
    game.resolve("move", zone="bridge", dice=[])
    game.resolve("end_turn")
    assert not game["Ana"].effects


@pytest.mark.parametrize(("target", "condition"), [("Ogre", "stunned"), ("Ogre", "blinded"), ("Ana", "invisible")])
def test_opportunity_attack_needs_a_reaction_and_sight(game, target, condition):
    game.resolve("add_condition", target=target, condition=condition)
    game.resolve("move", zone="bridge", dice=[])


@pytest.mark.parametrize(
    ("policy", "answers", "expected_hit_points"),
    [("ask", [], None), ("ask", [True], 55), ("ask", [False], 59), ("auto", [], 55), ("never", [], 59)],
)
def test_player_opportunity_attack_pauses_unless_automatic(policy, answers, expected_hit_points):
    game = Game({"Ana": SOLDIER}, ["Ogre"], zones=ZONES)
    game["Ana"].reactions["*"] = policy
    game.skip_to_turn("Ogre")
    resolution = run_transaction(
        game.state.ruleset,
        dump_state(game.state),
        lambda sides: 9 if sides == 20 else 0,
        lambda state: resolve_actions(state, [Action(type="move", zone="bridge")]),
        answers,
    )
    if expected_hit_points is None:
        pending = resolution.pending_reaction
        assert (pending.creature_name, pending.reaction, resolution.changes) == ("Ana", "Opportunity Attack", [])
    else:
        ogre = resolution.state.creatures["Ogre"]
        assert (resolution.pending_reaction, ogre.hit_points, ogre.zone) == (None, expected_hit_points, "bridge")


def test_dodge_lasts_until_the_next_turn_or_a_speed_of_zero(game):
    game.resolve("dodge")
    game.skip_to_turn("Ogre")
    game.resolve("attack", target="Ana", dice=[20, 2])
    assert get_fact(game.resolve("save", "Ana", ability="dex", dc=12, dice=[1, 10]), "save")["success"]
    game.resolve("add_condition", target="Ana", condition="grappled")
    game.resolve("save", "Ana", ability="dex", dc=12, dice=[1])
    game.skip_to_turn("Ana")
    assert not game["Ana"].find_effect("Dodge")


@pytest.mark.parametrize("target", ["Bo", "Ogre"])
def test_help_gives_advantage_on_the_first_attack_only(target):
    game = Game({"Ana": SOLDIER, "Bo": SOLDIER | {"level": 5}}, ["Ogre"])
    game.resolve("help", target=target)
    game.resolve("end_turn")
    assert [get_attack_mode(game, "Bo") for _ in range(2)] == ["advantage", ""]


def test_help_gives_advantage_on_one_check_outside_an_encounter():
    game = Game({"Ana": SOLDIER, "Bo": SOLDIER})
    expect_error(game, "invalid_target", "help", "Ana", target="Ana")
    game.resolve("help", "Ana", target="Bo")
    game.resolve("check", "Bo", skill="athletics", dice=[1, 2])
    game.resolve("check", "Bo", skill="athletics", dice=[1])


@pytest.mark.parametrize(("face", "expected_modes"), [(6, ["", ""]), (7, ["disadvantage", "advantage"])])
def test_hide_must_exceed_passive_perception(face, expected_modes):
    game = Game({"Ana": SOLDIER | {"level": 4, "equipment": ["Longsword"]}}, ["Ogre"])
    game.resolve("hide", dice=[face])
    game.resolve("end_turn")
    modes = [get_attack_mode(game, "Ogre")]
    game.resolve("end_turn")
    assert [*modes, get_attack_mode(game, "Ana")] == expected_modes
    assert not game["Ana"].find_effect("Hidden")


@pytest.mark.parametrize(("action_type", "condition"), [("grapple", "grappled"), ("shove", "prone")])
@pytest.mark.parametrize(("face", "is_success"), [(9, False), (10, True)])
def test_contest_against_a_total_of_14_fails_on_a_tie(game, action_type, condition, face, is_success):
    game.resolve(action_type, target="Ogre", dice=[10, face])
    assert game.get_sheet("Ogre")["conditions"] == [condition] * is_success


def test_grapple_replaces_one_attack_and_has_a_size_limit():
    game = Game({"Ana": SOLDIER | {"level": 5}}, ["Ogre", "Hill Giant"])
    game.resolve("grapple", target="Ogre")
    assert expect_error(game, "invalid_target", "grapple", target="Hill Giant").options == ("Ogre",)
    expect_error(game, "action_spent", "attack", target="Ogre")


def test_grappled_creature_cannot_move_until_it_escapes(game):
    game.resolve("grapple", target="Ogre", dice=[1, 20])
    game.skip_to_turn("Ogre")
    expect_error(game, "zero_speed", "move", zone="bridge")
    game.resolve("escape", dice=[10, 11])
    assert game.get_sheet("Ogre")["conditions"] == ["grappled"]
    game.skip_to_turn("Ogre")
    game.resolve("escape", dice=[10, 12])
    assert "Move to bridge" in game.list_legal_labels("Ogre")


@pytest.mark.parametrize(
    ("action_type", "fields"),
    [("add_condition", {"target": "Ana", "condition": "stunned"}), ("move", {"zone": "bridge", "dice": [1]})],
)
def test_grapple_ends_if_the_grappler_is_incapacitated_or_leaves(game, action_type, fields):
    game.resolve("grapple", target="Ogre", dice=[1, 20])
    game.resolve(action_type, **fields)
    assert game.get_sheet("Ogre")["conditions"] == []


def test_shove_to_a_zone_provokes_no_opportunity_attack(game):
    game.resolve("shove", target="Ogre", zone="bridge", dice=[1, 20])
    assert (game["Ogre"].zone, game.get_sheet("Ogre")["conditions"]) == ("bridge", [])


def test_standing_up_spends_the_move(game):
    expect_error(game, "not_prone", "stand")
    game.resolve("add_condition", target="Ana", condition="prone")
    expect_error(game, "movement_spent", "move", zone="bridge")
    game.resolve("stand")
    expect_error(game, "movement_spent", "move", zone="bridge")
    assert get_attack_mode(game, "Ana") == ""


@pytest.mark.parametrize("weapons", [("Shortsword", "Handaxe"), ("Shortsword", "Shortsword")])
def test_offhand_attack_is_a_bonus_action_with_no_damage_modifier(weapons):
    game = Game({"Ana": SOLDIER | {"equipment": list(weapons)}}, ["Ogre"])
    game.resolve("attack", weapon=weapons[0], dice=[10, 2])
    assert f"{weapons[1]} (off-hand)" in game.list_legal_labels("Ana")
    game.resolve("attack", weapon=weapons[1], dice=[6, 2])
    assert game["Ogre"].hit_points == 59 - 5 - 2
    expect_error(game, "action_spent", "attack", weapon=weapons[1])


@pytest.mark.parametrize("equipment", [["Shortsword"], ["Longsword", "Dagger"], ["Shortsword", "Shield", "Dagger"]])
def test_offhand_attack_needs_two_light_weapons_and_no_shield(equipment):
    game = Game({"Ana": SOLDIER | {"equipment": equipment}}, ["Ogre"])
    game.resolve("attack", weapon=equipment[0])
    expect_error(game, "action_spent", "attack", weapon=equipment[-1])


@pytest.mark.parametrize(
    ("zone", "expected_mode"), [("road", "disadvantage"), ("bridge", ""), ("tower", "disadvantage")]
)
def test_ranged_attack_has_disadvantage_in_melee_and_at_long_range(zone, expected_mode):
    game = Game({"Ana": SOLDIER | {"equipment": ["Sling"]}}, [{"name": "Ogre", "zone": zone}], zones=ZONES)
    assert get_attack_mode(game, "Ana", weapon="Sling") == expected_mode


@pytest.mark.parametrize(("cover", "lowest_face"), [(None, 6), ("half", 8), ("three_quarters", 11)])
def test_cover_raises_armor_class(game, cover, lowest_face):
    expect_error(Game({"Ana": SOLDIER}, ["Ogre"]), "total_cover", "attack", cover="total")
    game.resolve("attack", cover=cover, dice=[lowest_face - 1])
    game.resolve("end_turn")
    game.resolve("attack", cover=cover, dice=[lowest_face, 1])


def test_surprised_creature_loses_its_first_turn_and_reactions_until_it_ends():
    game = Game({"Ana": SOLDIER})
    add_foes(game.state, [{"name": "Ogre"}])
    game.faces.extend([20, 1])
    start_encounter(game.state, zones=ZONES, surprised=["Foes"])
    game.resolve("move", zone="bridge", dice=[])
    game.resolve("dash")
    game.resolve("move", zone="road")
    game.resolve("end_turn", dice=[])
    assert list_facts(game.resolve("move", zone="bridge"), "attack")


def test_surprised_player_cannot_act_and_is_skipped():
    game = Game({"Ana": SOLDIER})
    add_foes(game.state, [{"name": "Goblin"}])
    game.faces.extend([20, 1])
    start_encounter(game.state, surprised=["ana"])
    assert game.list_legal_labels("Ana") == []
    expect_error(game, "surprised", "attack")
    play_automatic_turns(game.state)
    assert (game.state.encounter.round, game.state.encounter.current) == (2, "Ana")


def test_unavailable_actions_have_reasons():
    game = Game({"Ana": SOLDIER}, [{"name": "Ogre", "zone": "tower"}], zones=ZONES)

    def get_codes(name):
        return {
            entry.label: entry.code for entry in game.state.ruleset.list_unavailable_actions(game.state, game[name])
        }

    expected = {"Longsword": "no_target", "Stand": "not_prone", "Move to tower": "unreachable_zone"}
    assert expected.items() <= get_codes("Ana").items()
    assert "Dash" not in get_codes("Ana")
    game.resolve("dodge")
    assert (get_codes("Ana")["Dash"], get_codes("Ogre")["Greatclub"]) == ("action_spent", "not_your_turn")


def test_spell_with_no_slot_is_unavailable():
    game = Game({"Ana": {"class": "wizard", "spells": ["Magic Missile", "Fire Bolt"]}}, ["Ogre"])
    game["Ana"].spent["spell_slot_1"] = 2
    codes = {entry.label: entry.code for entry in game.state.ruleset.list_unavailable_actions(game.state, game["Ana"])}
    assert (codes["Magic Missile"], "Fire Bolt" in codes) == ("no_spell_slot", False)
