import asyncio

import pytest

from rpd.errors import RpdError
from rpd.game.lore.book import WorldBook
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_card_image,
    build_card_png,
    build_charx,
    build_world_entry,
    build_world_info,
)
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.imports import import_file, list_note_codes, preview_import
from tests.support.model_server import StreamPause

ADVERT = "Join our Discord for more cards: https://example.com/invite"
MARA = build_card(
    personality="Curt.",
    scenario="The Gull lies icebound.",
    system_prompt="Keep it grim.",
    mes_example="{{char}}: Haul!",
    creator_notes="Thanks for downloading.",
    entries=[build_book_entry()],
)


async def get_setting(game):
    return await game.call_tool("rp_session", action="get")


async def list_character_names(game):
    return [character["name"] for character in (await game.call_tool("rp_character", action="list"))["characters"]]


async def read_card_files(game):
    await game.wait_until_idle()
    return {path.name: path.read_bytes() for path in game.directory.glob("cards/*")}


async def test_a_character_card_reaches_the_model_without_its_creator_notes(game, model):
    report = await import_file(game, build_card_png(MARA), **{"macro.User": "Ash"})
    assert (report["name"], report["lore"], report["kind"]) == (
        "Mara Venn",
        {"total": 1, "enabled": 1},
        "character",
    )
    assert [(message["turn"], message["role"], message["text"]) for message in await game.messages()] == [
        (0, "dm", "Welcome aboard, Ash.")
    ]
    assert model.requests == []
    await game.say("How is the harbour?")
    request = get_prompt_text(model.requests[-1])
    for text in ("Mara Venn is captain", "Curt.", "icebound", "Keep it grim.", "Haul!", "harbour freezes"):
        assert text in request
    assert "Thanks for downloading" not in request
    assert "There is no world yet" not in request


@pytest.mark.parametrize(("kind", "characters", "field"), [("dm", [], "dm_prompt"), ("storybook", [], "world")])
async def test_the_chosen_kind_decides_where_the_description_goes(game, kind, characters, field):
    assert (await import_file(game, MARA, kind=kind))["kind"] == kind
    after = await get_setting(game)
    assert await list_character_names(game) == characters
    assert "Mara Venn is captain of the Gull.\n\nCurt." in after[field]
    assert "Haul!" in after["dm_prompt"]


async def test_a_card_that_describes_the_narrator_becomes_the_dm_notes(game):
    await import_file(game, build_card("Warden", description="You are the game master for {{user}}."))
    assert (await get_setting(game))["dm_prompt"] == "You are the game master for {{user}}."
    assert await list_character_names(game) == []


@pytest.mark.parametrize(("query", "opening"), [({}, "Ahoy."), ({"greeting": 2}, "Avast."), ({"greeting": 0}, ADVERT)])
async def test_an_advert_is_the_greeting_only_when_selected(game, query, opening):
    report = await import_file(game, build_card(first_mes=ADVERT, alternate_greetings=["Ahoy.", "Avast."]), **query)
    assert await game.get_texts() == [opening]
    assert "advert_skipped" in list_note_codes(report)


async def test_a_second_card_appends_and_overwrites_nothing(game):
    await game.call_tool("rp_session", action="set", world="Mine.", campaign_name="Ice")
    await import_file(game, MARA)
    other = build_card(description="She fears deep water.", scenario="A thaw comes.", first_mes="Again?")
    report = await import_file(game, other)
    after, mara = await get_setting(game), await game.call_tool("rp_character", action="get", name="Mara Venn")
    assert (after["campaign_name"], after["world"]) == (
        "Ice",
        "Mine.\n\nThe Gull lies icebound.\n\nA thaw comes.",
    )
    assert mara["description"] == "Mara Venn is captain of the Gull.\n\nShe fears deep water."
    assert (mara["personality"], mara["first_mes"]) == ("Curt.", "Welcome aboard, {{user}}.")
    assert await game.get_texts() == ["Welcome aboard, Player."]
    assert list_note_codes(report) == ["character_extended", "greeting_not_posted"]


async def test_the_same_card_again_adds_nothing_even_after_tidying(game):
    await import_file(game, build_card_png(MARA))
    await game.call_tool("rp_character", action="set", name="Mara Venn", description="", behavior="Captain.")
    head = (await game.get())["head"]
    report = await import_file(game, build_card_png(MARA), name="copy.png")
    assert report["added"] == {"lore": 0, "characters": 0, "tables": 0, "messages": 0, "files": []}
    assert "already_there" in list_note_codes(report)
    assert (await game.get())["head"] == head


async def test_cards_with_the_same_name_get_separate_files(game):
    await import_file(game, build_card_png(MARA), name="X.png")
    first = await read_card_files(game)
    assert sorted(first) == ["mara-venn.json", "mara-venn.md", "mara-venn.png"]
    await import_file(game, build_card_png(MARA, image=build_card_image(colour="red")), name="X.card.png")
    await import_file(game, build_card("MARA VENN!"))
    after = await read_card_files(game)
    assert after.items() >= first.items()
    assert len(after) == 8
    assert b"The harbour freezes" in after["mara-venn.md"]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("../../x", "cards/x.md"),
        ("AUX", "cards/aux-card.md"),
        ("林黛玉", "cards/林黛玉.md"),
        ("🐉", "cards/card.md"),
    ],
)
async def test_any_name_makes_a_safe_file_name(game, name, path):
    assert path in (await import_file(game, build_charx(build_card(name))))["added"]["files"]


async def test_lore_is_appended_to_the_users_text_and_is_indexed_before_the_import_returns(game, rpd):
    await game.wait_until_idle()
    user_text = b"# Mine\r\n\r\n##   Harbour\r\nIt never   freezes.\r\n"
    (game.directory / "rp-worldbook.md").write_bytes(user_text)
    await import_file(game, build_world_info(build_world_entry(comment="Harbour")))
    assert WorldBook.get_cached((await rpd.daemon.get_session(game.id)).log.state.records["lore"])
    await game.wait_until_idle()
    book = (game.directory / "rp-worldbook.md").read_bytes()
    assert user_text in book
    assert b"The harbour freezes in winter." in book


async def test_a_table_with_a_duplicate_name_is_renamed_and_imported_once(game):
    await import_file(game, b"1,Rain\n2,Sun\n", name="Weather.csv")
    reports = [await import_file(game, b"1,Snow\n2,Hail\n", name="weather.csv") for _ in range(2)]
    assert [list_note_codes(report) for report in reports] == [["table_renamed"], ["already_there"]]
    tables = (await game.call_tool("rp_table", action="list"))["tables"]
    assert [table["name"] for table in tables] == ["Weather", "weather (2)"]


async def test_a_card_can_be_imported_during_a_turn_and_survives_a_rewind(game, model):
    model.script = [pause := StreamPause("The door ", rest="opens.")]
    turn = asyncio.create_task(game.say("I knock."))
    await pause.reached.wait()
    await import_file(game, MARA)
    pause.release.set()
    await turn
    await game.say("Who is there?")
    assert "imported the card 'Mara Venn'" in get_prompt_text(model.requests[-1])
    await game.rewind(0)
    assert await list_character_names(game) == ["Mara Venn"]
    assert await game.get_texts() == []


@pytest.mark.parametrize(
    ("content", "query", "code"),
    [
        (build_card_image(), {}, "picture_without_card"),
        (b"", {}, "empty_file"),
        (MARA, {"greeting": 1}, "greeting_not_found"),
        (MARA, {"kind": "villain"}, "invalid_request"),
        (MARA, {"macro.a b": "c"}, "invalid_macro"),
        (build_card(entries=[build_book_entry()], scenario="ice " * 130_000), {}, "text_too_long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_rejected_import_stores_nothing(game, content, query, code):
    head = (await game.get())["head"]
    assert (await expect_api_error(import_file(game, content, **query))).code == code
    assert (await game.get())["head"] == head


async def test_a_failed_commit_rolls_back_the_whole_import(game, rpd, monkeypatch):
    def raise_storage_error(*_):
        raise RpdError("storage_failed", "The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("rpd.store.search.index_texts", raise_storage_error)
        assert (await expect_api_error(import_file(game, build_card_png(MARA)))).code == "storage_failed"
    await rpd.restart()
    assert (await list_character_names(game), await game.get_texts(), await read_card_files(game)) == ([], [], {})
    assert (await expect_api_error(game.get("/cover"))).code == "no_picture"


async def test_a_session_that_is_not_a_game_rejects_a_card(rpd):
    error = await expect_api_error(import_file(await rpd.new_game("assistant"), MARA))
    assert (error.code, "preset dm" in error.message) == ("not_a_game", True)


async def test_a_card_over_the_default_body_limit_imports_without_its_oversized_file(game):
    report = await import_file(game, build_card(extensions={"padding": "x" * 34_000_000}))
    assert report["added"]["files"] == ["cards/mara-venn.md"]
    assert "file_not_kept" in list_note_codes(report)


@pytest.mark.parametrize("rpd_settings", [{"macros": {"user": "Ash"}}])
async def test_a_preview_shows_the_choices_and_stores_nothing(rpd):
    greetings = {"first_mes": ADVERT, "alternate_greetings": ["{{user}} boards {{ship}} at {{time}}."]}
    preview = await preview_import(
        rpd, build_card(**greetings, creator_notes="Enjoy.", entries=[build_book_entry(enabled=False)])
    )
    assert (preview["kind"], preview["greeting"], preview["creator_notes"]) == ("character", 1, "Enjoy.")
    assert [greeting["is_advert"] for greeting in preview["greetings"]] == [True, False]
    assert preview["macros"] == [{"name": "user", "value": "Ash"}, {"name": "ship", "value": ""}]
    assert preview["lore"] == {"total": 1, "enabled": 0}
    assert (await rpd.request_json("GET", "/api/sessions"))["sessions"] == []


@pytest.mark.parametrize(
    "book", [build_world_info(build_world_entry(content="{{char}} lives here.")), b"## Home\n{{char}} lives here."]
)
async def test_a_lorebook_preview_lists_the_char_macro(rpd, book):
    assert (await preview_import(rpd, book))["macros"] == [{"name": "char", "value": ""}]


async def test_comment_macros_are_stripped_and_a_hidden_key_activates_its_entry(game, model):
    entries = [
        build_book_entry(["harbour"], "It freezes.{{hidden_key:xyzzy}}{{// aside}}"),
        build_book_entry(["xyzzy"], "A bell tolls below.", comment="Bell"),
    ]
    source_card = build_card(description="A captain.{{// aside}}", first_mes="Ahoy.{{comment: aside}}", entries=entries)
    source_card["data"]["character_book"]["recursive_scanning"] = True
    await game.post("/import", build_card_png(source_card), name="mara.png")
    await game.say("I walk to the harbour.")
    prompt_text = str(model.requests[0]["messages"])
    assert all(text in prompt_text for text in ("A captain.", "Ahoy.", "It freezes.", "A bell tolls below."))
    assert not any(text in prompt_text for text in ("{{//", "{{comment", "hidden_key"))
    assert "A captain.{{// aside}}" in (game.directory / "cards/mara-venn.json").read_text()
