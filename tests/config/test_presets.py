import json

import pytest

from rpd.config.presets import PresetLoader
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import build_tool_call


def write_preset(home, name, toml, persona=None):
    directory = home / "presets" / name
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "preset.toml").write_bytes(toml.encode())
    if persona:
        (directory / "persona.md").write_text(persona)


def get_tool_names(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]


async def test_an_assistant_sees_no_role_play_and_cannot_call_its_tools(rpd, model):
    assistant = await rpd.new_game("assistant")
    model.script = [build_tool_call("rp_random", {"dice": "d6"})]
    await assistant.say("Hello.")
    request_json = json.dumps(model.requests[0]).lower()
    assert not any(word in request_json for word in ("rp_", "rp:", "rp-", "game master", "player", "dice", "campaign"))
    assert "unknown_tool" in model.requests[1]["messages"][-1]["content"]
    assert (await expect_api_error(assistant.call_tool("rp_state", action="get"))).code == "unknown_tool"
    await assistant.wait_until_idle()
    assert not (assistant.directory / "rp-worldbook.md").exists()


async def test_two_sessions_in_one_workspace_share_nothing(rpd, game, model):
    await game.call_tool("rp_lore", action="set", title="Well", content="MARKER in the well.")
    await game.call_tool("rp_state", action="set", scene="MARKER")
    await game.call_tool("rp_session", action="set", world="MARKER", macro_name="user", macro_value="MARKER")
    await game.call_tool("write", path="notes.md", text="MARKER")
    await game.say("MARKER")
    await game.wait_until_idle()
    other = await rpd.new_game()
    model.script = [
        build_tool_call("search", {"query": "marker"}),
        build_tool_call("recall", {"q": "marker"}),
        build_tool_call("read", {"path": f"../{game.id}/notes.md"}),
    ]
    await other.say("I look in the well.")
    assert "MARKER" not in json.dumps(model.requests[-1])


async def test_a_changed_preset_applies_to_new_sessions_and_running_ones_keep_theirs(rpd, home, model):
    write_preset(home, "noir", 'extends = "dm"', "Speak in short sentences.")
    old_game = await rpd.new_game("noir")
    write_preset(home, "noir", '\ufeffextends = "dm"\r\ntools = ["rp_random"]\r\n', "Speak in verse.")
    await (await rpd.new_game("noir")).say("Hello.")
    await rpd.restart()
    await old_game.say("Hello.")
    new_request, old_request = model.requests
    assert ("in verse" in get_prompt_text(new_request), get_tool_names(new_request)) == (True, ["rp_random"])
    assert "short sentences" in get_prompt_text(old_request)
    assert "rp_lore" in get_tool_names(old_request)


async def test_a_preset_that_extends_dm_sends_identical_requests(rpd, home, model):
    write_preset(home, "keeper", 'extends = "dm"')
    for preset in ("dm", "keeper"):
        game = await rpd.new_game(preset)
        await game.call_tool("rp_lore", action="set", title="Well", content="The well is dry.")
        await game.say("The well.")
    assert model.requests[0] == model.requests[1]


async def test_the_owners_dm_can_extend_the_shipped_one(rpd, home, model):
    write_preset(home, "dm", 'extends = "dm"', "Be grim.")
    await (await rpd.new_game()).say("Hello.")
    assert "Be grim." in get_prompt_text(model.requests[0])
    assert "rp_state" in get_tool_names(model.requests[0])


async def test_a_preset_locks_once_play_starts(rpd, game, model):
    assert (await rpd.request_json("PATCH", game.path, {"preset": "assistant"}))["preset"] == "assistant"
    await game.say("Hello.")
    assert "rp_state" not in get_tool_names(model.requests[0])
    error = await expect_api_error(rpd.request_json("PATCH", game.path, {"preset": "dm"}))
    assert (error.status, error.code) == (409, "preset_locked")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('extends = "dm"\ntools = ["rp_dice"]', "unknown tool 'rp_dice'"),
        ('extends = "dm"\ntols = []', "tols"),
        ("tools = [", "broken"),
        ("", "persona"),
        ('extends = "broken"', "no preset 'broken'"),
    ],
)
async def test_an_invalid_preset_is_reported_with_its_cause(rpd, home, toml, cause):
    write_preset(home, "broken", toml)
    assert cause in (await expect_api_error(rpd.new_game("broken"))).message
    errors_by_id = {
        preset["id"]: preset["error"] for preset in (await rpd.request_json("GET", "/api/presets"))["presets"]
    }
    assert (errors_by_id["dm"], cause in errors_by_id["broken"]["message"]) == (None, True)


async def test_a_preset_id_is_never_a_path(rpd):
    assert (await expect_api_error(rpd.new_game("../presets/dm"))).code == "preset_not_found"


def test_a_preset_with_its_own_persona_does_not_inherit_the_lean_persona(tmp_path):
    directory = tmp_path / "presets" / "seer"
    directory.mkdir(parents=True)
    (directory / "preset.toml").write_text('extends = "dm"')
    assert "game master" in PresetLoader(tmp_path).load_preset("seer").lean_persona
    (directory / "persona.md").write_text("You are a seer.")
    assert PresetLoader(tmp_path).load_preset("seer").lean_persona == ""
