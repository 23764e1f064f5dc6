import io
import re

import openai
import pytest
from PIL import Image

from tests.support.chat_client import ChatClient, build_user_message, build_wound_call, client, count_wounds, list_games
from tests.support.client import TOKEN
from tests.support.model_server import FinishReason, HttpError, ReasoningPart, StreamAbort, StreamPause, build_tool_call

__all__ = ["client"]


async def test_presets_and_campaigns_are_the_models(client, game):
    await game.call_tool("rp_session", action="set", campaign_name="The Salt Road")
    names = {model_option.id: model_option.name async for model_option in client.models.list()}
    assert {"dm", "assistant"} <= names.keys()
    assert names[f"campaign:{game.id}"] == "The Salt Road"
    assert (await client.models.retrieve(f"campaign:{game.id}")).object == "model"


async def test_usage_covers_every_step_of_the_turn(client, model):
    model.script = [build_wound_call(1), "Ow.", build_wound_call(1), ["Ow ow", FinishReason("length")]]
    completion = await client.chat.completions.create(model="dm", messages=[build_user_message("Go.")])
    assert (completion.usage.completion_tokens, completion.choices[0].finish_reason) == (40, "stop")
    assert completion.usage.total_tokens == completion.usage.prompt_tokens + 40 > 40

    options = {"messages": [build_user_message("Go.")], "stream_options": {"include_usage": True}}
    async with client.chat.completions.stream(model="dm", **options) as stream:
        *_, finish, last = [event.chunk async for event in stream if event.type == "chunk"]
    assert (finish.choices[0].finish_reason, last.choices, last.usage.completion_tokens) == ("length", [], 40)


async def test_a_null_option_is_treated_as_omitted(client):
    chat = ChatClient(client, stream=True)
    assert await chat.send_messages(
        build_user_message("Go."), n=None, max_tokens=None, stream_options={"include_usage": None}
    )


@pytest.mark.parametrize("stream", [False, True])
async def test_only_what_is_public_arrives_as_markdown(client, model, stream):
    state = {"counters": [{"name": "gold", "value": 5}, {"name": "doom", "value": 9, "hidden": True}]}
    model.script = [
        [
            ReasoningPart("The butler did it."),
            "You try the lock.",
            build_tool_call("rp_random", {"dice": "d20", "reason": "*Lock*"}),
        ],
        build_tool_call("rp_random", {"dice": "d6", "reason": "ambush", "secret": True}),
        build_tool_call("rp_state", {"action": "set", **state}),
        ["It opens.", build_tool_call("ask_user", {"question": "Which way?", "choices": ["Left", "Right"]})],
    ]
    first, roll, *rest = (await ChatClient(client, stream=stream).say("Go.")).split("\n\n")
    assert re.fullmatch(r"> Roll: \\\*Lock\\\*: .*d20.* = \d+", roll)
    assert [first, *rest] == [
        "You try the lock.",
        "> State: gold: 5",
        "It opens.",
        "Which way?",
        "1. Left\n2. Right",
    ]


async def test_text_streams_before_the_turn_ends_and_a_disconnect_does_not_cancel_it(client, rpd, model):
    model.script = [hold := StreamPause("You wake ", rest="in the dark.")]
    async with await client.chat.completions.create(
        model="dm", messages=[build_user_message("Go.")], stream=True
    ) as stream:
        assert (await anext(stream)).choices[0].delta.content == "You wake"
    hold.release.set()
    (game,) = await list_games(rpd)
    await game.wait_until_idle()
    assert await game.get_texts() == ["Go.", "You wake in the dark."]


TOOL_CALL_AS_TEXT = '<tool_call>{"name": "rp_state"}</tool_call>'


@pytest.mark.parametrize(
    ("script", "expected_text"),
    [
        ([StreamAbort("The door cre"), "The door creaks open."], "The door creaks open."),
        ([StreamAbort("The door cre"), "The door opens."], "The door cre… opens."),
        ([StreamAbort("The door cre"), "Rain falls."], "The door cre…\n\nRain falls."),
        ([["The door creaks. ", TOOL_CALL_AS_TEXT], "The door creaks. It opens."], "The door creaks. It opens."),
    ],
)
@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])  # The check withholds incomplete sentences.
async def test_a_retry_repeats_no_text_and_the_chat_still_matches_its_session(
    client, rpd, model, script, expected_text
):
    model.script = list(script)
    chat = ChatClient(client, stream=True)
    assert await chat.say("Go.") == expected_text
    await chat.say("On.")
    (game,) = await list_games(rpd)
    assert (await game.get_texts())[:3] == ["Go.", script[-1], "On."]


async def test_a_non_streamed_reply_omits_text_from_failed_attempts(client, model):
    model.script = [StreamAbort("The door cre"), "Rain falls."]
    assert await ChatClient(client).say("Go.") == "Rain falls."


@pytest.mark.parametrize("stream", [False, True])
async def test_a_failed_first_turn_returns_an_error_and_creates_no_campaign(client, rpd, model, stream):
    model.script = [HttpError(400)]
    with pytest.raises(openai.InternalServerError) as exc_info:
        await ChatClient(client, stream=stream).say("Go.")
    assert (exc_info.value.status_code, exc_info.value.type, len(model.requests)) == (502, "server_error", 1)
    assert await list_games(rpd) == []


async def test_a_failure_in_mid_stream_arrives_as_an_error_event(client, rpd, model):
    model.script = [build_wound_call(1), HttpError(400)]
    with pytest.raises(openai.APIError) as exc_info:
        await ChatClient(client, stream=True).say("Go.")
    assert exc_info.value.type == "server_error"
    assert await count_wounds((await list_games(rpd))[0]) == 1


@pytest.mark.parametrize(
    ("path", "body", "token", "expected"),
    [
        ("chat/completions", {}, "wrong", (401, "unauthorized", "authentication_error", None)),
        ("embeddings", {}, TOKEN, (404, "not_found", "invalid_request_error", None)),
        (
            "chat/completions",
            {"model": "gpt"},
            TOKEN,
            (404, "model_not_found", "invalid_request_error", "model"),
        ),
        ("chat/completions", {"n": 2}, TOKEN, (400, "invalid_request", "invalid_request_error", "n")),
        (
            "chat/completions",
            {"messages": []},
            TOKEN,
            (400, "empty_message", "invalid_request_error", "messages"),
        ),
    ],
)
async def test_errors_have_openais_shape(rpd, path, body, token, expected):
    body = {"model": "dm", "messages": [build_user_message("Go.")]} | body
    async with rpd.request_raw("POST", f"/v1/{path}", json=body, token=token) as response:
        error = (await response.json())["error"]
    assert (response.status, error["code"], error["type"], error["param"]) == expected


async def test_a_signed_image_url_needs_no_token_and_is_valid_for_that_image_only(client, rpd, model):
    game, ids = await rpd.new_game(), []
    for colour in ("red", "blue"):
        Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
        ids.append((await game.post("/assets", file.getvalue(), label="Gate"))["id"])
    model.script = [build_tool_call("rp_assets", {"action": "get", "id": ids[0]}), "There it is."]
    reply = await ChatClient(client, model=f"campaign:{game.id}").say("Show me.")
    link = re.match(r"!\[Gate\]\((.*)\)\n\nThere it is", reply)[1]
    assert TOKEN not in reply
    async with rpd.http.get(link) as response:
        assert Image.open(io.BytesIO(await response.read())).getpixel((0, 0)) == (255, 0, 0)
    async with rpd.http.get(link.replace(*ids)) as response:
        assert response.status == 404
