import stat

import pytest
import tomlkit

from rpd.config.config import DaemonConfig
from rpd.config.settings import load_settings
from rpd.daemon.lifecycle import open_daemon
from rpd.errors import RpdError
from rpd.providers.endpoint import ModelEndpoint
from rpd.store import spending
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import build_tool_call

SET_MACRO = {"action": "set", "macro_name": "user", "macro_value": "Wren"}


def test_flags_override_the_environment_which_overrides_the_file(home, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_bytes(b'\xef\xbb\xbfmodel = "file"\r\nPort = 1\r\nhost = "file"\r\n')
    monkeypatch.setenv("RPD_MODEL", "environment")
    monkeypatch.setenv("RPD_HOST", "environment")
    settings = load_settings(host="flag", model=None)
    assert (settings.host, settings.model, settings.port) == ("flag", "environment", 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('modle = "sk-secret"', "modle"), ("context_tokens = 3", "context_tokens"), ("a\nb", "line 1")],
)
def test_an_invalid_setting_is_reported_by_name(home, text, cause):
    home.mkdir()
    (home / "config.toml").write_text(text)
    with pytest.raises(RpdError, match=cause) as raised:
        load_settings()
    assert "sk-secret" not in raised.value.message


async def test_the_token_is_generated_once_and_stored_with_mode_600(home):
    async with open_daemon() as first:
        token = first.config.token
    async with open_daemon() as second:
        assert (second.config.token, len(token) > 40) == (token, True)
    assert stat.S_IMODE((home / "secrets.json").stat().st_mode) == 0o600


async def test_a_stored_key_is_used_only_with_its_original_base_url(home):
    async with open_daemon() as daemon:
        await daemon.config.set_endpoint(ModelEndpoint("one", "http://127.0.0.1:1/v1", "sk-first"))
        await daemon.config.set_endpoint(ModelEndpoint("two", "http://127.0.0.1:1/v1"))
        assert daemon.config.get_endpoint().api_key == "sk-first"
        await daemon.config.set_endpoint(ModelEndpoint("two", "http://127.0.0.1:2/v1"))
        assert daemon.config.get_endpoint().api_key is None
    assert "sk-first" not in (home / "config.toml").read_text()


async def test_default_macros_seed_new_sessions_only_and_the_files_comments_stay(rpd, game, home, model):
    (home / "config.toml").write_text("# Mine.\n")
    assert (await game.call_tool("rp_config", **SET_MACRO))["macros"] == {"user": "Wren"}
    for session in (game, await rpd.new_game()):
        await session.call_tool("rp_session", action="set", world="{{user}} rules here.")
        await session.say("Hello.")
    assert ["Wren rules here." in get_prompt_text(body) for body in model.requests] == [False, True]
    assert "# Mine." in (home / "config.toml").read_text()


async def test_the_models_change_is_denied_without_a_subscriber_to_approve_it(game, model):
    model.script = [build_tool_call("rp_config", SET_MACRO)]
    await game.say("Call me Wren everywhere.")
    assert "not_approved" in model.requests[-1]["messages"][-1]["content"]
    assert (await game.call_tool("rp_config", action="get"))["macros"] == {}


@pytest.mark.parametrize(("allow", "macros"), [(True, {"user": "Wren"}), (False, {})])
async def test_the_models_change_waits_for_the_owner(game, model, allow, macros):
    model.script = [build_tool_call("rp_config", SET_MACRO)]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "Call me Wren everywhere."})
        (approval,) = (await stream.wait_for_event("waiting", lambda update: update["approvals"]))["approvals"]
        assert (approval["tool"], approval["arguments"]) == ("rp_config", SET_MACRO)
        await game.post(f"/approvals/{approval['id']}", {"allow": allow})
        await stream.wait_for_event("turn_ended")
    assert (await game.call_tool("rp_config", action="get"))["macros"] == macros
    assert (await expect_api_error(game.post(f"/approvals/{approval['id']}", {"allow": True}))).status == 404


@pytest.mark.parametrize(
    ("macros", "code"),
    [({f"m{n}": "x" for n in range(501)}, "too_many_macros"), ({"user": "x" * 4_001}, "macro_too_long")],
)
def test_default_macros_in_the_file_have_a_sessions_limits(tmp_path, macros, code):
    (tmp_path / "config.toml").write_text(tomlkit.dumps({"macros": macros}))
    with pytest.raises(RpdError) as raised:
        DaemonConfig({"home": tmp_path})
    assert raised.value.code == code


async def test_a_default_macro_past_the_limit_is_not_saved(rpd, game, home):
    await rpd.daemon.config.update_settings({"macros": {f"m{n}": "x" * 4_000 for n in range(500)}})
    before = (home / "config.toml").read_bytes()
    assert (await expect_api_error(game.call_tool("rp_config", **SET_MACRO))).code == "too_many_macros"
    assert (home / "config.toml").read_bytes() == before


async def test_an_approval_request_is_denied_after_its_timeout(game, model, monkeypatch):
    monkeypatch.setattr("rpd.sessions.approvals.APPROVAL_TIMEOUT_SECONDS", 0.01)
    model.script = [build_tool_call("rp_config", SET_MACRO)]
    async with game.open_event_stream():
        await game.say("Call me Wren everywhere.")
    assert (await game.call_tool("rp_config", action="get"))["macros"] == {}


@pytest.mark.parametrize("rpd_settings", [{"spending_cap": 0.5}])
async def test_the_spending_cap_blocks_requests_even_after_a_rewind(rpd, game, model):
    assert (await game.say("Hello."))["status"] == "completed"
    usage = {"input_tokens": 1, "cached_tokens": 0, "output_tokens": 1, "cost": 0.5}
    await rpd.daemon.services.database.run_write(spending.record_usage, game.id, 1, "priced", **usage)
    await game.rewind(0)
    assert (await game.say("More."))["error"]["code"] == "spending_cap"
    assert len(model.requests) == 1


async def test_an_approval_request_survives_a_restart(rpd, game, model):
    model.script = [[build_tool_call("rp_random", {"dice": "d6"}), build_tool_call("rp_config", SET_MACRO)], "Done."]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "Call me Wren everywhere."})
        before = await stream.wait_for_event("waiting", lambda update: update["approvals"])
    await rpd.restart()
    async with game.open_event_stream() as stream:
        assert await stream.wait_for_event("waiting") == before
        await game.post(f"/approvals/{before['approvals'][0]['id']}", {"allow": True})
        assert (await stream.wait_for_event("turn_ended"))["status"] == "completed"
    assert (await game.call_tool("rp_config", action="get"))["macros"] == {"user": "Wren"}
    assert (len(await game.get_tool_results("rp_random")), len(model.requests)) == (1, 2)
