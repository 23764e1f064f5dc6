import runpy
import shutil
from pathlib import Path

import pytest
from aiohttp.test_utils import TestClient, TestServer
from hatchling.builders.wheel import WheelBuilder

from tests.support.client import TOKEN, get_prompt_text
from tests.support.model_server import build_tool_call
from tests.support.process import RpdProcess
from tests.support.seats import invite_player

EXAMPLES = Path(__file__).parents[1] / "examples"


async def test_the_web_chat_plays_a_game_for_its_visitor(rpd, model):
    app = runpy.run_path(str(EXAMPLES / "web_chat" / "chat.py"))["create_app"](rpd.url, TOKEN)
    model.script = ["The gate opens."]
    async with TestClient(TestServer(app)) as client:
        assert "WebSocket" in await (await client.get("/")).text()
        assert (await client.get("/talk")).status == 403
        async with client.ws_connect("/talk", origin=str(client.make_url("").origin())) as socket:
            await socket.send_str("I knock.")
            assert await socket.receive_str() == "The gate opens."
            await socket.send_str(" ")
            assert await socket.receive_str() == "The message is empty."
    assert "I knock." in get_prompt_text(model.requests[0])


@pytest.fixture
def site_directory(tmp_path, home):
    """A directory into which the example plug-in's wheel has been unpacked. Also installs its preset in `home`."""
    (home / "presets" / "seer").mkdir(parents=True)
    shutil.copy(EXAMPLES / "plugin" / "preset.toml", home / "presets" / "seer")
    source, target = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source"), tmp_path / "site"

    (wheel,) = WheelBuilder(str(source)).build(versions=["standard"])
    shutil.unpack_archive(wheel, target, "zip")
    return target


async def test_the_installed_plug_in_adds_its_tool_injector_and_guard(home, model, site_directory):
    async with RpdProcess(home, model, PYTHONPATH=str(site_directory)) as rpd:
        game = await rpd.new_game("seer")
        model.script = [[build_tool_call("omen", {"sign": f"crow {n}", "meaning": "a death"}) for n in range(4)]]
        await game.say("I look up.")
        await game.say("I walk on.")
        error_codes = [result["error"] and result["error"]["code"] for result in await game.get_tool_results("omen")]
    assert error_codes == [None, None, None, "denied"]
    assert "- crow 2: a death" in model.requests[-1]["messages"][-1]["content"]


async def read_omens_section(client):
    async with client.rpd.request_raw("GET", f"/play/{client.id}/panel/omens") as response:
        assert response.status == 200
        return await response.text()


async def test_the_installed_plug_in_adds_its_collection_player_view_and_panel_section(home, model, site_directory):
    async with RpdProcess(home, model, PYTHONPATH=str(site_directory)) as rpd:
        game = await rpd.new_game("seer")
        await game.say("I wake.")
        model.script = [build_tool_call("omen", {"sign": "a crow", "meaning": "a funeral"})]
        await game.say("I look up.")
        await game.call_tool("omen", sign="a comet", meaning="an invasion")
        player = await invite_player(game, "Ada")

        player_values = [result["value"] for result in await player.get_tool_results("omen")]
        assert player_values == [{"sign": "a crow"}, {"sign": "a comet"}]
        player_section = await read_omens_section(player)
        assert "a crow" in player_section
        assert "a funeral" not in player_section

        await game.rewind(1)
        owner_section = await read_omens_section(game)
        assert "an invasion" in owner_section
        assert "a crow" not in owner_section


async def test_a_broken_plug_in_aborts_startup_with_its_name(home, model, site_directory):
    (site_directory / "rpd_omens/__init__.py").write_text("import nothing_of_this_name")
    process = await RpdProcess(home, model, PYTHONPATH=str(site_directory)).spawn_command("serve", "--port", "0")
    _, errors = await process.communicate()
    assert process.returncode == 1
    assert b"The plug-in omens failed" in errors
