import re
from fractions import Fraction
from pathlib import Path

import pytest

from rpd.features.rules.catalog import SHIPPED_DIRECTORY, RulesetCatalog
from rpd.features.rules.declarative.loader import MAX_FILE_BYTES
from tests.support.toml_rules import Campaign, expect_illegal_action, get_fact

DOCS_PAGE = Path(__file__).parents[4] / "docs/rulesets.md"
[DICE_POOL] = re.findall(r"```toml\n(.*?)```", DOCS_PAGE.read_text("utf-8"), re.DOTALL)
ROLL_UNDER = """
title = "Delve"
description = "Roll d20 under an ability."
hit_points = "Vigor"
abilities = { label = "Abilities", min = 3, max = 18, defaults = { Might = 12 } }
resources.Vigor = { max = "MIGHT/2" }
combat = { initiative = "d6", dc = "ARMOR", unarmed = { rating = "Might", damage = "d4" } }
[roll]
sides = 20
prefer = "low"
dc = 0
outcomes = [{ name = "pass", rank = 1, when = "ROLL <= RATING and ROLL > DC" }, { name = "fail", rank = 0 }]
"""


def write_ruleset(directory, text, name="heist"):
    (path := directory / f"{name}.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_rulesets_are_listed_by_language_and_matched_without_case(tmp_path):
    write_ruleset(tmp_path, DICE_POOL, "Heist")
    catalog = RulesetCatalog(tmp_path)
    titles = {summary.name: summary.title for summary in catalog.list_rulesets("zh")}
    assert titles == {"5e": "第五版", "2d6": "2d6 故事", "percentile": "百分骰恐怖", "heist": "劫案"}
    assert catalog.get_ruleset("HEIST").name == "heist"
    assert set(expect_illegal_action("unknown_ruleset", catalog.get_ruleset, "../heist").options) == set(titles)


def test_the_documented_dice_pool_has_binomial_probabilities(tmp_path):
    campaign = Campaign(write_ruleset(tmp_path, DICE_POOL))
    campaign.create_sheet("Kit", abilities={"Finesse": 3})
    check = {"actor": "Kit", "ability": "Finesse"}
    # No die of three shows 5 or 6 in 4³ = 64 cases, and 3³ = 27 of those have no 1 either.
    expected = {"success": Fraction(152, 216), "botch": Fraction(37, 216), "failure": Fraction(27, 216)}
    assert campaign.enumerate_outcomes(**check) == expected
    assert campaign.enumerate_outcomes(**check, dc=2, disadvantage=True)["success"] == Fraction(1, 9)
    assert campaign.resolve_reference("Kit", "finesse") == "3d6>=5"
    campaign.resolve_action("check", [1, 2, 2], **check)
    assert campaign.get_resource("Kit", "Heat") == 1
    campaign.start_encounter({"name": "Guard"}, faces=[6, 1])
    campaign.resolve_action("attack", [5, 6], target="Guard")
    assert campaign.get_resource("Guard", "Grit") == 2


def test_a_roll_under_d20_system_needs_no_code(tmp_path):
    campaign = Campaign(write_ruleset(tmp_path, ROLL_UNDER))
    assert campaign.create_sheet("Ash")["hit_points"]["max"] == 6
    assert campaign.enumerate_outcomes(actor="Ash", ability="Might", advantage=True)["pass"] == 1 - Fraction(8, 20) ** 2
    campaign.start_encounter({"name": "Crab", "hit_points": 5, "armor": 3}, faces=[6, 1])
    assert not get_fact(campaign.resolve_action("attack", [3], target="Crab"), "attack")["hit"]


def test_a_file_with_bom_and_crlf_has_the_same_definition(tmp_path):
    text = (SHIPPED_DIRECTORY / "percentile.toml").read_text("utf-8")
    write_ruleset(tmp_path, "\ufeff" + text.replace("\n", "\r\n"))
    catalog = RulesetCatalog(tmp_path)
    assert catalog.get_ruleset("heist").definition == catalog.get_ruleset("percentile").definition


@pytest.mark.parametrize(
    ("text", "expected_cause"),
    [
        (ROLL_UNDER.replace("sides", "side"), "roll.side: Extra inputs"),
        (ROLL_UNDER.replace("MIGHT/2", "MIGTH/2"), "resources.Vigor.max: 'MIGTH' is not one of: MIGHT"),
        (ROLL_UNDER.replace("MIGHT/2", "d6"), "resources.Vigor.max: dice are not allowed"),
        (ROLL_UNDER.replace('"d4"', '"exit()"'), "combat.unarmed.damage: 'exit()' is not a number"),
        (ROLL_UNDER.replace("ROLL <=", "ROLL ="), "roll.outcomes.0.when: 'ROLL = RATING' is not a comparison"),
        (ROLL_UNDER.replace("rank = 0", 'rank = 0, when = "1 < 2"'), "roll.outcomes.1.when: the last outcome"),
        (ROLL_UNDER.replace('= "Vigor"', '= "Life"'), "hit_points: 'Life' is not one of: Vigor"),
        (ROLL_UNDER.replace("Might = 12", "Might = 12, Roll = 9"), "ROLL: the name is reserved"),
        (ROLL_UNDER.replace("= 12", "= 19"), "abilities.defaults.Might: must be from 3 to 18"),
        ("title = \n", "line 1"),
        (b"\xff\xfe", "utf-8"),
        ("a = " + "[" * 5000, "cannot be used"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than 256 KB"),
    ],
    ids=lambda value: str(value)[:30].strip(),
)
def test_a_malformed_file_is_named_with_its_cause_and_the_others_still_load(tmp_path, text, expected_cause):
    write_ruleset(tmp_path, text)
    catalog = RulesetCatalog(tmp_path)
    message = expect_illegal_action("invalid_ruleset", catalog.get_ruleset, "heist").message
    assert "heist.toml" in message
    assert expected_cause in message
    assert [summary.name for summary in catalog.list_rulesets()] == ["5e", "2d6", "percentile"]


def test_a_sheet_survives_an_edit_that_removes_its_names_and_the_reverse_edit(tmp_path):
    path = write_ruleset(tmp_path, (original_text := (SHIPPED_DIRECTORY / "percentile.toml").read_text("utf-8")))
    campaign, catalog = Campaign(path), RulesetCatalog(tmp_path)
    campaign.create_sheet("Edith", skills={"Notice": 70}, equipment=["Knife"])
    campaign.resolve_action("damage", target="Edith", amount=7, damage_type="Sanity")
    campaign.resolve_action("damage", target="Edith", amount=1)
    original_sheet = campaign.get_sheet("Edith")
    write_ruleset(tmp_path, ROLL_UNDER)
    campaign.ruleset = catalog.get_ruleset("heist")
    assert campaign.get_sheet("Edith")["hit_points"]["current"] == 6
    assert get_fact(campaign.resolve_action("check", [12], actor="Edith", ability="Might"), "check")["success"]
    write_ruleset(tmp_path, original_text)
    campaign.ruleset = catalog.get_ruleset("heist")
    assert campaign.get_sheet("Edith") == original_sheet


@pytest.mark.parametrize("name", ["percentile", "2d6"])
def test_every_label_of_a_shipped_sheet_is_translated(name):
    campaign = Campaign(name)
    definition = campaign.ruleset.definition
    campaign.create_sheet("Kit", equipment=list(definition.items))
    campaign.resolve_batch(
        *({"type": "add_condition", "target": "Kit", "condition": key} for key in definition.conditions)
    )
    labels = [item["label"] for group in campaign.get_sheet("Kit")["groups"] for item in (group, *group["fields"])]
    assert len(labels) > 30
    assert [label for label in labels if label["zh"].isascii()] == []
