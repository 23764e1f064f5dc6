import asyncio

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from tests.support.cards import (
    build_card,
    build_card_image,
    build_card_png,
    build_world_entry,
    build_world_info,
    encode_json,
)
from tests.support.client import TOKEN, GameClient


@pytest.fixture
def run_import(rpd, tmp_path, monkeypatch):
    monkeypatch.setenv("RPD_TOKEN", TOKEN)

    async def invoke_import(files, *options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        arguments = ["import", *(str(tmp_path / name) for name in files), *options]
        return await asyncio.to_thread(CliRunner().invoke, app, arguments)

    return invoke_import


async def list_sessions(rpd):
    return (await rpd.request_json("GET", "/api/sessions"))["sessions"]


async def test_files_are_imported_into_one_new_session_and_the_report_is_printed(rpd, run_import):
    result = await run_import({"mara.png": build_card_png(), "港口.json": build_world_info(build_world_entry(keys=()))})
    (session,) = await list_sessions(rpd)
    assert result.output.splitlines()[-4:-1] == [
        f"Session {session['id']}",
        "Mara Venn (character card): added characters: 1, messages: 1, files: 3",
        "港口 (lorebook): added lore: 1",
    ]
    assert "without keys are now constant" in result.output
    assert await GameClient(rpd, session["id"]).get_texts() == ["Welcome aboard, Player."]


async def test_a_target_session_can_be_specified_and_a_card_name_is_sanitized(rpd, game, run_import):
    result = await run_import({"a.json": encode_json(build_card("Ma\x1b]0;ra"))}, "--session", game.id)
    assert "Ma\ufffd]0;ra" in result.output
    assert len(await list_sessions(rpd)) == len(await game.get_texts()) == 1


async def test_a_rejected_first_file_is_reported_and_leaves_no_session(rpd, run_import):
    error = (await run_import({"photo.png": build_card_image(), "mara.png": build_card_png()})).exception
    assert (error.code, "photo.png was not imported" in error.message) == ("picture_without_card", True)
    assert await list_sessions(rpd) == []
