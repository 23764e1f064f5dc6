import asyncio

import pytest

from rpd.store.tables import metadata
from rpd.transfer import importing
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_card_image,
    build_chat,
    build_chat_message,
    build_world_entry,
    build_world_info,
    encode_json,
)
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.imports import import_file, start_from_import

TIDY_PROMPT = "Tidy the imported setting."
INVENTORY_ENTRY = build_book_entry(["bag"], "A rope.", comment="Current inventory")


async def test_the_greeting_is_shown_and_the_tidy_prompt_is_sent_hidden_with_the_first_message(rpd, model):
    game, report = await start_from_import(rpd, build_card(entries=[INVENTORY_ENTRY, build_book_entry()]))
    await game.wait_until_idle()
    assert (report["turn"], model.requests, await game.get_texts()) == (None, [], ["Welcome aboard, Player."])
    assert (await rpd.request_json("GET", "/api/sessions"))["sessions"][0]["title"] == "Mara Venn"
    await game.say("I climb aboard.")
    last_message = model.requests[0]["messages"][-1]["content"]
    assert report["tidy_prompt"] in last_message
    assert all(name in report["tidy_prompt"] for name in ('"Mara Venn"', '"Current inventory"'))
    assert "harbour" not in report["tidy_prompt"]
    assert not any(TIDY_PROMPT in text for text in await game.get_texts())
    await game.say("I look round.")
    assert get_prompt_text(model.requests[-1]).count(TIDY_PROMPT) == 1


async def test_a_disabled_tidy_prompt_is_not_sent_and_stays_available_until_tidying_is_done(rpd, model):
    game, report = await start_from_import(rpd, build_card(), tidy="false")
    await game.say("Hello.")
    assert TIDY_PROMPT not in get_prompt_text(model.requests[0])
    assert (await game.get("/tidy"))["tidy_prompt"] == report["tidy_prompt"] != ""
    await game.call_tool("rp_character", action="set", name="Mara Venn", speech="Curt.")
    assert (await game.get("/tidy"))["tidy_prompt"] == ""


@pytest.mark.parametrize(
    ("description", "expected_prefix"),
    [
        ("{{char}}是海鸥号的船长，沉默寡言。", "请整理"),
        ("{{char}}は船の船長であり、とても無口です。", "Tidy"),
    ],
)
async def test_the_tidy_prompt_is_in_chinese_for_a_chinese_card(game, description, expected_prefix):
    report = await import_file(game, build_card("林", description=description, first_mes=""))
    assert report["tidy_prompt"].startswith(expected_prefix)


@pytest.mark.parametrize(
    "content", [build_card(first_mes=""), build_world_info(build_world_entry())], ids=["card", "lorebook"]
)
async def test_without_a_greeting_the_dm_opens_the_scene(rpd, model, content):
    model.script = ["Ice groans."]
    game, report = await start_from_import(rpd, content)
    await game.wait_until_idle()
    assert (report["turn"], await game.get_texts()) == (1, ["Open the first scene.", "Ice groans."])
    assert "There is no world yet" not in get_prompt_text(model.requests[0])


async def test_an_imported_chat_starts_no_turn(rpd, model):
    game, report = await start_from_import(rpd, build_chat(build_chat_message("Ahoy.")))
    await game.wait_until_idle()
    assert (report["turn"], model.requests, await game.get_texts()) == (None, [], ["Ahoy."])


@pytest.mark.parametrize("rpd_settings", [{"model": "demo", "base_url": None}])
async def test_the_scripted_dm_is_not_asked_to_tidy(rpd):
    game, report = await start_from_import(rpd, build_card())
    assert report["tidy_prompt"] == ""
    assert (await rpd.daemon.get_session(game.id)).log.state.notices == ()


@pytest.mark.parametrize(
    ("content", "query", "code"),
    [
        (build_card_image(), {}, "picture_without_card"),
        (build_card(), {"preset": "assistant"}, "not_a_game"),
        (build_card(scenario="ice " * 130_000), {}, "text_too_long"),
    ],
    ids=["unreadable", "wrong preset", "refused late"],
)
async def test_a_failed_start_leaves_no_session(rpd, content, query, code):
    assert (await expect_api_error(start_from_import(rpd, content, **query))).code == code
    assert await list_session_leftovers(rpd) == []


@pytest.mark.parametrize("write_count", [1, 2, 3, 4])
async def test_a_start_that_is_cancelled_after_any_write_but_its_last_leaves_nothing(rpd, monkeypatch, write_count):
    database, results = rpd.daemon.services.database, []

    async def write_then_cancel(change, *arguments, original=database.run_write, **values):
        results.append(await original(change, *arguments, **values))
        if len(results) == write_count:
            start_task.cancel()
        return results[-1]

    imported = await importing.read_upload("card.json", encode_json(build_card(first_mes="")))
    monkeypatch.setattr(database, "run_write", write_then_cancel)
    start_task = asyncio.create_task(importing.import_and_start(rpd.daemon, imported, importing.ImportOptions()))
    await asyncio.wait([start_task])
    assert (start_task.cancelled(), await list_session_leftovers(rpd)) == (True, [])


async def list_session_leftovers(rpd):
    """Return the tables and directories that contain data of any session."""

    def list_non_empty_tables(connection):
        tables = (table for table in metadata.sorted_tables if {"session", "tree"} & set(table.c.keys()))
        return [table.name for table in tables if connection.execute(table.select()).first()]

    directories = rpd.daemon.config.settings.workspace_directory.glob("rp-sessions/*")
    return [*await rpd.daemon.services.database.run_read(list_non_empty_tables), *directories]
