"""The simulator, and the agreement of sampled outcomes with exact probabilities."""

import json
from statistics import fmean, stdev

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from rpd.errors import Invalid
from rpd.features.rules.dnd5e.ruleset import load_ruleset
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.simulation import build_initial_state, play_encounter, simulate_encounter
from tests.features.rules.support import Game, list_facts

SAMPLE_COUNT = 2000
ENCOUNTER = [
    "simulate",
    "--party",
    "fighter:5",
    "--party",
    "fighter:5",
    "--foe",
    "Ogre:2",
    "--runs",
    "20",
    "--seed",
    "1",
]


def sample_results(monster, target_fields, action_type, **fields):
    game = Game({}, [monster, {"name": "Dummy", "hit_points": 1000, "armor_class": 15, **target_fields}], seed=1)
    game.state.encounter, game["Dummy"].side = None, "party"
    for _ in range(SAMPLE_COUNT):
        game["Dummy"].hit_points, game[monster].spent = 1000, {}
        yield game.resolve(action_type, monster, target="Dummy", **fields)


def sum_damage(result):
    return sum(fact["amount"] for fact in list_facts(result, "damage"))


def assert_mean(samples, expected):
    assert fmean(samples) == pytest.approx(expected, abs=3.5 * stdev(samples) / SAMPLE_COUNT**0.5)


def assert_rate(outcomes, chance):
    assert fmean(outcomes) == pytest.approx(chance, abs=3.5 * (chance * (1 - chance) / SAMPLE_COUNT) ** 0.5)


@pytest.mark.parametrize(
    ("fields", "target_fields", "hit_chance", "critical_chance"),
    [
        ({}, {}, 0.6, 0.05),
        ({"advantage": True}, {}, 1 - 0.4**2, 1 - 0.95**2),
        ({"disadvantage": True}, {}, 0.6**2, 0.05**2),
        ({}, {"armor_class": 40}, 0.05, 0.05),
        ({}, {"resistances": ["bludgeoning"]}, 0.6, 0.05),
    ],
)
def test_greatclub_matches_the_exact_probabilities(fields, target_fields, hit_chance, critical_chance):
    """An ogre has +6 to hit, and deals 2d8+4: a mean of 13, or 22 on a critical hit. Half of the totals are odd."""
    results = list(sample_results("Ogre", target_fields, "attack", weapon="Greatclub", **fields))
    attacks = [list_facts(result, "attack")[0] for result in results]
    mean_damage = hit_chance * 13 + critical_chance * 9
    if "resistances" in target_fields:
        mean_damage = (mean_damage - hit_chance / 2) / 2
    assert_rate([attack["hit"] for attack in attacks], hit_chance)
    assert_rate([attack["critical"] for attack in attacks], critical_chance)
    assert_mean(list(map(sum_damage, results)), mean_damage)


def test_save_for_half_matches_the_exact_probabilities():
    """The breath deals 6d6, a mean of 21, with DC 12. Half of it, rounded down, has a mean of 10.25."""
    results = list(sample_results("Hell Hound", {}, "use", feature="Fire Breath"))
    assert_rate([list_facts(result, "save")[0]["success"] for result in results], 0.45)
    assert_mean(list(map(sum_damage, results)), 0.55 * 21 + 0.45 * 10.25)


@pytest.mark.parametrize("level", [1, 5, 11, 20])
def test_every_class_deals_damage_in_a_simulation(level):
    for index in load_table("classes"):
        foe = {
            "name": "Ogre",
            "hit_points": 5 * level,
            "armor_class": 5,
            "abilities": {"dex": 1, "wis": 1},
            "attacks": [],
        }
        state = play_encounter(
            build_initial_state(load_ruleset(), {"Ana": {"class": index, "level": level}}, [foe], 1), ["a", "b"]
        )
        assert state.creatures["Ogre"].status == "dead", index


@pytest.mark.parametrize(
    ("foe", "rates"),
    [
        ({"name": "Rat"}, (1, 0, 0)),
        ({"name": "Tarrasque"}, (0, 1, 0)),
        ({"name": "Wall", "hit_points": 100_000, "attacks": []}, (0, 0, 1)),
    ],
)
def test_report_counts_wins_losses_and_draws(foe, rates):
    initial = build_initial_state(load_ruleset(), {"Ana": {"class": "fighter", "level": 5}}, [foe], 1)
    report = simulate_encounter(initial, 3)
    assert (report.win_rate, report.loss_rate, report.draw_rate) == rates
    assert report.down_rates == {"Ana": rates[1]}


def test_command_is_reproducible_and_prints_the_same_figures_as_text():
    first, second = (json.loads(CliRunner().invoke(app, [*ENCOUNTER, "--json"]).output) for _ in range(2))
    assert first == second
    assert (first["runs"], list(first["death_rates"])) == (20, ["Fighter 1", "Fighter 2"])
    assert f"Mean rounds: {first['mean_rounds']:.1f}" in CliRunner().invoke(app, ENCOUNTER).output


def test_command_reads_json_files(tmp_path):
    (party := tmp_path / "party.json").write_text(json.dumps([{"character": "Ana", "class": "rogue", "level": 3}]))
    (foe := tmp_path / "foe.json").write_text(json.dumps({"name": "Blob", "hit_points": 5, "xp": 75}))
    result = CliRunner().invoke(app, ["simulate", "--party", str(party), "--foe", str(foe), "--runs", "2", "--json"])
    report = json.loads(result.output)
    assert (list(report["death_rates"]), report["difficulty"]["xp"]) == (["Ana"], 75)


@pytest.mark.parametrize(
    ("party", "foe", "message"),
    [
        ("fighter:x", "Ogre", "must be a positive integer"),
        ("fighter", "Oger", "Ogre"),
        ("missing.json", "Ogre", "Cannot read"),
    ],
)
def test_command_rejects_invalid_arguments(party, foe, message):
    with pytest.raises(Invalid, match=message):
        CliRunner().invoke(app, ["simulate", "--party", party, "--foe", foe], catch_exceptions=False)
