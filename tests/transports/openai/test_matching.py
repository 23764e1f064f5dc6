import asyncio
from functools import partial

import openai
import pytest

from rpd.store.chat_exchanges import ROWS_PER_PAGE
from rpd.transports.openai.completion_service import ChatCompletionService
from tests.support.chat_client import (
    ChatClient,
    build_dm_message,
    build_system_message,
    build_user_message,
    build_wound_call,
    count_wounds,
    list_games,
)
from tests.support.client import get_prompt_text
from tests.support.model_server import NARRATION, HttpError, StreamPause


@pytest.fixture
async def played_chat(client, rpd, model):
    """A chat client and its game after two turns, with a wound count of 3."""
    model.script = [build_wound_call(1), "A rat bites your ankle.", build_wound_call(2), "The ogre swings. You reel."]
    chat = ChatClient(client)
    await chat.say("I enter the cellar.")
    await chat.say("I charge.")
    (game,) = await list_games(rpd)
    return chat, game


async def watch_next_request(rpd, monkeypatch):
    """Return an event that is set once the service has accepted the next request, before its turn ends."""
    service, arrived = rpd.daemon.services.get_singleton(ChatCompletionService), asyncio.Event()

    async def handle_request(request, original=service.complete_chat):
        response = await original(request)
        arrived.set()
        return response

    monkeypatch.setattr(service, "complete_chat", handle_request)
    return arrived


@pytest.mark.parametrize("stream", [False, True])
async def test_the_official_client_plays_regenerates_and_edits(played_chat, rpd, model, stream):
    chat, game = played_chat
    chat.stream = stream
    assert await count_wounds(game) == 3

    model.script = [build_wound_call(4), "The club lands."]
    assert await chat.regenerate() == "> State: Ana wounds: 1 → 5\n\nThe club lands."
    assert await count_wounds(game) == 5

    model.script = ["You slip away."]
    await chat.edit_message(2, "I hide.")
    assert await count_wounds(game) == 1
    assert "I charge." not in get_prompt_text(model.requests[-1])

    model.script = [build_wound_call(10), "You trip."]
    await chat.say("I run.")
    assert await count_wounds(game) == 11

    model.script = ["It bows."]
    await chat.edit_message(2, "I bow.")
    assert await count_wounds(game) == 1
    assert await game.get_texts() == ["I enter the cellar.", "A rat bites your ankle.", "I bow.", "It bows."]
    assert len(await list_games(rpd)) == 1


async def test_continuing_from_an_earlier_version_restores_its_state(played_chat, model):
    chat, game = played_chat
    first_version = list(chat.messages)
    model.script = [build_wound_call(7), "Ouch."]
    await chat.regenerate()
    chat.messages = first_version
    await chat.say("I stand up.")
    assert await count_wounds(game) == 3
    assert (await game.get_texts())[-3:] == ["The ogre swings. You reel.", "I stand up.", NARRATION]


def rewrite_messages(transform, roles, messages):
    return [
        {**message, "content": transform(message["content"])} if message["role"] in roles else message
        for message in messages
    ]


CLIENT_BEHAVIOURS = {
    "trims to one exchange": lambda messages: messages[-2:],
    "trims to one reply": lambda messages: messages[-1:],
    "changes white space": partial(rewrite_messages, lambda text: f" {'  '.join(text.split())}\r\n", "user assistant"),
    "adds system messages": lambda messages: [
        build_system_message("Be brief."),
        *messages[:3],
        build_system_message("Rain."),
        messages[3],
    ],
    "names the speaker": partial(rewrite_messages, "Game Master: {}".format, "assistant"),
    "keeps reasoning": partial(rewrite_messages, "<think>Hm.\nSo.</think>\n{}".format, "assistant"),
    "sends parts": partial(rewrite_messages, lambda text: [{"type": "text", "text": text}], "user assistant"),
}


@pytest.mark.parametrize("behaviour", CLIENT_BEHAVIOURS)
async def test_a_history_matches_after_client_side_transformations(played_chat, rpd, behaviour):
    chat, game = played_chat
    before = await game.get_texts()
    await chat.send_messages(
        *CLIENT_BEHAVIOURS[behaviour](chat.messages),
        build_user_message("I rest."),
        build_system_message("Stay in character."),
    )
    assert await game.get_texts() == [*before, "I rest.", NARRATION]
    assert (await count_wounds(game), len(await list_games(rpd))) == (3, 1)


async def test_a_chat_continues_after_a_restart(played_chat, rpd):
    chat, game = played_chat
    await rpd.restart()
    chat.client.base_url = f"{rpd.url}/v1"
    await chat.say("I rest.")
    assert len(await game.get_texts()) == 6


async def test_edited_replies_become_corrections_and_the_state_stays(played_chat, model):
    chat, game = played_chat
    original = list(chat.messages)
    chat.messages[1] = build_dm_message(chat.messages[1]["content"].replace("rat", "mole"))
    chat.messages[3] = build_dm_message("The ogre sings.")
    await chat.say("I clap.")
    assert (await game.get_texts())[1:4] == ["A mole bites your ankle.", "I charge.", "The ogre sings."]
    assert "You reel" not in get_prompt_text(model.requests[-1])
    assert await count_wounds(game) == 3

    await chat.send_messages(*original, build_user_message("I groan."))
    assert (await game.get_texts())[1:5:2] == ["A rat bites your ankle.", "The ogre swings. You reel."]


async def test_an_earlier_message_reworded_in_place_is_corrected(played_chat):
    chat, game = played_chat
    chat.messages[0] = build_user_message("I creep into the cellar.")
    await chat.say("I rest.")
    assert (await game.get_texts())[0] == "I creep into the cellar."
    assert await count_wounds(game) == 3


async def test_an_edit_is_found_behind_many_abandoned_versions(played_chat):
    chat, game = played_chat
    for _ in range(ROWS_PER_PAGE):
        await chat.regenerate()
    chat.messages[1] = build_dm_message("A mole bites your ankle.")
    await chat.say("I rest.")
    assert (await game.get_texts())[1] == "A mole bites your ankle."


async def test_an_edit_of_the_only_reply_keeps_the_campaign(client, rpd, model):
    model.script = [build_wound_call(1), "A rat bites your ankle, and runs off into the dark."]
    await (chat := ChatClient(client)).say("Hello.")
    chat.messages[1] = build_dm_message("A mole bites your ankle, and runs off into the dark.")
    await chat.say("Ow.")
    (game,) = await list_games(rpd)
    assert (await count_wounds(game), (await game.get_texts())[1]) == (1, chat.messages[1]["content"])


async def test_chats_with_identical_messages_map_to_separate_sessions(client, rpd, model):
    chats = [ChatClient(client, build_dm_message("Welcome.")) for _ in range(3)]
    for text in ("Hello.", "Go on.", "Go on."):
        for chat in chats:
            await chat.say(text)
    for points, chat in enumerate(chats, 1):
        model.script = [build_wound_call(points), "Ow."]
        await chat.say("I jump.")
    assert [(await count_wounds(game), len(await game.get_texts())) for game in await list_games(rpd)] == [
        (1, 9),
        (2, 9),
        (3, 9),
    ]
    assert chats[0].messages[2] == build_dm_message(NARRATION)


async def test_a_duplicate_in_flight_request_runs_one_turn(played_chat, rpd, model, monkeypatch):
    chat, game = played_chat
    model.script = [build_wound_call(4), pause := StreamPause("It ", rest="hurts.")]
    first = asyncio.create_task(chat.send_messages(*chat.messages, build_user_message("I fall.")))
    await pause.reached.wait()
    arrived = await watch_next_request(rpd, monkeypatch)
    second = asyncio.create_task(chat.send_messages(*chat.messages, build_user_message("I fall.")))
    await arrived.wait()
    pause.release.set()
    assert await first == await second == "> State: Ana wounds: 3 → 7\n\nIt hurts."
    assert (await count_wounds(game), len(model.requests)) == (7, 6)


async def test_identical_concurrent_first_requests_fork_when_both_continue(client, rpd, model, monkeypatch):
    model.script = [build_wound_call(1), pause := StreamPause("Hi.")]
    first_chat, second_chat = ChatClient(client), ChatClient(client)
    first = asyncio.create_task(first_chat.say("Hello."))
    await pause.reached.wait()
    arrived = await watch_next_request(rpd, monkeypatch)
    second = asyncio.create_task(second_chat.say("Hello."))
    await arrived.wait()
    pause.release.set()
    await asyncio.gather(first, second)
    assert (len(await list_games(rpd)), len(model.requests)) == (1, 2)

    model.script = [build_wound_call(2), "Left.", build_wound_call(5), "Right."]
    for chat, text in (
        (second_chat, "I go left."),
        (first_chat, "I go right."),
        (second_chat, "On."),
        (first_chat, "Onward."),
    ):
        await chat.say(text)
    assert [(await count_wounds(game), len(await game.get_texts())) for game in await list_games(rpd)] == [
        (3, 6),
        (6, 6),
    ]


async def test_editing_a_message_whose_turn_still_runs_replaces_that_turn(played_chat, model):
    chat, game = played_chat
    model.script = [build_wound_call(4), pause := StreamPause("It "), "You stay put."]
    abandoned = asyncio.create_task(chat.send_messages(*chat.messages, build_user_message("I fall.")))
    await pause.reached.wait()
    assert await chat.say("I sit.") == "You stay put."
    with pytest.raises(openai.ConflictError, match="cancelled"):
        await abandoned
    assert await count_wounds(game) == 3


async def test_a_request_past_the_queues_limit_gets_429(played_chat, client, model, monkeypatch):
    monkeypatch.setattr("rpd.transports.openai.completion_service.MAX_PENDING_MESSAGES", 0)
    chat, game = played_chat
    model.script = [pause := StreamPause("It ", rest="hurts.")]
    turn_task = asyncio.create_task(chat.say("I fall."))
    await pause.reached.wait()
    with pytest.raises(openai.RateLimitError, match="already waiting"):
        await ChatClient(client.with_options(max_retries=0), model=f"campaign:{game.id}").say("Me too.")
    pause.release.set()
    assert await turn_task == "It hurts."
    assert await chat.say("I rise.") == NARRATION


async def test_retrying_a_partially_failed_turn_applies_its_changes_once(played_chat, model):
    chat, game = played_chat
    model.script = [build_wound_call(4), HttpError(400), build_wound_call(4), "It hurts."]
    with pytest.raises(openai.InternalServerError):
        await chat.say("I fall.")
    await chat.say("I fall.")
    assert (await count_wounds(game), len(await game.get_texts())) == (7, 6)


async def test_an_unknown_history_becomes_one_new_campaign(played_chat, client, rpd, model):
    history = [
        build_dm_message("Welcome."),
        build_user_message("I enter the cellar."),
        build_dm_message("It is dry."),
        build_user_message("I sit."),
        build_dm_message("Time passes."),
    ]
    chat = ChatClient(client, build_system_message("The moon is green."), *history)
    model.script = [build_wound_call(1), "Cramp.", build_wound_call(1), "A twinge."]
    await chat.say("I wait.")
    await chat.regenerate()
    old_game, new_game = await list_games(rpd)
    assert await new_game.get_texts() == [*(message["content"] for message in history), "I wait.", "A twinge."]
    assert (await count_wounds(old_game), await count_wounds(new_game)) == (3, 1)
    assert "The moon is green." in model.requests[-1]["messages"][0]["content"]


async def test_turns_played_with_another_model_are_imported(played_chat):
    chat, game = played_chat
    chat.messages += [build_user_message("I sing."), build_dm_message("Nobody claps.")]
    await chat.say("I bow.")
    await chat.regenerate()
    assert (await game.get_texts())[4:] == ["I sing.", "Nobody claps.", "I bow.", NARRATION]
    assert await count_wounds(game) == 3


async def test_a_campaign_selected_as_the_model_continues_from_its_head(played_chat, client, model):
    _, game = played_chat
    chat = ChatClient(client, model=f"campaign:{game.id}")
    model.script = [build_wound_call(1), "Again.", build_wound_call(2), "Once more."]
    await chat.say("I enter the cellar.")
    assert await count_wounds(game) == 4
    await chat.regenerate()
    await chat.say("I leave.")
    assert (await count_wounds(game), len(await game.get_texts())) == (5, 8)


async def test_a_stale_client_is_notified_and_never_undoes_turns_played_in_the_browser(played_chat, model):
    chat, game = played_chat
    model.script = [build_wound_call(10), "A trap."]
    await game.say("I open the chest.")
    with pytest.raises(openai.ConflictError, match="played elsewhere"):
        await chat.send_messages(*chat.messages[:-1])
    assert (await chat.say("I rest.")).startswith("> Note: This campaign has been played elsewhere")
    await chat.regenerate()
    assert (await game.get_texts())[4:] == ["I open the chest.", "A trap.", "I rest.", NARRATION]
    assert await count_wounds(game) == 13


async def test_a_stale_client_does_not_undo_a_rewind(played_chat):
    chat, game = played_chat
    await game.rewind(1)
    assert "its turn 1" in await chat.say("I rest.")
    assert await count_wounds(game) == 1


async def test_the_history_of_a_deleted_campaign_starts_a_new_one(played_chat, rpd):
    chat, game = played_chat
    await rpd.request_json("DELETE", game.path)
    await chat.say("I rest.")
    await chat.say("I wake.")
    (new_game,) = await list_games(rpd)
    assert (new_game.id != game.id, len(await new_game.get_texts())) == (True, 8)


async def test_another_chat_that_only_opens_with_the_same_message_is_not_an_edit(client, rpd, model):
    model.script = ["A rat bites your ankle."]
    await ChatClient(client).say("Hello.")
    await ChatClient(client, build_user_message("Hello."), build_dm_message("Good morning, traveller.")).say(
        "Who are you?"
    )
    assert [len(await game.get_texts()) for game in await list_games(rpd)] == [2, 4]
