import asyncio
import os
import signal

import pytest

from tests.support.command import run_cli, start_cli
from tests.support.model_server import HttpError, StreamPause, build_tool_call

SET_MACRO = build_tool_call("rp_config", {"action": "set", "macro_name": "user", "macro_value": "Ilse"})
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


async def test_the_demo_plays_from_a_pipe_with_no_daemon_and_resumes():
    first_output = await run_cli("play", input_text="\ufeffBegin.\r\n\r\n1\r\n")
    assert "  3. Ask Maud what is in the letter" in first_output
    assert "◆ Slip past the conger: d20 [" in first_output
    resumed_output = await run_cli("play", "last", input_text="2\n/quit\nunsent\n")
    assert "> Wade down the high street" in resumed_output
    assert "Inside the tower" in resumed_output
    assert "unsent" not in resumed_output


async def test_a_number_selects_a_choice_and_secrets_are_not_printed(game, model):
    state = {"action": "set", "counters": [{"name": "Gold", "value": 5}], "flags": {"traitor": "Ilse"}}
    model.script = [
        [
            build_tool_call("rp_state", state),
            build_tool_call("rp_random", {"dice": "d6", "secret": True, "reason": "Ambush"}),
        ],
        ["A fork.", build_tool_call("ask_user", {"question": "Which way?", "choices": ["Left", "Right"]})],
    ]
    before, after = (await run_cli("play", game.id, input_text="//hi\n/state\n2\n2\n/state all\n")).split("all\n")
    assert all(expected in before for expected in ("· Gold: 5", "◆ A secret roll", "Counters\nGold 5"))
    assert before.count("A fork.") == 1
    assert "traitor" not in before
    assert "Ambush" not in before
    assert "traitor = Ilse (hidden)" in after
    assert [item["text"] for item in await game.messages() if item["role"] == "player"] == ["/hi", "Right", "2"]


async def test_commands_roll_retry_and_rewind_and_an_invalid_command_does_not_exit(game, model):
    model.script = [HttpError(401), "First.", "Second."]
    input_text = "/roll 2d6+\n/dance\n/rewind x\n/help\n/ROLL 3d1 + 2\nHello\n/retry\nMore\n/rewind\n"
    output = await run_cli("play", game.id, input_text=input_text)
    expected = [
        "Cannot roll",
        "no command /dance",
        "/rewind 3",
        "/quit",
        "[1, 1, 1] + 2 = 5",
        "The turn failed.",
    ]
    assert [text for text in expected if text not in output] == []
    assert await game.get_texts() == ["Hello", "First."]


async def test_a_new_session_takes_its_preset_and_is_kept_only_if_played(rpd):
    await run_cli("play", input_text="/quit\n")
    await run_cli("play", "--preset", "assistant", input_text="Hello\n")
    assert [item["preset"] for item in (await rpd.request_json("GET", "/api/sessions"))["sessions"]] == ["assistant"]


async def test_piped_input_never_answers_an_approval(game, model):
    model.script = [SET_MACRO]
    assert "Refused, because input is piped" in await run_cli("play", game.id, input_text="Hello\ny\n")
    assert (await game.get_tool_results("rp_config"))[0]["error"]["code"] == "not_approved"
    assert "y" in await game.get_texts()


@posix_only
async def test_an_approval_is_asked_and_answered_on_a_terminal(game, model):
    model.script = [SET_MACRO]
    master_fd, slave_fd = os.openpty()
    reader = asyncio.StreamReader()
    asyncio.get_running_loop().add_reader(master_fd, lambda: reader.feed_data(os.read(master_fd, 4096)))
    try:
        async with start_cli("play", game.id, stdin=slave_fd, stdout=slave_fd):
            for expected_output, keys in [(b">", b"Hello\r"), (b"[y/N]", b"y\r"), (b"Turn 1", b"")]:
                await reader.readuntil(expected_output)
                os.write(master_fd, keys)
    finally:
        asyncio.get_running_loop().remove_reader(master_fd)
        os.close(master_fd)
        os.close(slave_fd)
    assert game.rpd.daemon.config.settings.macros == {"user": "Ilse"}


@posix_only
async def test_ctrl_c_cancels_the_turn_without_exiting(game, model):
    model.script = [StreamPause("The door creaks"), "Later."]
    async with start_cli("play", game.id) as process:
        process.stdin.write(b"Knock\n")
        await process.stdout.readuntil(b"creaks")
        process.send_signal(signal.SIGINT)
        await process.stdout.readuntil(b"Cancelled.")
        await process.communicate(b"Wait\n")
    assert await game.get_texts() == ["Knock", "The door creaks", "Wait", "Later."]


async def test_resuming_joins_a_running_turn_and_a_stopped_daemon_is_reported(rpd, game, model):
    model.script = [pause := StreamPause("The door creaks")]
    await game.post("/messages", {"text": "Knock"})
    await pause.reached.wait()
    async with start_cli("play", game.id) as process:
        await process.stdout.readuntil(b"creaks")
        await rpd.restart()
        output, _ = await process.communicate(b"Hello?\n")
    assert b"The daemon stopped answering" in output
    assert process.returncode == 1
