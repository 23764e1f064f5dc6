import asyncio
import json
import re
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest
import structlog

import rpd
from tests.support.client import get_prompt_text
from tests.support.model_server import StreamPause, build_tool_call


@pytest.fixture(autouse=True)
def default_logs():
    yield
    structlog.reset_defaults()


@pytest.fixture
async def embedded_home(model):
    async with rpd.open_home(model="mock", base_url=model.url, context_tokens=32768) as home:
        yield home


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_every_public_name_exists_and_no_other():
    assert all(getattr(rpd, name) for name in rpd.__all__)
    assert rpd.Message.__module__ == "rpd.sessions.updates"
    assert not hasattr(rpd, "Daemon")


def test_importing_rpd_loads_nothing_and_a_daemon_with_no_servers_never_loads_mcp():
    code = """
import asyncio, sys, rpd
print("pydantic" in sys.modules)
async def main():
    async with rpd.open_home(model="demo") as home:
        await (await home.new_game()).say("Hello.")
asyncio.run(main())
print("mcp" in sys.modules)
"""
    assert run_python(code).split() == ["False", "False"]


def test_the_manuals_first_example_runs():
    manual = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()
    assert "completed" in run_python(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0])


async def test_a_game_plays_regenerates_forks_and_rewinds(embedded_home, model):
    game = await embedded_home.new_game()
    model.script = ["One.", "Two.", "Two again."]
    assert (await game.say("a", client_id="1")) == (await game.say("a", client_id="1"))
    await game.say("b")
    assert (await game.regenerate()).text == "Two again."
    fork = await game.fork(2)
    await game.rewind(1)
    assert [message.text for message in await (await embedded_home.game(game.id)).messages()] == ["a", "One."]
    assert [message.text for message in await fork.messages(limit=1)] == ["Two again."]
    await embedded_home.delete_game(fork.id)
    with pytest.raises(rpd.RpdError) as raised:
        await embedded_home.game(fork.id)
    assert raised.value.code == "session_not_found"


async def test_an_imported_card_and_a_users_roll_reach_the_model(embedded_home, model):
    game = await embedded_home.new_game()
    card = {"name": "Mara", "description": "A one-eyed ferrywoman.", "first_mes": "Coin first."}
    await game.import_file("mara.json", json.dumps(card).encode())
    assert (await game.call("rp_random", dice="1d1+41"))["total"] == 42
    await game.say("I greet Mara.")
    assert "one-eyed" in get_prompt_text(model.requests[0]) and "42" in get_prompt_text(model.requests[0])


async def test_updates_stream_a_turn_in_which_a_call_is_approved_and_the_reply_cancelled(embedded_home, model):
    game = await embedded_home.new_game()
    model.script = [
        build_tool_call("rp_config", {"action": "set", "macro_name": "a", "macro_value": "b"}),
        StreamPause("So "),
    ]
    results = []
    async with aclosing(game.updates()) as updates:
        turn = asyncio.create_task(game.say("Set it."))
        async for update in updates:
            match update:
                case rpd.Waiting(approvals=[approval]):
                    await game.answer(approval.id, allow=True)
                case rpd.ToolResult():
                    results.append(update.error)
                case rpd.Piece(kind="text"):
                    await game.cancel()
                case rpd.TurnEnd():
                    break
    assert (results, (await turn).status) == ([None], "cancelled")
