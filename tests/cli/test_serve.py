import asyncio
import json
import signal
from importlib.metadata import version

import pytest

from tests.support.client import TOKEN, expect_api_error
from tests.support.command import run_cli
from tests.support.model_server import HttpError, ModelServer, StreamPause
from tests.support.process import RpdProcess


@pytest.fixture
async def rpd_process(home, model):
    async with RpdProcess(home, model, RPD_LOG_FORMAT="json", RPD_API_KEY="sk-provider") as rpd:
        yield rpd


async def terminate_during_turn(rpd, model):
    game, model.script = await rpd.new_game(), [pause := StreamPause("The door ", rest="opens.")]
    turn = asyncio.create_task(game.say("I push."))
    await pause.reached.wait()
    await terminate_daemon(rpd)
    return game, pause, turn


async def terminate_daemon(rpd):
    rpd.process.terminate()
    while "stopping" not in rpd.log:
        await asyncio.sleep(0.01)


async def test_sigterm_ends_readiness_and_lets_the_running_turn_finish(rpd_process, model):
    _, pause, turn = await terminate_during_turn(rpd_process, model)
    assert (await expect_api_error(rpd_process.request_json("GET", "/readyz"))).code == "stopping"
    pause.release.set()
    result = await turn
    assert (result["status"], result["text"]) == ("completed", "The door opens.")
    assert await rpd_process.process.wait() == 0


class SlowLoadingServer(ModelServer):
    """Blocks rpd's capability discovery requests, which precede the first step of any turn, until `loaded` is set."""

    def __init__(self):
        super().__init__()
        self.loaded = asyncio.Event()

    async def _handle_get(self, request):
        await self.loaded.wait()
        return await super()._handle_get(request)


async def test_sigterm_waits_for_a_turn_whose_model_is_still_loading(home):
    async with SlowLoadingServer() as model, RpdProcess(home, model, RPD_CONTEXT_TOKENS="") as rpd:
        game = await rpd.new_game()
        async with game.open_event_stream() as stream:
            turn = asyncio.create_task(game.say("I push."))
            await stream.wait_for_event("turn_started")
        async with rpd.request_raw("GET", "/metrics") as response:
            assert "rpd_turns_running 1.0" in await response.text()
        await terminate_daemon(rpd)
        assert not model.requests
        model.loaded.set()
        assert (await turn)["status"] == "completed"
        assert await rpd.process.wait() == 0


async def test_sigterm_waits_for_a_side_request_and_a_turn_that_begins_meanwhile(rpd_process, model):
    game = await rpd_process.new_game()
    model.script = [
        title_pause := StreamPause("A ", rest="Title"),
        turn_pause := StreamPause("The door ", rest="opens."),
    ]
    body = {"model": "rpd:utility", "messages": [{"role": "user", "content": "Name this chat."}]}
    side_request = asyncio.create_task(rpd_process.request_json("POST", "/v1/chat/completions", body))
    await title_pause.reached.wait()
    await terminate_daemon(rpd_process)
    turn = asyncio.create_task(game.say("I push."))
    await asyncio.wait_for(turn_pause.reached.wait(), 20)
    title_pause.release.set()
    assert (await side_request)["choices"][0]["message"]["content"] == "A Title"
    turn_pause.release.set()
    assert (await turn)["status"] == "completed"


async def test_a_second_signal_stops_immediately_and_keeps_the_input_message(rpd_process, model):
    game, _, turn = await terminate_during_turn(rpd_process, model)
    rpd_process.process.send_signal(signal.SIGINT)
    assert (await turn)["status"] == "interrupted"
    assert await rpd_process.process.wait() == 0
    await rpd_process.start()
    assert (await game.get_texts())[0] == "I push."


async def test_every_log_line_is_json_with_ids_and_no_story_or_key(rpd_process, model):
    game, model.script = await rpd_process.new_game(), ["A wyvern lands.", HttpError(400, "Bad wyvern.")]
    await game.say("I call the wyvern.")
    await game.say("Again, wyvern.")
    await expect_api_error(game.call_tool("wyvern"))
    rpd_process.process.terminate()
    await rpd_process.process.wait()
    lines = [json.loads(line) for line in rpd_process.log.splitlines()]
    turn_ends = [(line["session"], line["turn"], line["status"]) for line in lines if line["event"] == "turn_ended"]
    assert turn_ends == [(game.id, 1, "completed"), (game.id, 2, "failed")]
    assert not any(secret in rpd_process.log for secret in ("wyvern", "sk-provider", TOKEN))


async def test_version_option_prints_the_package_version():
    assert (await run_cli("--version")).strip() == f"rpd {version('rpd')}"
