import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.resolver import resolve_actions
from rpd.features.rules.dnd5e.effects import apply_effect
from rpd.features.rules.dnd5e.schema import EffectDefinition, Modifier
from tests.features.rules.dnd5e.combat_support import SOLDIER, expect_error, get_fact
from tests.features.rules.support import Game


@pytest.fixture
def game():
    return Game({"Ana": SOLDIER}, ["Ogre"])


@pytest.mark.parametrize("foes", [[], ["Ogre"]])
def test_rulings_cost_nothing_and_need_no_turn(foes):
    game = Game({"Ana": SOLDIER, "Bo": SOLDIER}, foes)
    assert get_fact(game.resolve("check", "Bo", skill="Athletics", dc=15, dice=[10]), "check")["success"]
    assert not get_fact(game.resolve("save", "Bo", ability="Wisdom", dc=12, dice=[10]), "save")["success"]
    game.resolve("damage", targets=["Ana", "Bo"], amount="2D6 + 1", dice=[3, 4])
    game.resolve("heal", target="Bo", amount=3)
    game.resolve("add_condition", targets=["Ana", "Bo"], condition="Poisoned", duration="1 hour")
    game.resolve("remove_condition", target="Bo", condition="poisoned")
    assert [(game[name].hit_points, len(game[name].effects)) for name in ("Ana", "Bo")] == [(4, 1), (7, 0)]


@pytest.mark.parametrize(("face", "is_success"), [(9, False), (10, True)])
def test_contested_check_fails_on_a_tie(game, face, is_success):
    result = game.resolve("check", "Ana", skill="athletics", against="Ogre", dice=[10, face])
    assert get_fact(result, "check")["success"] == is_success


@pytest.mark.parametrize(("duration", "round_count"), [(3, 3), ("3 rounds", 3), ("1 minute", 10)])
def test_condition_lasts_for_its_duration(game, duration, round_count):
    game.resolve("add_condition", target="Ogre", condition="blinded", duration=duration)
    for _ in range(round_count):
        game.skip_to_turn("Ogre")
        assert game.get_sheet("Ogre")["conditions"] == ["blinded"]
    game.resolve("end_turn")
    assert game.get_sheet("Ogre")["conditions"] == []


@pytest.mark.parametrize(
    ("code", "action_type", "fields"),
    [
        *(("invalid_amount", "damage", {"amount": amount}) for amount in (None, -1, "-1d6", "201d6", "999999*999999")),
        ("invalid_amount", "heal", {"amount": "150d6-150d6"}),
        *(("invalid_formula", "damage", {"amount": amount}) for amount in (10**30, "", "1d0", "1/0", "d6!", "²")),
        ("unknown_damage_type", "damage", {"amount": 1, "damage_type": "sonic"}),
        ("unknown_creature", "heal", {"amount": 1, "targets": ["Nobody"]}),
        ("unknown_condition", "add_condition", {"condition": "sleepy"}),
        ("invalid_duration", "add_condition", {"condition": "prone", "duration": -1}),
        ("invalid_duration", "add_condition", {"condition": "exhaustion", "duration": 1}),
        ("unknown_skill", "check", {"skill": "juggling"}),
        ("unknown_sense", "check", {"skill": "perception", "options": {"sense": []}}),
        ("unknown_ability", "save", {}),
        ("invalid_save", "save", {"ability": "death"}),
        ("action_too_large", "check", {"skill": "x" * 1_000_000}),
    ],
)
def test_invalid_ruling_is_rejected(game, code, action_type, fields):
    assert len(str(expect_error(game, code, action_type, target="Ana", **fields))) < 500


def test_batch_size_is_limited(game):
    with pytest.raises(IllegalAction, match="The limit is 50"):
        resolve_actions(game.state, [Action(type="end_turn")] * 51)


@pytest.mark.parametrize(
    ("reference", "expected", "expected_with_effects"),
    [
        ("STR", "3", "3"),
        ("Athletics", "d20+5", "2d20kl1+5"),
        ("animal handling", "d20+1", "2d20kl1+1"),
        ("intelligence check", "d20-1", "2d20kl1-1"),
        ("initiative", "d20+2", "2d20kl1+2"),
        ("dex save", "d20+2", "d20+1d4+2"),
        ("Constitution saving throw", "d20+4", "d20+1d4+4"),
        ("death_save", "d20", "d20+1d4"),
        ("longsword", "d20+5", "2d20kl1+5"),
        ("Longsword damage", "1d8+3", "1d8+5"),
        ("unarmed strike damage", "4", "6"),
        ("juggling", None, None),
    ],
)
def test_reference_includes_active_effects(game, reference, expected, expected_with_effects):
    assert game.state.ruleset.resolve_reference(game.state, game["Ana"], reference) == expected
    modifiers = (Modifier("bonus", "save", "1d4"), Modifier("bonus", "damage", "2", ("melee",)))
    apply_effect(game.state, game["Ana"], EffectDefinition("Test", ("poisoned",), modifiers))
    assert game.state.ruleset.resolve_reference(game.state, game["Ana"], reference) == expected_with_effects
