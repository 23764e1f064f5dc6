"""Compaction with a provider outage, a different tokenizer, an overlong summary or a concurrent history change."""

from dataclasses import replace

import pytest

from rpd.loop import branches
from rpd.loop.events import CorrectionEvent
from rpd.loop.patches import PatchPolicy
from tests.support.client import get_prompt_text
from tests.support.model_server import HttpError, StreamPause
from tests.support.summarizing_server import CONTEXT_WINDOW, SummarizingServer, play_until_summarised


class ScaledTokenServer(SummarizingServer):
    """Reports `token_ratio` times as many prompt tokens as rpd estimates."""

    token_ratio = 1

    def build_usage(self, tokens):
        return super().build_usage(replace(tokens, prompt=int(tokens.prompt * self.token_ratio)))


@pytest.fixture
async def model():
    async with ScaledTokenServer() as server:
        yield server


@pytest.fixture
def rpd_settings():
    return {"context_tokens": CONTEXT_WINDOW}


@pytest.mark.parametrize("operation", ["rewind", "correct"])
async def test_a_summary_of_stale_history_is_discarded(rpd, game, model, operation):
    """The head can move before the summary task starts, or on another node, so cancelling the task is not enough."""
    model.summary = hold = StreamPause("A secret of", rest=" the other branch.")
    while not hold.reached.is_set():
        await game.say("Onwards.")
    log = (await rpd.daemon.get_session(game.id)).log
    if operation == "rewind":
        await branches.rewind_to_turn(log, 2, lambda collection: PatchPolicy())
    else:
        await log.append_events(CorrectionEvent(log.state.history.entries[0].seq, "Backwards."))
    model.summary = "Nothing happened."
    hold.release.set()
    await game.wait_until_idle()
    await game.say("Another way.")
    assert "A secret of" not in get_prompt_text(model.requests[-1])


async def test_an_outage_during_compaction_leaves_no_summary_gap(rpd, game, model):
    await rpd.restart(context_tokens=200_000)
    for turn in range(30):
        await game.say(f"Move {turn}.")
    await rpd.restart(context_tokens=CONTEXT_WINDOW)
    model.key = "another key"
    assert (await game.say("Onwards."))["error"]["code"] == "bad_key"
    await game.wait_until_idle()
    model.key = None
    assert (await game.say("Once more."))["status"] == "completed"
    assert "forty crowns" in get_prompt_text(model.requests[-1])
    assert (await game.get("/summary"))["gaps"] == []


async def test_a_summary_slightly_over_its_limit_is_kept(game, model):
    def build_overlong_summary(body):
        word_limit = int(body["messages"][-1]["content"].partition("Use at most ")[2].split()[0])
        return "欠" * int(2.5 * word_limit) if len(model.summary_requests) == 1 else HttpError(400)

    model.summary = build_overlong_summary
    await play_until_summarised(game, model)
    assert len(model.summary_requests) == 1
    assert "欠" in (await game.get("/summary"))["text"]


async def test_a_failing_summary_is_not_retried_after_every_turn(rpd, game, model):
    await rpd.restart(context_tokens=32768)
    model.narration, model.summary = "The rain keeps on. " * 400, HttpError(400)
    await play_until_summarised(game, model)
    model.narration = "Rain."
    for _ in range(10):
        await game.say("Onwards.")
        await game.wait_until_idle()
    assert len(model.summary_requests) == 1


async def test_budgets_shrink_for_a_tokenizer_that_counts_more(game, model):
    model.token_ratio = 1.5
    await game.say("Hello.")
    names = [f"Rider{letter}" for letter in "ABCDEFGH"]
    for name in names:
        await game.call_tool("rp_character", action="set", name=name, always=True, appearance="Tall. " * 300)
        await game.call_tool("rp_state", action="set", party=[{"character": name, "status": "Tired. " * 200}])
    for _ in range(3):
        assert (await game.say("Onwards."))["status"] == "completed"
        await game.wait_until_idle()


async def test_a_summary_that_fills_the_context_window_is_named_as_the_cause(rpd, game, model):
    await play_until_summarised(game, model)
    await rpd.request_json("PUT", f"{game.path}/summary", {"text": "Mara is owed. " * 3000})
    error = (await game.say("Onwards."))["error"]
    assert error["code"] == "prompt_too_large"
    assert "the summary: 1" in error["message"]


async def test_token_calibration_is_reset_when_the_model_changes(rpd, game, model):
    model.token_ratio = 3
    await game.say("Hello.")
    assert (await game.say("Onwards."))["error"]["code"] == "prompt_too_large"
    model.token_ratio = 1
    await rpd.restart(model="another")
    assert (await game.say("Onwards."))["status"] == "completed"
