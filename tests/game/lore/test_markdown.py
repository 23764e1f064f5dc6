import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic, find_pattern_error
from rpd.game.lore.markdown import parse_entry, render_entry, split_sections
from tests.support.lore import entry_strategy, file_strategy, parse_entries

INN = LoreEntry("Inn", "Warm.\nLoud.", keys=("inn", "tavern"), constant=True, order=80, links=("Mara",))
CANONICAL_TEXT = "# World\n\n## Inn\n<!-- keys: inn, tavern | constant | order: 80 | links: Mara -->\nWarm.\nLoud.\n"


@pytest.mark.parametrize(
    "text",
    [
        CANONICAL_TEXT,
        "\ufeff" + CANONICAL_TEXT.replace("\n", "\r\n"),
        "\ufeff" + CANONICAL_TEXT.removeprefix("# World\n\n"),
        "##Inn\n\n<!--KEYS：inn，tavern｜Constant: Yes｜Order = ８０｜links: Mara-->\n\nWarm.\nLoud.",
        "## Inn ##\n<!--\n keys: inn、tavern,\n constant\n order: 80\n links: Mara\n-->\nWarm.\nLoud.\n\n",
        "## Inn <!-- keys: inn; tavern | constant -->\nWarm.\n<!-- order: 80 | links: Mara -->\nLoud.",
        "## Inn\n- 触发词: inn、tavern\n- 常驻: 是\n- 优先级: 80\n- 连带触发词: Mara\n\nWarm.\nLoud.",
        "## Inn\r\n\r\n* 触发词：inn，tavern\r\n- **常驻**：是\r\n-优先级：80\r\n- 连带触发词：Mara\r\nWarm.\r\nLoud.",
    ],
)
def test_all_syntax_variants_parse_to_the_same_entry(text):
    assert parse_entries(text) == [INN]
    assert parse_entry(split_sections(text)[1])[1] == ()


def test_every_setting_has_a_stable_serialization():
    entry = LoreEntry(
        "Wyrm",
        "a --> b\n## c",
        ("/drag(on|ons)/i", "one, two"),
        ("cave",),
        SecondaryKeyLogic.NOT_ALL,
        True,
        -5,
        50,
        ("Hoard",),
    )
    flags = LoreEntry("F", disabled=True, case_sensitive=True, whole_words=False, recursive=True)
    assert render_entry(entry) == (
        '## Wyrm\n<!-- keys: /drag(on|ons)/i, "one, two" | secondary: cave | logic: not all | constant'
        " | order: -5 | prob: 50 | links: Hoard -->\na --\\> b\n\\## c\n"
    )
    assert render_entry(flags) == "## F\n<!-- disabled | case sensitive | whole words: no | recursive -->\n"
    assert (
        render_entry(LoreEntry("R", no_recursion=True, only_recursion=True))
        == "## R\n<!-- no recursion | only recursion -->\n"
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(entry_strategy, max_size=3))
def test_any_entries_survive_a_round_trip(some):
    assert parse_entries("\n".join(map(render_entry, some))) == some


@settings(derandomize=True, max_examples=150, deadline=None)
@given(file_strategy)
def test_any_file_splits_without_loss_and_reads_without_raising(text):
    assert "".join(split_sections(text)) == text
    assert len(parse_entries(text)) == len(split_sections(text)) - 1


def test_an_authors_notes_and_commented_out_entries_stay_out_of_the_text():
    text = "## A\n<!-- TODO: rename -->\nOne<!-- secret --> two.\n<!--\n## Old\nGone.\n-->\nThree."
    assert parse_entries(text) == [LoreEntry("A", "One two.\nThree.")]


def test_deeper_headings_and_headings_in_a_fence_are_text():
    text = "### Sub\n```md\n## Example\n```"
    assert parse_entries(f"## A\n{text}\n## B\nb") == [LoreEntry("A", text), LoreEntry("B", "b")]


@pytest.mark.parametrize(("opener", "problem"), [("```", "fence is never closed"), ("<!-- x", "comment is never")])
def test_an_unclosed_fence_or_comment_does_not_consume_later_entries(opener, problem):
    later = [LoreEntry("B", "b --> c"), LoreEntry("C", "```\ncode\n```", keys=("c",))]
    text = f"## A\n{opener}\n" + "".join(map(render_entry, later))
    assert parse_entries(text)[1:] == later
    assert problem in parse_entry(split_sections(text)[1])[1][0]


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        ("order: high", '"order: high" is ignored: it takes a whole number.'),
        ("prob: 150", "0 to 100"),
        ("logic: maybe", "any, all, none or not all"),
        ("constant: perhaps", "yes or no"),
        ("ordre: 5", "no such setting"),
        ("keys: b", "set twice"),
        ("secondary: /a(?=b)/", "never matches"),
    ],
)
def test_an_invalid_setting_is_reported_and_valid_settings_apply(item, problem):
    entry, problems = parse_entry(f"## A\n<!-- keys: a | {item} -->\nText")
    assert (entry.keys, entry.order, entry.prob, entry.text) == (("a",), 100, 100, "Text")
    assert len(problems) == 1
    assert problem in problems[0]


@pytest.mark.parametrize("key", ["plain (", "and/or", "/a/b/", r"/[\u4e00-\u9fa5]\/x/gu"])
def test_plain_keys_and_javascript_escapes_are_valid(key):
    assert find_pattern_error(key) is None
