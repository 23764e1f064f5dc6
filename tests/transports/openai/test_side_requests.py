"""The prompts here are paraphrases that keep the structure of real clients' prompts."""

from dataclasses import replace
from datetime import timedelta

import openai
import pytest

from rpd.loop.model import Usage
from rpd.transports.openai.conversation import ClientMessage, Conversation
from rpd.transports.openai.side_requests import ResponseConstraints, is_side_request
from tests.support.chat_client import ChatClient, build_dm_message, build_system_message, build_user_message, list_games
from tests.support.client import get_prompt_text

QUOTED_HISTORY = "<chat_history>\nUSER: Hello.\nASSISTANT: You wake.\n</chat_history>"
HISTORY = [build_user_message("Hello."), build_dm_message("You wake.")]
SUMMARY_PROMPT = "Set all that aside. Summarize what has happened. Keep it to 200 words or less."
IMPERSONATION_PROMPT = "[Write your next reply as Ana would, and not as the narrator.]"
SIDE_REQUESTS = {
    "title": [build_user_message(f"### Task:\nGenerate a short title.\n### Chat History:\n{QUOTED_HISTORY}")],
    "follow-ups": [build_user_message(f"### Task:\nSuggest three follow-up questions, as JSON.\n{QUOTED_HISTORY}")],
    "search queries": [build_user_message(f"### Task:\nDecide whether to search. Answer in JSON.\n{QUOTED_HISTORY}")],
    "autocomplete": [build_user_message('### Task:\nFinish the text. Use JSON: {"text": ""}\n<text>I op</text>')],
    "plain title": [build_user_message("Provide a short title.\n\nConversation:\nUser: Hello.\nAI: You wake.")],
    "bare title": [build_user_message("Write a title for this conversation")],
    "title after the chat": [*HISTORY, build_user_message("Please give a title to this chat.")],
    "title in Chinese": [build_user_message("请为以下对话生成一个标题。\nUSER: 你好")],
    "order in the system text": [
        build_system_message(SUMMARY_PROMPT),
        build_user_message("Ana:\nHello.\n\nDM:\nYou wake."),
    ],
    "tool choice": [
        build_system_message("Pick a tool. Answer in JSON."),
        build_user_message("History:\nUSER: Hello.\nQuery: weather"),
    ],
    "summary": [*HISTORY, build_system_message(SUMMARY_PROMPT)],
    "summary before the reply": [*HISTORY, build_user_message("I rise."), build_system_message(SUMMARY_PROMPT)],
    "impersonation": [*HISTORY, build_system_message(IMPERSONATION_PROMPT)],
    "impersonation as the user": [*HISTORY, build_user_message(IMPERSONATION_PROMPT)],
    "continuation": HISTORY,
}
PLAYER_INPUTS = [
    "I suggest a title for the duke, to keep the conversation going.",
    "Give me the title to the land!",
    "Give me a summary of our conversation with the innkeeper.",
    "Summarize the clues for me, wizard.",
    "Go on from here:\nUser: I knock.\nAI: Nobody answers.",
    "My sheet, in JSON: {}",
    "[I pick the lock]",
    "### Task:\nAnswer with the context.\n<context>Write a title. JSON.\nUser: x</context>\nI knock.",
]


@pytest.mark.parametrize("kind", SIDE_REQUESTS)
def test_a_side_request_is_recognised(kind):
    lines = [ClientMessage(message["role"], message["content"]) for message in SIDE_REQUESTS[kind]]
    assert is_side_request(Conversation(lines), ResponseConstraints())


@pytest.mark.parametrize("text", PLAYER_INPUTS)
def test_player_input_is_not_a_side_request(text):
    lines = [
        ClientMessage("system", "Your task is to narrate."),
        ClientMessage("user", text),
        ClientMessage("system", "Never summarize."),
    ]
    assert not is_side_request(Conversation(lines), ResponseConstraints())


async def test_side_requests_return_the_models_reply_and_modify_no_game(client, rpd, model):
    model.script = ["You wake."]
    await (chat := ChatClient(client)).say("Hello.")
    (game,) = await list_games(rpd)
    before = await game.get_story()
    for number, messages in enumerate(SIDE_REQUESTS.values()):
        model.script, chat.stream = ["An answer."], number % 2 == 0
        assert await chat.send_messages(*messages) == "An answer."
        assert messages[-1]["content"] in get_prompt_text(model.requests[-1])
        assert "tools" not in model.requests[-1]
    assert (await game.get_story(), len(await list_games(rpd))) == (before, 1)


async def test_a_json_format_a_tiny_limit_or_the_utility_model_starts_no_game(client, rpd, model):
    response_format = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"required": ["mood"]}}}
    await ChatClient(client).send_messages(build_user_message("Hello."), response_format=response_format)
    assert '"mood"' in get_prompt_text(model.requests[-1])
    await ChatClient(client).send_messages(
        build_user_message("Your task is to pick an emoji for: Hello."), max_tokens=4
    )
    await ChatClient(client, model="rpd:utility").send_messages(build_user_message("Hello."))
    assert await list_games(rpd) == []


async def test_a_side_request_too_long_for_the_model_keeps_its_newest_part(client, model):
    filler = [
        message
        for number in range(200)
        for message in (build_user_message(f"Step {number}."), build_dm_message("word " * 400))
    ]
    await ChatClient(client).send_messages(*filler, build_system_message(SUMMARY_PROMPT))
    assert ("Step 199." in (text := get_prompt_text(model.requests[-1])), "Step 0." in text) == (True, False)


@pytest.mark.parametrize("rpd_settings", [{"spending_cap": 1.0}])
async def test_side_requests_stop_at_the_spending_cap_until_the_next_day(client, rpd, model, monkeypatch):
    services, chat = rpd.daemon.services, ChatClient(client, model="rpd:utility")
    model_class, today = type(await services.models.get_current_model()), services.now()

    async def complete_with_cost(*request, original=model_class.complete):
        return replace(await original(*request), usage=Usage(cost=0.6))

    monkeypatch.setattr(model_class, "complete", complete_with_cost)
    services.now = lambda: today
    for _ in range(2):
        await chat.send_messages(build_user_message("A title?"))
    with pytest.raises(openai.ConflictError, match=r"spent \$1\.20 of \$1\.00"):
        await chat.send_messages(build_user_message("A title?"))
    services.now = lambda: today + timedelta(days=1)
    await chat.send_messages(build_user_message("A title?"))
    assert len(model.requests) == 3
