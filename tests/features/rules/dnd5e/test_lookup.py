import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.lookup import lookup_rule


@pytest.mark.parametrize(
    ("query", "kind", "name", "expected_text"),
    [
        ("FIREBALL", "spell", "Fireball", "range 150 feet"),
        ("prone", "condition", "Prone", "crawl"),
        ("goblin", "monster", "Goblin", "AC 15, HP 7"),
        ("chain mail", "item", "Chain Mail", "75 gp"),
        ("bag holding", "item", "Bag of Holding", "500 pounds"),
        ("sneak attack", "feature", "Sneak Attack", "1d6"),
        ("how do opportunity attacks work?", "rule", "Opportunity Attacks", "reaction"),
        ("falling damage", "rule", "Falling", "20d6"),
    ],
)
def test_best_match_is_first(query, kind, name, expected_text):
    entry = lookup_rule(query)[0]
    assert (entry.kind, entry.name) == (kind, name)
    assert expected_text in entry.text
    assert "Creative Commons" in entry.attribution


@pytest.mark.parametrize("query", ["deck of many things", "vampire", "creature", '" OR name:* NEAR('])
def test_result_size_is_bounded(query):
    entries = lookup_rule(query)
    assert 1 <= len(entries) <= 5
    assert sum(len(entry.text) for entry in entries) <= 6200


@pytest.mark.parametrize("query", ["", "?", "_", "\0", "zzzzqq", "火球"])
def test_unknown_query_has_no_result(query):
    assert lookup_rule(query) == []


def test_query_length_is_limited():
    with pytest.raises(IllegalAction, match="The limit is 200"):
        lookup_rule("x" * 201)
