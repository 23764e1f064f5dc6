import pytest

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic
from rpd.game.lore.index import MAX_PROBABILISTIC_CONSTANTS
from rpd.game.lore.selection import MAX_RECURSION_DEPTH, select_system_entries, select_turn_entries
from tests.support.lore import build_world_book

LONG_TEXT = "word " * 80


def select_entries(book, text, recent=(), budget=1000, system_entry_ids=(), user="Bo", number=1):
    return select_turn_entries(
        book,
        text,
        recent,
        token_budget=budget,
        system_ids=system_entry_ids,
        expand=lambda text: text.replace("{{user}}", user),
        create_rng=lambda title: DeterministicRandom(b"secret", number, title),
    )


def list_titles(activated_entries):
    return [activated.entry.title for activated in activated_entries]


@pytest.mark.parametrize(
    ("key", "text", "should_match"),
    [
        ("AI", "We sail to Maine", False),
        ("AI", "Maine's ai, awake", True),
        ("客栈", "我走进客栈大堂", True),
        ("AI", "这个ＡＩ很强", True),
        ("caf", "the café", False),
        ("café", "the CAFE\u0301!", True),
        ("кот", "который", False),
        ("राम", "रामायण", False),
        ("แมว", "ฉันรักแมวมาก", True),
        ("서울", "서울에서", True),
        ("Mara", "_Mara_ waves \ud83d", True),
        ("king's road", "the King’s\nRoad", True),
        ("C++", "C++17", True),
        ("/drag(on|ons)/gi", "A Dragon lands", True),
        ("/dragon/", "A Dragon lands", False),
        (r"/ÉP[\u00c9]E/i", "une épée", True),
        ("/a(?=b)/", "ab", False),
        ("{{user}}'s horse", "I feed bo's horse", True),
        ("/^{{user}} (runs|hides)/", "Bo hides", True),
        ("{{", "a {{ b", True),
    ],
)
@pytest.mark.parametrize("other_keys", [(), ("/other/", "another")])
def test_key_matching_respects_word_boundaries_case_and_patterns(key, text, should_match, other_keys):
    assert (
        bool(select_entries(build_world_book(LoreEntry("E", "text", keys=(key, *other_keys))), text).included)
        == should_match
    )


def test_overlapping_keys_all_fire():
    book = build_world_book(LoreEntry("Red", "r"), LoreEntry("Red Dragon", "rd"), LoreEntry("Dragon", "d"))
    assert list_titles(select_entries(book, "a red dragon").included) == ["Red", "Red Dragon", "Dragon"]


def test_case_and_whole_word_flags_belong_to_each_entry():
    book = build_world_book(
        LoreEntry("Name", "n", keys=("Rose",), case_sensitive=True),
        LoreEntry("Part", "p", keys=("rose",), whole_words=False),
        LoreEntry("Off", "o", keys=("rose",), disabled=True),
        LoreEntry("Empty", keys=("rose",)),
    )
    assert (
        list_titles(select_entries(book, "a rose").included)
        == list_titles(select_entries(book, "Roses").included)
        == ["Part"]
    )
    assert list_titles(select_entries(book, "Rose").included) == ["Name", "Part"]


def test_a_macro_key_follows_the_macros_value():
    book = build_world_book(LoreEntry("Hero", "h", keys=("{{user}}",)), LoreEntry("Pattern", "p", keys=("/{{user}}/",)))
    assert (
        len(select_entries(book, "Bo").included)
        == len(select_entries(book, "I am A/C (x", user="A/C (x").included)
        == 2
    )
    assert not select_entries(book, "Bo", user="Al").included


@pytest.mark.parametrize(
    ("logic", "expected"),
    [
        (SecondaryKeyLogic.ANY, [False, True, True]),
        (SecondaryKeyLogic.ALL, [False, False, True]),
        (SecondaryKeyLogic.NONE, [True, False, False]),
        (SecondaryKeyLogic.NOT_ALL, [True, True, False]),
    ],
)
def test_secondary_keys_follow_their_logic_across_messages(logic, expected):
    book = build_world_book(LoreEntry("Gate", "g", secondary=("night", "/rain/"), logic=logic))
    assert [
        bool(select_entries(book, "gate", recent).included) for recent in ([], ["night"], ["night", "rain"])
    ] == expected
    assert not select_entries(book, "night rain").included


def test_links_go_one_hop_by_title_or_key():
    book = build_world_book(
        LoreEntry("A", "a", links=("b", "sea", "Off")),
        LoreEntry("B", "b", keys=("bee",), links=("D",)),
        LoreEntry("C", "c", keys=("Sea",)),
        LoreEntry("D", "d"),
        LoreEntry("Off", "o", disabled=True),
    )
    included = select_entries(book, "a").included
    assert [(activated.entry.title, activated.cause, activated.source) for activated in included] == [
        ("A", "input", ""),
        ("B", "link", "A"),
        ("C", "link", "A"),
    ]


def test_recursion_obeys_its_flags():
    book = build_world_book(
        LoreEntry("Start", "plain shy echo", recursive=True),
        LoreEntry("Plain", "beyond"),
        LoreEntry("Beyond", "x"),
        LoreEntry("Shy", "x", no_recursion=True),
        LoreEntry("Echo", "x", only_recursion=True),
    )
    chosen = select_entries(book, "start").included
    assert list_titles(chosen) == ["Start", "Plain", "Echo"]
    assert (chosen[1].cause, chosen[1].key, chosen[1].source) == ("recursion", "Plain", "Start")
    assert list_titles(select_entries(book, "shy echo").included) == ["Shy"]


def test_recursion_is_bounded():
    book = build_world_book(*(LoreEntry(f"e{index}", f"e0 e{index + 1}", recursive=True) for index in range(20)))
    assert len(select_entries(book, "e0").included) == 1 + MAX_RECURSION_DEPTH


@pytest.mark.parametrize("constant", [False, True])
def test_probability_is_rolled_deterministically_once_per_turn(constant):
    book = build_world_book(LoreEntry("Storm", "s", prob=30, constant=constant))
    activations = [
        bool(select_entries(book, "" if constant else "storm", ["storm"] * 2, number=turn_number).included)
        for turn_number in range(50)
    ]
    assert activations == [
        DeterministicRandom(b"secret", turn_number, "Storm").randbelow(100) < 30 for turn_number in range(50)
    ]
    assert not select_system_entries(book, 1000).included


def test_rolled_constants_need_no_key_and_those_past_the_limit_are_listed():
    book = build_world_book(
        *(LoreEntry(f"e{index}", "x", prob=99, constant=True) for index in range(MAX_PROBABILISTIC_CONSTANTS + 1))
    )
    assert select_entries(book, "").included[0].cause == "constant"
    assert list_titles(select_system_entries(book, 1000).omitted) == [f"e{MAX_PROBABILISTIC_CONSTANTS}"]


def test_budget_priority_is_constants_then_order_then_input_then_newer_messages():
    book = build_world_book(
        *(LoreEntry(title, LONG_TEXT) for title in ["Oldest", "Newer", "Said"]),
        LoreEntry("High", LONG_TEXT, order=200),
        LoreEntry("Law", LONG_TEXT, constant=True, order=1),
        LoreEntry("Tiny", "t", order=0),
    )
    selection = select_entries(book, "said tiny", ["oldest law high", "newer"], budget=350)
    assert list_titles(selection.included) == ["Law", "High", "Said", "Tiny"]
    assert list_titles(selection.omitted) == ["Newer", "Oldest"]


def test_constants_over_the_system_section_budget_activate_by_key_or_title():
    book = build_world_book(
        LoreEntry("Low", LONG_TEXT, keys=("cellar",), constant=True),
        LoreEntry("High", LONG_TEXT, constant=True, order=200, links=("Friend",)),
        LoreEntry("Friend", "f"),
    )
    system_selection = select_system_entries(book, 150)
    assert (list_titles(system_selection.included), list_titles(system_selection.omitted)) == (["High"], ["Low"])
    ids = {activated.id for activated in system_selection.included}
    assert list_titles(select_entries(book, "high", system_entry_ids=ids).included) == ["Friend"]
    for text in ("cellar", "low"):
        assert select_entries(book, text, system_entry_ids=ids).included[0].entry.text == LONG_TEXT.strip()
