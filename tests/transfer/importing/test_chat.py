import asyncio
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.loop.events import Event, MessageEvent
from rpd.loop.recall import index
from rpd.loop.session_state import SessionState
from rpd.transfer.importing.chat import build_chat_events
from tests.support.bundles import download_export
from tests.support.cards import build_card, build_chat, build_chat_message, encode_json
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.imports import import_file, list_note_codes
from tests.support.model_server import StreamPause, build_tool_call

SHORT_CHAT = [
    build_chat_message("Welcome aboard, {{user}}."),
    build_chat_message("I board.", player=True),
    build_chat_message("Second.", swipes=["First.", "Second."], swipe_id=1),
    build_chat_message("Cast off!", name="Bosun"),
    build_chat_message("I wave.", player=True),
]


def build_long_chat(message_count, filler="The wind blows over the ice. " * 12):
    return build_chat(*(build_chat_message(f"Line{n}x {filler}", player=n % 2 == 1) for n in range(message_count)))


async def test_reimporting_an_extended_export_adds_only_the_new_messages(game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d6"}), "A gull lands.", "It flies off."]
    await game.say("I wait.")
    await game.say("I wave.")
    reply = (await game.messages())[-1]["id"]
    await game.rpd.request_json("PATCH", f"{game.path}/messages/{reply}", {"text": "It stays."})
    before = await game.get_texts()
    await import_file(
        game, await download_export(game, "chat") + encode_json(build_chat_message("I feed it.", player=True))
    )
    assert await game.get_texts() == [*before, "I feed it."]


async def test_a_chat_becomes_turns_with_speakers_and_is_playable(game, model):
    assert (await import_file(game, build_chat(*SHORT_CHAT)))["messages"] == 5
    assert [
        (message["turn"], message["role"], message["speaker"], message["text"]) for message in await game.messages()
    ] == [
        (0, "dm", "Mara Venn", "Welcome aboard, Player."),
        (1, "player", "Ash", "I board."),
        (1, "dm", "Mara Venn", "Second."),
        (1, "dm", "Bosun", "Cast off!"),
        (2, "player", "Ash", "I wave."),
    ]
    assert (await game.say("And now?"))["turn"] == 3
    assert "Cast off!" in get_prompt_text(model.requests[0])


async def test_the_greeting_and_an_older_export_are_not_added_again(game):
    await import_file(game, build_card())
    added = [
        (await import_file(game, build_chat(*rows)))["added"]["messages"]
        for rows in (SHORT_CHAT[:3], SHORT_CHAT, SHORT_CHAT)
    ]
    assert added == [2, 2, 0]
    assert len(await game.get_texts()) == 5


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 8192}, {"context_tokens": 32768}])
@pytest.mark.parametrize("filler", ["The wind blows. " * 20, "北风吹过冰面。" * 12], ids=["English", "Chinese"])
async def test_a_long_chat_is_playable_at_once_at_its_end_and_in_its_middle(game, model, filler):
    assert list_note_codes(await import_file(game, build_long_chat(801, filler))) == ["chat_beyond_window"]
    assert (await game.say("Onward."))["status"] == "completed"
    request = get_prompt_text(model.requests[0])
    assert all(text in request for text in ("Onward.", "Line800x", "Line790x"))
    assert "Line3x" not in request
    assert (await game.get("/recall", q="Line3x"))["results"][0]["turn"] == 2
    await game.rewind(100)
    await game.say("Again.")
    assert len(model.requests) == 2
    assert "Line200x" in get_prompt_text(model.requests[1])
    assert "Line201x" not in get_prompt_text(model.requests[1])


async def test_a_chat_that_fits_the_context_window_is_not_truncated(game, model):
    assert list_note_codes(await import_file(game, build_long_chat(161))) == []
    await game.say("Onward.")
    assert "Line0x" in get_prompt_text(model.requests[0])


@pytest.mark.parametrize("shares_tree", [False, True])
async def test_other_sessions_are_playable_while_a_chat_is_indexed(rpd, game, monkeypatch, capsys, shares_tree):
    other = await game.fork(0) if shares_tree else await rpd.new_game()
    reached, turn_finished = threading.Event(), threading.Event()

    def extract_terms_blocking(text, original=index.extract_terms):
        if text.startswith("Line300x"):
            reached.set()
            assert turn_finished.wait(20)
        return original(text)

    monkeypatch.setattr(index, "extract_terms", extract_terms_blocking)
    import_task = asyncio.create_task(import_file(game, build_long_chat(301)))
    await asyncio.to_thread(reached.wait, 20)
    await other.say("Meanwhile.")
    turn_finished.set()
    await import_task
    await rpd.restart()
    assert (len(await game.get_texts()), (await other.get_texts())[0]) == (301, "Meanwhile.")
    assert (await game.get("/recall", q="Line3x"))["results"][0]["turn"] == 2
    assert "checkpoint_damaged" not in capsys.readouterr().err


async def test_a_chat_is_rejected_while_a_turn_runs(game, model):
    model.script = [pause := StreamPause(rest="Done.")]
    turn = asyncio.create_task(game.say("I wait."))
    await pause.reached.wait()
    assert (await expect_api_error(import_file(game, build_chat(*SHORT_CHAT)))).code == "turn_running"
    pause.release.set()
    await turn


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.integers(1, 100)), min_size=1, max_size=12))
def test_no_turn_of_a_long_chat_uses_much_more_than_half_the_token_budget(pattern):
    token_budget = 4000
    messages = [MessageEvent(role, "word " * word_count) for role, word_count in pattern * (500 // len(pattern))]
    events, state = build_chat_events(messages, 1, token_budget), SessionState()
    for seq, payload in enumerate(events, 1):
        state = state.apply_event(Event(seq, seq - 1, 1, "", state.turn + (payload.kind == "turn_started"), 0, payload))
        if payload.kind == "turn_ended":
            assert state.history.tokens < 0.65 * token_budget
    assert state.history.tokens > 0.25 * token_budget
    assert [payload for payload in events if isinstance(payload, MessageEvent)] == messages
