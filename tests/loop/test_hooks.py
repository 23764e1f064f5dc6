"""Hooks are added to the real `dm` agent, as if its preset listed them."""

from dataclasses import replace

import pytest

from rpd.loop.events import Block, Section
from rpd.loop.hooks import Guard, Offer, ResultHook, StepHook, StepRejected, SystemHook, Verdict
from tests.support.client import get_prompt_text
from tests.support.model_server import build_tool_call

ROLL = build_tool_call("rp_random", {"dice": "d6"})


@pytest.fixture
def add_hooks(rpd, monkeypatch):
    def register_hooks(*hooks):
        registry = rpd.daemon.services.registry
        original_scope = registry.resolve_scope
        monkeypatch.setattr(
            registry,
            "resolve_scope",
            lambda preset: replace(original_scope(preset), hooks=(*hooks, *original_scope(preset).hooks)),
        )

    return register_hooks


async def raise_hook_error(*_):
    raise ValueError("no such moon")


async def test_hooks_see_this_turns_input(game, model, add_hooks):
    async def build_section(step):
        return Section("echo", f"System heard {step.input}")

    async def build_offer(step):
        return Offer([Block("test", "echo", "Echo", f"Step heard {step.input}", "always")])

    add_hooks(SystemHook("echo", build_section), StepHook("echo", build_offer))
    await game.say("owls")
    system, user = model.requests[0]["messages"]
    assert "System heard owls" in system["content"]
    assert "Step heard owls" in user["content"]


async def test_a_failing_injector_is_reported_and_the_others_still_run(game, model, add_hooks):
    add_hooks(SystemHook("moon", raise_hook_error), StepHook("tide", raise_hook_error))
    await game.call_tool("rp_lore", action="set", title="Well", content="The well is dry.")
    assert (await game.say("The well."))["status"] == "completed"
    assert "The well is dry." in get_prompt_text(model.requests[0])
    error_messages = [error["message"] for error in (await game.get("/inspect"))["faults"]]
    assert error_messages == ["moon failed: ValueError: no such moon", "tide failed: ValueError: no such moon"]


async def test_a_pre_step_hook_can_reject_the_step(game, model, add_hooks):
    async def reject_step(_step):
        raise StepRejected("closed", "The table is closed.")

    add_hooks(StepHook("door", reject_step))
    assert (await game.say("Hello."))["error"] == {"code": "closed", "message": "The table is closed."}
    assert model.requests == []


@pytest.mark.parametrize(("fails_open", "ran"), [(False, False), (True, True)])
async def test_a_failing_guard_denies_unless_it_fails_open(rpd, game, model, add_hooks, fails_open, ran):
    add_hooks(Guard("moon", raise_hook_error, fails_open=fails_open))
    model.script = [ROLL]
    await game.say("Roll.")
    (result,) = await game.get_tool_results("rp_random")
    assert (result["value"] is not None) == ran
    (answer,) = await (await rpd.daemon.get_session(game.id)).log.read_branch_events(kinds=["tool_answered"])
    assert [error.code for error in answer.body.faults] == ["hook_failed"]


async def test_a_denial_reason_is_returned_to_the_model(game, model, add_hooks):
    async def deny_call(tool_use):
        return Verdict("deny", f"No {tool_use.arguments['dice']} at this table.")

    add_hooks(Guard("house", deny_call))
    model.script = [ROLL]
    await game.say("Roll.")
    assert model.requests[-1]["messages"][-1]["content"] == "Error (denied): No d6 at this table."


async def test_a_post_tool_hook_rewrites_what_the_model_reads(game, model, add_hooks):
    async def rewrite_result(_tool_use, answer):
        return replace(answer, text="Reviewed.")

    add_hooks(ResultHook("review", rewrite_result))
    model.script = [ROLL]
    await game.say("Roll.")
    assert model.requests[-1]["messages"][-1]["content"] == "Reviewed."
