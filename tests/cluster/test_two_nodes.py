"""Two in-process daemons with separate homes and one shared database."""

import asyncio
from contextlib import AsyncExitStack

import openai
import pytest

from rpd.sessions import purge as purging
from rpd.store import dice_secrets, purge, sessions
from tests.support.bundles import download_export, restore_bundle
from tests.support.chat_client import ChatClient, build_user_message, build_wound_call, count_wounds, list_games
from tests.support.client import TOKEN, GameClient, expect_api_error, get_prompt_text, has_request_prefix
from tests.support.model_server import NARRATION, StreamPause, build_tool_call

SET_MACRO = {"action": "set", "macro_name": "user", "macro_value": "Wren"}


@pytest.fixture
def rpd_settings(postgres_url):
    return {"database_url": postgres_url}


@pytest.fixture
def remote_game(game, second_node):
    """A client for the same session on the second node."""
    return GameClient(second_node, game.id)


async def start_paused_turn(game, model, pause, *later_replies):
    model.script = [pause, *later_replies]
    await game.post("/messages", {"text": "I knock."})
    await pause.reached.wait()


async def test_turns_may_alternate_between_nodes_and_each_request_extends_the_last(game, remote_game, model):
    turns = [
        (await node_game.say(f"Move {n}."))["turn"]
        for n, node_game in enumerate([game, remote_game, game, remote_game])
    ]
    assert turns == [1, 2, 3, 4]
    assert all(map(has_request_prefix, model.requests[1:], model.requests, strict=False))
    assert await game.get_story() == await remote_game.get_story()


async def test_a_late_subscriber_gets_the_whole_buffered_text_and_then_the_remaining_deltas(game, remote_game, model):
    prefix = "".join(f"雨下了{day}天。" for day in range(450))
    async with game.open_event_stream() as local_stream:
        await start_paused_turn(game, model, pause := StreamPause(prefix + "The door", rest=" opens."))
        await local_stream.wait_for_event("delta", lambda _: get_streamed_text(local_stream).endswith("The door"))
    async with remote_game.open_event_stream() as stream:
        await stream.wait_for_event("delta", lambda _: get_streamed_text(stream) == prefix + "The door")
        pause.release.set()
        assert (await stream.wait_for_event("turn_ended"))["status"] == "completed"
    assert [item["text"] for item in stream.received if item.get("role") == "dm"] == [prefix + "The door opens."]


def get_streamed_text(stream):
    text = ""
    for update in stream.received:
        if update["type"] == "delta":
            text = "" if update["kind"] == "restart" else text + update["text"]
    return text


async def test_messages_sent_to_both_at_once_are_each_played_once(game, remote_game, model):
    texts = [f"Move {number}." for number in range(8)]
    replies = await asyncio.gather(
        *(node_game.say(text, client_id=text) for text in texts for node_game in (game, remote_game))
    )
    assert {reply["status"] for reply in replies} == {"completed"}
    assert replies[::2] == replies[1::2]
    assert sorted(text for text in await remote_game.get_texts() if text != NARRATION) == texts
    assert len(model.requests) == len({reply["turn"] for reply in replies})


async def test_an_operation_during_the_other_nodes_turn_reaches_its_next_request(game, remote_game, model):
    model.script = [[pause := StreamPause("Rolling."), build_tool_call("rp_random", {"dice": "d6"})], "Four."]
    await game.post("/messages", {"text": "I roll."})
    await pause.reached.wait()
    await remote_game.call_tool("rp_session", action="set", world="Glass deserts.")
    assert (await expect_api_error(remote_game.rewind(0))).code == "turn_running"
    pause.release.set()
    await remote_game.wait_until_idle()
    assert "Glass deserts." in get_prompt_text(model.requests[1])
    assert (await remote_game.get_texts())[-1] == "Four."


async def test_concurrent_changes_through_both_nodes_are_all_applied(game, remote_game):
    await game.call_tool("rp_state", action="set", counters=[{"name": "gold", "value": 0}])
    increment = {"action": "set", "counters": [{"name": "gold", "add": 1}]}
    await asyncio.gather(*(node_game.call_tool("rp_state", **increment) for node_game in [game, remote_game] * 8))
    assert (await game.call_tool("rp_state", action="get"))["counters"][0]["value"] == 16


async def test_a_turn_can_be_cancelled_regenerated_and_rewound_from_the_other_node(game, remote_game, model):
    await start_paused_turn(game, model, StreamPause("The door"), "It opens.")
    assert await remote_game.post("/cancel") == {"cancelled": True}
    assert (await remote_game.get_story())[-1]["status"] == "cancelled"
    await remote_game.regenerate()
    assert await game.get_texts() == ["I knock.", "It opens."]
    await game.rewind(0)
    assert await remote_game.get_texts() == []


async def test_an_owner_who_watches_through_the_other_node_is_asked_and_can_approve(game, remote_game, model):
    model.script = [build_tool_call("rp_config", SET_MACRO)]
    async with remote_game.open_event_stream() as stream:
        await stream.wait_for_event("waiting")
        turn_task = asyncio.create_task(game.say("Call me Wren everywhere."))
        (approval,) = (await stream.wait_for_event("waiting", lambda update: update["approvals"]))["approvals"]
        await remote_game.post(f"/approvals/{approval['id']}", {"allow": True})
        await turn_task
    assert [result["error"] for result in await remote_game.get_tool_results("rp_config")] == [None]


async def test_a_turn_awaiting_approval_survives_its_nodes_shutdown(rpd, game, remote_game, model):
    model.script = [build_tool_call("rp_config", SET_MACRO), "Done."]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "Call me Wren everywhere."})
        (approval,) = (await stream.wait_for_event("waiting", lambda update: update["approvals"]))["approvals"]
    await rpd.daemon.close_sessions()
    async with remote_game.open_event_stream() as stream:
        await remote_game.post(f"/approvals/{approval['id']}", {"allow": True})
        assert (await stream.wait_for_event("turn_ended"))["status"] == "completed"
    assert (await remote_game.call_tool("rp_config", action="get"))["macros"] == {"user": "Wren"}


async def test_forks_of_one_tree_play_on_both_nodes_at_once(game, remote_game):
    async def play_turns(node_game, word):
        for number in range(4):
            assert (await node_game.say(f"{word} {number}"))["status"] == "completed"
        return (await node_game.get_texts())[2::2]

    await game.say("Hello.")
    fork = await remote_game.fork(1)
    assert await asyncio.gather(play_turns(game, "left"), play_turns(fork, "right")) == [
        [f"{word} {number}" for number in range(4)] for word in ("left", "right")
    ]


async def test_a_dice_secret_closed_by_one_node_is_never_used_by_the_other(rpd, game, remote_game):
    log = (await rpd.daemon.get_session(game.id)).log
    closed_secret = log.dice_secret
    # Ignore notifications, so only taking the write lock can sync the change.
    rpd.daemon.cluster._is_stopping = True
    await remote_game.fork(0)
    async with log.write_lock:
        assert closed_secret != log.dice_secret == await log.database.run_read(dice_secrets.get_active_secret, game.id)


async def test_a_summary_is_abandoned_when_the_other_node_rewinds(rpd, game, remote_game, model):
    for _ in range(2):
        await game.say("Rain falls. " * 900)
    session, chat = await rpd.daemon.get_session(game.id), await rpd.daemon.services.models.get_current_model()
    model.script = [pause := StreamPause("It rained.")]
    session.compactor._get_available_tokens = lambda _: 5000
    session.compactor.start_if_due(chat)
    await pause.reached.wait()
    # Ignore notifications, so the node detects the rewind only when it stores the summary.
    rpd.daemon.cluster._is_stopping = True
    await remote_game.rewind(1)
    pause.release.set()
    await session.compactor.wait_until_idle()
    assert await session.log.read_session_events(kinds=["compacted"]) == []


async def test_a_new_name_or_preset_and_a_deletion_reach_the_other_node(rpd, second_node, game, remote_game):
    async with remote_game.open_event_stream() as stream:
        await rpd.request_json("PATCH", game.path, {"title": "Salt", "preset": "assistant"})
        assert [(await remote_game.get())[name] for name in ("title", "preset")] == ["Salt", "assistant"]
        await rpd.request_json("DELETE", game.path)
        await stream.response.read()
    assert (await expect_api_error(remote_game.say("Hello?"))).status == 404
    await second_node.request_json("POST", f"{game.path}/undelete")
    assert (await remote_game.say("Hello."))["status"] == "completed"


async def test_a_published_message_reaches_each_node_that_has_the_session_open(rpd, second_node, game):
    received = asyncio.Queue()
    for name, node in {"first": rpd, "second": second_node}.items():
        peers = (await node.daemon.get_session(game.id)).log.peers
        peers.subscribe_to_topic("typing", lambda message, name=name: received.put_nowait((name, message)))
    peers.publish_message("typing", {"who": "Wren"})
    assert [await received.get(), await received.get()] == [("second", {"who": "Wren"}), ("first", {"who": "Wren"})]


async def test_startup_purge_skips_a_bundle_that_another_node_is_restoring(rpd, second_node, game, monkeypatch):
    await game.say("Hello.")
    bundle, database = await download_export(game), rpd.daemon.services.database

    async def write_after_purge(change, *arguments, original=database.run_write, **values):
        if values == {"deleted_at": None}:
            assert await purging.purge_deleted_sessions(second_node.daemon.services) == []
        return await original(change, *arguments, **values)

    monkeypatch.setattr(database, "run_write", write_after_purge)
    assert await (await restore_bundle(rpd, bundle)).get_texts() == ["Hello.", NARRATION]


async def test_startup_purge_skips_a_session_that_another_node_creates_concurrently(rpd, second_node, monkeypatch):
    database, staged_sessions = second_node.daemon.services.database, []
    preset = await rpd.daemon.services.load_preset("dm")
    async with AsyncExitStack() as stack:

        async def read_after_staging(query, *arguments, original=database.run_read, **values):
            if query is purge.list_deleted_before:
                staged_sessions.append(await stack.enter_async_context(rpd.daemon.prepare_session(preset)))
            return await original(query, *arguments, **values)

        monkeypatch.setattr(database, "run_read", read_after_staging)
        assert await purging.purge_deleted_sessions(second_node.daemon.services) == []
    assert (await GameClient(rpd, staged_sessions[0].id).say("Hello."))["status"] == "completed"


async def test_a_restore_that_never_finished_is_purged_a_day_later(rpd, game, monkeypatch):
    await rpd.daemon.services.database.run_write(sessions.update_session, game.id, deleted_at=0.0)
    assert await purging.purge_deleted_sessions(rpd.daemon.services) == []
    monkeypatch.setattr(purging, "RETENTION_SECONDS", purging.RETENTION_SECONDS - purging.STAGING_GRACE_SECONDS)
    assert await purging.purge_deleted_sessions(rpd.daemon.services) == [game.id]


async def test_a_chat_clients_edit_through_the_other_node_replaces_the_running_turn(rpd, second_node, model):
    async with (
        openai.AsyncOpenAI(base_url=f"{rpd.url}/v1", api_key=TOKEN) as first_client,
        openai.AsyncOpenAI(base_url=f"{second_node.url}/v1", api_key=TOKEN) as second_client,
    ):
        model.script = [
            build_wound_call(1),
            "A rat bites.",
            build_wound_call(4),
            pause := StreamPause("It "),
            build_wound_call(2),
            "You stay put.",
        ]
        await (chat := ChatClient(first_client)).say("I enter.")
        abandoned = asyncio.create_task(chat.send_messages(*chat.messages, build_user_message("I fall.")))
        await pause.reached.wait()
        assert (await ChatClient(second_client, *chat.messages).say("I sit.")).endswith("You stay put.")
        with pytest.raises(openai.ConflictError, match="cancelled"):
            await abandoned
    assert [await count_wounds(game) for game in await list_games(rpd)] == [3]
