import pytest

from rpd.formats.adverts import is_advert
from rpd.formats.card_writer import render_card_markdown
from rpd.formats.reader import read_file
from tests.support.cards import build_book_entry, build_card, encode_json


def read_card(**fields):
    return read_file("file.json", encode_json(build_card(**fields)))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_gives_the_same_fields(version):
    parsed_card = read_card(version=version, personality="Dry.", scenario="At sea.", mes_example="<BOT>: Aye.").card
    assert (parsed_card.name, parsed_card.description) == ("Mara Venn", "Mara Venn is captain of the Gull.")
    assert (parsed_card.personality, parsed_card.scenario, parsed_card.examples) == (
        "Dry.",
        "At sea.",
        "Mara Venn: Aye.",
    )
    assert parsed_card.default_greeting == "Welcome aboard, {{user}}."


def test_pygmalion_names_are_understood():
    names = ["char_name", "char_persona", "world_scenario", "char_greeting", "example_dialogue"]
    parsed_card = read_file("x.json", encode_json(dict(zip(names, "ABCDE", strict=True)))).card
    assert (
        parsed_card.name,
        parsed_card.description,
        parsed_card.scenario,
        parsed_card.default_greeting,
        parsed_card.examples,
    ) == tuple("ABCDE")


def test_data_wins_over_the_v1_copy_even_when_empty():
    parsed_card = read_file(
        "x.json", encode_json({"name": "Old", "description": "Stale", **build_card(description="")})
    ).card
    assert (parsed_card.name, parsed_card.description) == ("Mara Venn", "")


def test_a_card_without_a_name_uses_the_file_name():
    assert read_file("C:\\cards\\Gull.json", encode_json(build_card(""))).name == "Gull"


def test_char_is_filled_in_everywhere_and_user_stays_a_macro():
    result = read_card(
        name="A\\1 & B",
        scenario="{{ Char }} meets <USER> and {{user}} in {{Town}} {{roll:d6}}.",
        system_prompt="{{original}} Be {{char}}.",
        post_history_instructions="Be brief.",
        extensions={"depth_prompt": {"prompt": "Stay wary."}},
        entries=[build_book_entry(["{{char}}"], "<bot> owes {{debt}}.", comment="About {{char}}")],
    )
    assert result.card.scenario == "A\\1 & B meets <USER> and {{user}} in {{Town}} {{roll:d6}}."
    assert result.card.instructions == "Be A\\1 & B.\n\nBe brief.\n\nStay wary."
    entry = result.lore.entries[0]
    assert (entry.title, entry.keys, entry.text) == (
        "About A\\1 & B",
        ("A\\1 & B",),
        "A\\1 & B owes {{debt}}.",
    )
    assert set(result.macros) == {"user", "town", "debt"}
    assert [note.code for note in result.notes] == ["macros_not_run", "depth_prompt"]


def test_a_nickname_replaces_the_name_in_macros():
    parsed_card = read_card(name="Mara, a sea story", nickname="Mara", version=3).card
    assert (parsed_card.name, parsed_card.description) == ("Mara, a sea story", "Mara is captain of the Gull.")


def test_all_greetings_are_kept_and_the_first_that_is_no_advert_opens():
    advert = "Download more cards at cards.example.com!"
    result = read_card(first_mes=advert, alternate_greetings=["Ahoy.", ""], group_only_greetings=["All hands."])
    assert [(greeting.text, greeting.is_advert) for greeting in result.card.greetings] == [
        (advert, True),
        ("Ahoy.", False),
        ("All hands.", False),
    ]
    assert result.card.default_greeting == "Ahoy."
    assert [(note.code, note.examples) for note in result.notes] == [("advert_skipped", (advert,))]


@pytest.mark.parametrize(
    "text",
    [
        "Like this bot? Join our Discord: https://discord.example/abc and support me on Patreon!",
        "https://example.com/cards",
        "更多角色卡请访问www.example.top，每日更新",
        "欢迎加入交流群：123456789，获取最新版本",
        "本卡完全免费，禁止倒卖，禁止转载。",
        "This character was shared on example.com. Get unlimited chats today! No filters. Come and play now.",
    ],
)
def test_adverts_are_detected(text):
    assert is_advert(text)


@pytest.mark.parametrize(
    "text",
    [
        "Follow me, and join us by the fire. The inn is for free men only.",
        "![inn](https://example.com/inn.png)\nCome, visit the inn.",
        "The rain has not stopped for nine days. " * 8 + "\nMore bots at https://example.com",
        "欢迎加入青云宗，这里有更多的机缘等着你。",
        "She types example.com into the terminal and waits.",
        "She leans closer. 'Visit megacorp.com,' the poster says. Rain runs down the glass, and a drone hums "
        "past. 'We go in at midnight,' she whispers. 'Are you with me?'",
    ],
)
def test_ordinary_greetings_are_not_adverts(text):
    assert not is_advert(text)


@pytest.mark.parametrize(
    ("description", "kind"),
    [
        ("You are the Game Master of a haunted isle.", "dm"),
        ("{{char}} is an impartial, omniscient narrator.", "dm"),
        ("Mara Venn is the dungeon master.", "dm"),
        ("Plays all NPCs.", "dm"),
        ("A text adventure with dice rolls.", "dm"),
        ("你是这个世界的游戏主持人。", "dm"),
        ("{{char}}不是一个具体的角色，而是整个世界。", "dm"),
        ("负责扮演所有NPC。", "dm"),
        ("描写场景，推动剧情。", "dm"),
        ("Her brother is a dungeon master.", "character"),
        ("{{user}} is the game master, and she is a rogue.", "character"),
        ("You are the game master's daughter.", "character"),
        ("You are not the narrator.", "character"),
        ("An NPC who knows the other NPCs.", "character"),
        ("你是一名电视节目主持人。", "character"),
        (" \r\n", "storybook"),
    ],
)
def test_the_kind_is_guessed(description, kind):
    assert read_card(description=description).card.guess.kind == kind


def test_the_guess_gives_its_reason():
    guess = read_card(description="", personality="You are the narrator. Be fair.").card.guess
    assert guess.reason == "It describes the narrator: “You are the narrator”."


def test_scripts_and_unsupported_extensions_are_reported():
    extensions = {
        "regex_scripts": [{"scriptName": "Status bar"}],
        "TavernHelper_scripts": [{"name": "x"}],
        "world": "Isles",
        "sd_character_prompt": {"positive": "hat"},
    }
    notes = read_card(first_mes="<script>go()</script>", extensions=extensions).notes
    assert {note.code: note.count for note in notes} == {
        "regex_scripts": 1,
        "javascript": 2,
        "linked_lorebook": 1,
        "extensions_ignored": 1,
    }
    assert notes[0].message == "rpd does not run regex scripts (“Status bar”)."


def test_values_of_the_wrong_type_keep_their_text():
    parsed_card = read_card(
        name=2077, description=["Tall.", {"age": 40}], tags="sea, war", alternate_greetings="Hi"
    ).card
    assert (parsed_card.name, parsed_card.description, parsed_card.tags) == ("2077", "Tall.\nage: 40", ("sea", "war"))
    assert parsed_card.greetings[1].text == "Hi"


def test_nuls_and_lone_surrogates_are_replaced_and_reported():
    result = read_card(description="a\0b\ud83d c😀\r\nd")
    assert result.card.description == "ab\ufffd c😀\nd"
    assert [note.code for note in result.notes] == ["characters_replaced"]


def test_the_markdown_holds_all_of_the_text():
    names = ["description", "personality", "scenario", "first_mes", "mes_example", "system_prompt"]
    names += ["post_history_instructions", "creator_notes", "creator", "nickname"]
    result = read_card(**{name: f"[{name}]" for name in names}, entries=[build_book_entry(enabled=False)])
    text = render_card_markdown(result.card, result.lore)
    assert text.startswith("# Mara Venn\n")
    assert [name for name in names if f"[{name}]" not in text] == []
    assert text.endswith("### harbour (disabled)\n\nKeys: harbour\n\nThe harbour freezes in winter.\n")
