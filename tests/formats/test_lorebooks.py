import pytest

from rpd.formats.reader import read_file
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic, compile_pattern
from tests.support.cards import build_book_entry, build_card, build_world_entry, build_world_info, encode_json


def read_lorebook(*entries, **book):
    return read_file("Isles.json", build_world_info(*entries, **book))


def read_entry(**fields):
    return read_lorebook(build_world_entry(**fields)).lore.entries[0]


INN = {"keys": ["inn", "tavern"], "content": "Warm.", "comment": "Inn", "insertion_order": 7}
NOVELAI = {"keys": INN["keys"], "text": "Warm.", "displayName": "Inn", "contextConfig": {"budgetPriority": 7}}
BOOKS = {
    "world info": {"entries": {"4": {"key": INN["keys"], "content": "Warm.", "comment": "Inn", "order": 7}}},
    "character_book": {"entries": [INN]},
    "V3 lorebook": {"spec": "lorebook_v3", "data": {"entries": [INN]}},
    "bare list": [INN],
    "NovelAI": {"lorebookVersion": 5, "entries": [NOVELAI]},
    "Agnai": {
        "kind": "memory",
        "entries": [{"keywords": INN["keys"], "entry": "Warm.", "name": "Inn", "priority": 7, "weight": 2}],
    },
    "Risu": {
        "type": "risu",
        "data": [{"key": "inn, tavern", "content": "Warm.", "comment": "Inn", "insertorder": 7}],
    },
}


@pytest.mark.parametrize("dialect", BOOKS)
def test_every_dialect_gives_the_same_entry(dialect):
    result = read_file("Isles.json", encode_json(BOOKS[dialect]))
    assert (result.name, result.card, result.notes) == ("Isles", None, ())
    assert result.lore.entries == (LoreEntry("Inn", "Warm.", ("inn", "tavern"), order=7),)


def test_a_cards_entry_takes_its_settings_from_extensions():
    extensions = {"selectiveLogic": 3, "probability": 25, "match_whole_words": False, "case_sensitive": True}
    extensions |= {"exclude_recursion": True, "position": 4}
    row = build_book_entry(secondary_keys=["ice"], selective=True, use_regex=True, position="after_char")
    result = read_file("x.json", encode_json(build_card(entries=[{**row, "extensions": extensions}])))
    parsed_entry = result.lore.entries[0]
    assert (parsed_entry.keys, parsed_entry.secondary, parsed_entry.logic, parsed_entry.prob) == (
        ("harbour",),
        ("ice",),
        SecondaryKeyLogic.ALL,
        25,
    )
    assert (parsed_entry.whole_words, parsed_entry.case_sensitive, parsed_entry.no_recursion) == (False, True, True)
    assert [note.code for note in result.notes] == ["depth_positions"]


@pytest.mark.parametrize(("number", "logic"), [(0, "any"), (1, "not all"), (2, "none"), (3, "all"), (9, "any")])
def test_secondary_logic_follows_sillytaverns_numbers(number, logic):
    assert read_entry(keysecondary=["ice"], selective=True, selectiveLogic=number).logic == logic


def test_secondary_keys_and_probability_count_only_when_switched_on():
    parsed_entry = read_entry(keysecondary=["ice"], selective=False, probability=5, useProbability=False)
    assert (parsed_entry.secondary, parsed_entry.prob) == ((), 100)


def test_recursion_is_enabled_only_if_the_book_requests_it():
    def list_recursive_flags(*rows, **book):
        return [lore_entry.recursive for lore_entry in read_lorebook(*rows, **book).lore.entries]

    rows = [build_world_entry(), build_world_entry(preventRecursion=True)]
    assert list_recursive_flags(*rows) == [False, False]
    assert list_recursive_flags(*rows, recursive_scanning=True) == [True, False]
    assert list_recursive_flags(*rows, build_world_entry(delayUntilRecursion=True)) == [True, False, True]


def test_keyless_entries_become_constant_and_empty_entries_are_disabled_but_counted():
    result = read_lorebook(
        build_world_entry([]), build_world_entry(disable=True), build_world_entry(content="# People")
    )
    assert [(lore_entry.constant, lore_entry.disabled) for lore_entry in result.lore.entries] == [
        (True, False),
        (False, True),
        (False, True),
    ]
    assert (result.lore.total, result.lore.enabled) == (3, 2)
    assert [note.code for note in result.notes] == ["keyless_constant", "empty_shells"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "## Towns\n\n---",
        "TODO",
        "（待补充）",
        "=== 人物 ===",
        "【势力】",
        "<world>\n</world>",
        "Name:\nAge:",
    ],
)
def test_entries_with_only_headings_or_placeholders_are_disabled(text):
    assert read_entry(content=text).disabled


@pytest.mark.parametrize("text", ["Dead", "内容1", "## Towns\nOne.", "[Mara is dead]", "Age: 40", "# Never lie."])
def test_entries_with_short_content_stay_enabled(text):
    assert not read_entry(content=text).disabled


def test_special_characters_in_keys_and_text_are_preserved():
    keys, text = ("a, b", "x|y", "/drag(on|ons){1,2}/gi", "{{"), "## Part\n<!-- note -->\nEnd"
    parsed_entry = read_entry(keys=keys, content=text)
    assert (parsed_entry.keys, parsed_entry.text) == (keys, text)


def test_decorators_are_obeyed_or_reported():
    result = read_lorebook(
        build_world_entry(content="@@depth 4\r\n@@@activate\r\nText"),
        build_world_entry(content="@@dont_activate\n@@@activate\nText"),
    )
    entry_fields = [(lore_entry.text, lore_entry.constant, lore_entry.disabled) for lore_entry in result.lore.entries]
    assert entry_fields == [("Text", True, False), ("Text", False, True)]
    assert [(note.code, note.examples) for note in result.notes] == [("decorators", ("@@depth 4",))]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"sticky": 2}, "timers"),
        ({"cooldown": 2, "delay": 1}, "timers"),
        ({"group": "weather"}, "inclusion_groups"),
        ({"position": 4}, "depth_positions"),
        ({"scanDepth": 0}, "scan_depth"),
        ({"ignoreBudget": True}, "token_budget"),
        ({"delayUntilRecursion": 2}, "recursion_levels"),
        ({"characterFilter": {"names": ["Mara"]}}, "entry_filters"),
        ({"vectorized": True}, "vector_entries"),
        ({"automationId": "go"}, "automations"),
        ({"keys": ["/(?<=a)b/"]}, "bad_patterns"),
        ({"keys": ["a & b"], "forceActivation": False}, "joined_keys"),
        ({"nonStoryActivatable": True}, "entry_filters"),
        ({"advancedConditions": [{"type": "lore"}]}, "entry_filters"),
        ({"searchRange": 4000}, "scan_depth"),
        ({"keysecondary": ["ice"]}, "secondary_keys_off"),
        ({"content": "{{char}} waits."}, "char_macro_unfilled"),
    ],
)
def test_unsupported_fields_produce_warnings(fields, code):
    assert [(note.code, note.count) for note in read_lorebook(build_world_entry(**fields)).notes] == [(code, 1)]


def test_many_entries_make_one_short_note():
    result = read_lorebook(*(build_world_entry(comment=f"Town {number}", sticky=1) for number in range(1500)))
    (note,) = result.notes
    assert (result.lore.total, note.count, note.examples) == (1500, 1500, ("Town 0", "Town 1", "Town 2"))
    assert note.message.endswith("(1,500 in all: “Town 0”, “Town 1”, “Town 2”).")


def test_a_disabled_novelai_category_disables_its_entries():
    book = {"entries": [{**NOVELAI, "category": "c"}, NOVELAI], "categories": [{"id": "c", "enabled": False}]}
    assert [lore_entry.disabled for lore_entry in read_file("x", encode_json(book)).lore.entries] == [True, False]


def test_invalid_numbers_and_flags_are_coerced_and_clamped():
    parsed_entry = read_entry(order="80", probability=0.2, constant="false", disable=None, key=[7, None, " "])
    assert (parsed_entry.order, parsed_entry.prob, parsed_entry.constant, parsed_entry.disabled, parsed_entry.keys) == (
        80,
        1,
        False,
        False,
        ("7",),
    )
    extreme_json = b'{"entries": [{"content": "x", "probability": NaN, "order": ' + b"9" * 5000 + b"}]}"
    parsed_entry = read_file("x", extreme_json).lore.entries[0]
    assert (parsed_entry.order, parsed_entry.prob) == (10**9, 100)


def test_world_info_is_read_in_the_order_of_its_numbers():
    book = {"entries": {uid: build_world_entry(comment=uid) for uid in ("10", "2", "1")}}
    assert [lore_entry.title for lore_entry in read_file("x", encode_json(book)).lore.entries] == ["1", "2", "10"]


def test_agnais_wildcards_become_patterns():
    book = [{"keywords": ["sail*", "St. ?nn/e", "sea"], "entry": "Salt."}]
    sail, anne, sea = read_file("x", encode_json(book)).lore.entries[0].keys
    assert [bool(compile_pattern(sail).search(text)) for text in (b"Sailors", b"assail")] == [True, False]
    assert [bool(compile_pattern(anne).search(text)) for text in (b"st. Ann/e", b"Sty Ann/e")] == [
        True,
        False,
    ]
    assert (sea, read_entry(keys=["who?"]).keys) == ("sea", ("who?",))


def test_risus_probability_is_read_from_a_decorator():
    assert [read_entry(content=f"@@probability {probability}\nText").prob for probability in ("30", "900", "x")] == [
        30,
        100,
        100,
    ]


def test_comment_macros_move_to_a_disabled_entry_that_is_not_counted():
    text = "Ice.{{// ask {{user}}\nfirst }} {{Comment: a {b} c}} Snow. {{// left open"
    result = read_lorebook(build_world_entry(content=text, comment="Port"), build_world_entry())
    port, _, comment_entry = result.lore.entries
    assert port.text == "Ice.  Snow. {{// left open"
    assert (comment_entry.text, comment_entry.disabled) == (
        "Port: {{// ask {{user}}\nfirst }} {{Comment: a {b} c}}",
        True,
    )
    assert (result.lore.total, result.lore.enabled, result.macros) == (2, 2, ())
    assert [(note.code, note.count) for note in result.notes] == [("comment_macros", 2)]


@pytest.mark.parametrize(("is_recursive", "links"), [(True, ("ice", "Gull")), (False, ())])
def test_a_hidden_key_becomes_a_link_only_with_recursion(is_recursive, links):
    row = build_world_entry(content="Cold.{{hidden_key:ice, Gull}}{{// snow}}")
    parsed_entry = read_lorebook(row, recursive_scanning=is_recursive).lore.entries[0]
    assert (parsed_entry.text, parsed_entry.links) == ("Cold.", links)
