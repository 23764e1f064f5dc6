import pytest

from rpd.loop.model import LlmRequest, ModelError, ToolMessage, UserMessage
from rpd.providers.scripted import ScriptedCall, ScriptedModel, ScriptedReply, parse_call_label

HELLO = UserMessage("Hello")
REPLY_TEXT = "The door opens on a long, cold hall."


async def complete_request(reply, *messages, deltas=None):
    request = LlmRequest("Be a DM.", (), (HELLO, *messages))
    return await ScriptedModel(lambda _: reply).complete(request, ([] if deltas is None else deltas).append)


async def test_reasoning_and_text_deltas_concatenate_to_the_reply():
    deltas = []
    reply = await complete_request(ScriptedReply(REPLY_TEXT, reasoning="Hm.", truncated=True), deltas=deltas)
    assert [delta.kind for delta in deltas] == ["reasoning", "text", "text", "text"]
    assert "".join(delta.text for delta in deltas) == "Hm." + REPLY_TEXT
    assert (reply.message.reasoning, reply.message.text, reply.truncated) == ("Hm.", REPLY_TEXT, True)


async def test_call_ids_follow_the_highest_in_the_history_and_keep_their_label():
    calls = [ScriptedCall("roll", {"for": "龍"}), ScriptedCall("roll", "{broken", label="my_own")]
    earlier = [ToolMessage(id, "roll", "4") for id in ("call_7", "toolu_abc")]
    tool_calls = (await complete_request(ScriptedReply(calls=calls), *earlier)).message.calls
    assert [(call.id, call.arguments) for call in tool_calls] == [
        ("call_8", '{"for": "龍"}'),
        ("my_own_9", "{broken"),
    ]
    assert parse_call_label(tool_calls[1].id) == "my_own"


async def test_usage_grows_with_the_request():
    short_usage = (await complete_request(ScriptedReply(REPLY_TEXT))).usage
    long_usage = (await complete_request(ScriptedReply(REPLY_TEXT), UserMessage("word" * 100))).usage
    assert long_usage.input_tokens - short_usage.input_tokens == 108
    assert long_usage.output_tokens == short_usage.output_tokens > 0


@pytest.mark.parametrize("text", ["", REPLY_TEXT])
async def test_an_error_is_raised_after_whatever_was_streamed(text):
    deltas = []
    with pytest.raises(ModelError, match="Gone"):
        await complete_request(ScriptedReply(text, error=ModelError("cut", "Gone.")), deltas=deltas)
    assert "".join(delta.text for delta in deltas) == text


async def test_an_empty_reply_is_an_error():
    with pytest.raises(ModelError, match="no text and no call"):
        await complete_request(ScriptedReply(reasoning="Hm."))
