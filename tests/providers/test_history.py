import json
from dataclasses import replace

from rpd.loop.model import AssistantMessage, AssistantText, ToolCall, ToolMessage, UserMessage
from rpd.providers import scripted_wire
from tests.support.model_server import ReasoningPart, build_tool_call
from tests.support.providers import INITIAL_REQUEST, PROVIDERS


async def test_history_is_portable_across_all_providers_in_mid_turn(open_harness):
    harnesses = {provider_id: await open_harness(provider_id) for provider_id in PROVIDERS}
    request = INITIAL_REQUEST
    for provider_id, harness in [*harnesses.items()] * 2:
        harness.request = request
        await harness.play_step(
            [ReasoningPart(f"<{provider_id}> thinks."), "You try.", build_tool_call("roll"), build_tool_call("roll")]
        )
        request = harness.request
    for provider_id, harness in harnesses.items():
        last_request = json.dumps(harness.server.requests[-1])
        assert harness.server.rejected == []
        assert [other for other in PROVIDERS if f"<{other}> thinks." in last_request] == [provider_id]


async def test_malformed_and_duplicate_call_ids_and_blank_text_from_another_model_are_accepted(harness):
    messages = list(INITIAL_REQUEST.messages)
    for call_id in ("functions.roll:0", "functions.roll:0", "x" * 200):
        messages.append(AssistantMessage((AssistantText("\n\n"), ToolCall(call_id, "roll", "{}"))))
        messages.append(ToolMessage(call_id, "roll", "17"))
    harness.request = replace(INITIAL_REQUEST, messages=tuple(messages))
    await harness.play_step()
    assert harness.server.rejected == []
    assert "functions.roll" not in json.dumps(harness.server.requests[0])


async def test_a_model_gets_its_own_call_ids_back(open_harness):
    harness = await open_harness()
    await harness.play_step(build_tool_call("roll", id="functions.roll:0"))
    await harness.play_step()
    assert harness.server.requests[1]["messages"][-1]["tool_call_id"] == "functions.roll:0"


async def test_deepseek_gets_a_reasoning_field_on_every_reply_that_had_none(open_harness):
    harness = await open_harness("deepseek")
    await harness.play_step("Welcome.")
    await harness.play_step(build_tool_call("roll"))
    await harness.play_step()
    replies = [message for message in harness.server.requests[-1]["messages"] if message["role"] == "assistant"]
    assert [reply.get("reasoning_content") for reply in replies] == ["", ""]


async def test_a_blank_reply_in_the_history_is_accepted(harness):
    messages = (*INITIAL_REQUEST.messages, AssistantMessage((AssistantText(" "),)), UserMessage("Well?"))
    harness.request = replace(INITIAL_REQUEST, messages=messages)
    await harness.play_step()
    assert "(No answer was given.)" in json.dumps(harness.server.requests[0])


async def test_gemini_behind_a_proxy_gets_its_signature_back_on_calls_that_had_no_index(open_harness):
    harness = await open_harness()
    signature_fields = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    roll = {"type": "function", "function": {"name": "roll", "arguments": "{}"}}
    calls = [{"id": "a", **roll, **signature_fields}, {"id": "b", **roll}]
    harness.server.iter_events = lambda *_: [scripted_wire.build_chunk("gemini", {"tool_calls": calls}, "stop")]
    await harness.play_step()
    await harness.play_step()
    assert harness.server.requests[1]["messages"][2]["tool_calls"] == calls
