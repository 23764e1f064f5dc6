import random
import tomllib
from contextlib import suppress

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.features.rules.catalog import SHIPPED_DIRECTORY
from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.encounters import end_encounter
from rpd.features.rules.core.errors import IllegalAction
from tests.support.toml_rules import Campaign

SHIPPED_NAMES = ["percentile", "2d6"]


def generate_action(generator, campaign):
    definition, names = campaign.ruleset.definition, list(campaign.load_state().creatures)
    choices = {
        "type": list(campaign.ruleset.action_types),
        "actor": names,
        "target": names,
        "skill": [*definition.default_ratings, *definition.resources],
        "amount": [None, 0, 1, "d6", "d4-3", 50],
        "damage_type": list(definition.resources),
        "condition": [*definition.conditions, "wet"],
        "duration": [None, 2],
        "item": [*definition.items, "Spoon"],
        "kind": [*definition.rests, "nap"],
        "against": [None, None, *names],
    }
    return {field: generator.choice(values) for field, values in choices.items()}


def play_step(generator, campaign):
    """Resolve one offered action, which must be legal, and one random action, which may be illegal."""
    state = campaign.load_state()
    if state.encounter is None:
        foe = {"name": generator.choice([*campaign.ruleset.definition.foes]), "count": 2, "zone": "far"}
        campaign.start_encounter(foe, zones=["near", "far"])
    elif generator.random() < 0.1:
        campaign.run_operation(end_encounter)
    for name in ("Ann", "Bo"):
        if legal_actions := campaign.list_legal_actions(name):
            legal = generator.choice(legal_actions)
            campaign.resolve_batch(legal.action.model_dump() | {"targets": legal.target_names[:1]})
    with suppress(IllegalAction):
        campaign.resolve_batch(generate_action(generator, campaign))


@pytest.mark.parametrize("name", SHIPPED_NAMES)
@pytest.mark.parametrize("seed", range(6))
def test_offered_actions_are_legal_and_stored_resources_stay_within_bounds(name, seed):
    generator = random.Random(seed)
    campaign = Campaign(name, generator.randrange)
    for character in ("Ann", "Bo"):
        campaign.create_sheet(character, equipment=list(campaign.ruleset.definition.items))
    for _ in range(30):
        play_step(generator, campaign)
        for creature in campaign.load_state().creatures.values():
            resources = campaign.get_sheet(creature.name)["resources"]
            stored_values = {"resource:Health": creature.hit_points} | creature.counters
            assert all(0 <= stored_values[f"resource:{key}"] <= value["max"] for key, value in resources.items())
            assert creature.hit_points > 0 or not creature.is_active
            assert creature.money >= 0
            assert all(quantity > 0 for quantity in creature.inventory.values())


def list_slots(node):
    """Return (container, key) for every value in `node`."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [slot for key in keys if key != "translations" for slot in ((node, key), *list_slots(node[key]))]


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_a_mutated_file_either_plays_or_raises_illegal_action(tmp_path, name):
    generator, text, loaded_count = random.Random(0), (SHIPPED_DIRECTORY / f"{name}.toml").read_text("utf-8"), 0
    values = [0, -1, 10**7, 999_999, 1.5, True, "", "1/0", "d0", "1 < 2", "Luck", "999d6", [], {}, [{}]]
    for _ in range(40):
        document = tomllib.loads(text.partition("[rules]")[0])
        container, key = generator.choice(list_slots(document))
        container[key] = generator.choice(values)
        (path := tmp_path / "mutant.toml").write_text(tomlkit.dumps(document), "utf-8")
        with suppress(IllegalAction):
            campaign = Campaign(path, generator.randrange)
            loaded_count += 1
            for character in ("Ann", "Bo"):
                campaign.create_sheet(character)
            for _ in range(3 if campaign.ruleset.definition.foes else 0):
                play_step(generator, campaign)
    assert 0 < loaded_count < 40


@settings(derandomize=True, max_examples=200)
@given(st.text("0123456789d+-*/ X_²(", max_size=12))
def test_a_formula_evaluates_to_an_integer_or_raises_illegal_action(formula):
    with suppress(IllegalAction):
        assert isinstance(evaluate_formula(formula, {"X": 0}, lambda sides: sides), int)
