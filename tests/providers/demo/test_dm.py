from dataclasses import replace
from itertools import count

import pytest

from rpd.loop.model import AssistantMessage, LlmRequest, ToolMessage, ToolSpec, UserMessage
from rpd.providers import demo
from rpd.providers.demo.adventure import load_adventure
from rpd.providers.demo.dm import REQUIRED_TOOLS
from tests.support.client import InProcessRpd
from tests.support.model_server import build_tool_call

START_MESSAGES = {"en": "Begin the demo.", "zh": "开始演示。"}
ENGLISH = load_adventure("en")
PACED_MODEL = demo.DEMO_MODEL


@pytest.fixture
async def rpd(monkeypatch):
    monkeypatch.setattr(demo, "DEMO_MODEL", replace(PACED_MODEL, chunk_delay_seconds=0))
    async with InProcessRpd(None) as rpd_server:
        yield rpd_server


async def list_tool_results(game, turn):
    items = (await game.get("/story", limit=40))["items"]
    return [item for item in items if item["type"] == "tool" and item["turn"] == turn]


async def iter_outcomes(game, turn, choice):
    """Replay `choice` after `turn` with different dice secrets, and yield once for each possible roll outcome."""
    log, seen_outcomes = (await game.rpd.daemon.get_session(game.id)).log, set()
    for attempt in count():
        await game.rewind(turn)
        log.dice_secret = bytes([attempt])
        turn_result = await game.say(choice)
        results = await list_tool_results(game, turn + 1)
        assert (turn_result["status"], [result["error"] for result in results if result["error"]]) == ("completed", [])
        verdict = next((result["value"]["success"] for result in results if result["tool"] == "rp_random"), None)
        if verdict not in seen_outcomes:
            seen_outcomes.add(verdict)
            yield turn_result, verdict
        if seen_outcomes in ({None}, {True, False}):
            return


@pytest.mark.parametrize("language", START_MESSAGES)
async def test_every_branch_plays_through_the_real_tools_and_follows_the_dice(game, language):
    adventure, explored, endings = load_adventure(language), set(), []
    by_label = {beat.label: beat for beat in adventure.beats.values()}
    opening = await game.say(START_MESSAGES[language])
    narrations = [opening["text"]]

    async def visit_choices(current_turn, has_mitten):
        for choice in current_turn["choices"]:
            if choice == adventure.beats["ambush"].label:
                continue
            if (state_key := (choice, *current_turn["choices"], has_mitten)) in explored:
                continue
            explored.add(state_key)
            async for turn_result, verdict in iter_outcomes(game, current_turn["turn"], choice):
                beat, text = by_label[choice], turn_result["text"]
                narrations.append(text)
                assert text.startswith(beat.text)
                if beat.roll:
                    assert adventure.beats[beat.success if verdict else beat.failure].text in text
                if not turn_result["choices"]:
                    endings.append(turn_result)
                await visit_choices(turn_result, has_mitten or adventure.beats["school_found"].text in text)

    await visit_choices(opening, False)
    unplayed_ids = [id for id, beat in adventure.beats.items() if beat.text not in "".join(narrations)]
    assert unplayed_ids == ["ambush", "fight", "fight_won", "fight_lost"]
    assert all(5 <= ending["turn"] <= 8 and "RPD_MODEL" in ending["text"] for ending in endings)


async def test_the_opening_says_that_it_is_scripted_and_sets_up_a_real_campaign(game):
    assert (await game.say(START_MESSAGES["en"]))["text"].startswith("This is a scripted demo")
    state = await game.call_tool("rp_state", action="get")
    assert state["party"][0]["counters"] == [{"name": "HP", "value": 10, "min": 0, "max": 10}]
    assert [fact["hidden"] for fact in state["facts"] if fact["what"] == "flag"] == [True]
    assert (await game.get())["title"] == "The Bell at Low Water (scripted demo)"
    assert (await game.call_tool("rp_character", action="get", name="Maud"))["appearance"]
    assert (await game.call_tool("rp_lore", action="list"))["total"] == 1


async def test_unmatched_input_repeats_the_choices(game):
    opening = await game.say(START_MESSAGES["en"])
    await game.call_tool("rp_random", dice="d20", reason="the street")
    repeated = await game.say("I sing a shanty.")
    assert repeated["text"].startswith(ENGLISH.off_script)
    assert repeated["choices"] == opening["choices"]
    assert (await game.say("3"))["text"].startswith(ENGLISH.beats["maud"].text)


async def test_a_number_keeps_the_language_in_which_the_story_began(game):
    await game.say(START_MESSAGES["zh"])
    assert (await game.say("1"))["text"].startswith(load_adventure("zh").beats["street"].text)


async def test_the_story_survives_a_restart_and_a_regenerate_and_stays_ended(rpd, game):
    await game.say(START_MESSAGES["en"])
    crossing = await game.say("wade")
    await rpd.restart()
    assert await game.regenerate() == crossing
    for choice in ("tower", "hook", "cut"):
        await game.say(choice)
    assert (await game.say("Now what?"))["text"] == ENGLISH.closing


async def test_a_cancelled_opening_is_repeated(game, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(demo, "DEMO_MODEL", replace(PACED_MODEL, chunk_delay_seconds=60))
        async with game.open_event_stream() as events:
            await game.post("/messages", {"text": START_MESSAGES["en"]})
            await events.wait_for_event("delta", lambda delta: delta["text"])
        await game.post("/cancel")
    assert (await game.say("Go on."))["text"].startswith(ENGLISH.beats["shore"].text)


async def test_calls_skipped_by_a_cancel_are_reissued(game):
    tools = tuple(ToolSpec(name, "", {}) for name in REQUIRED_TOOLS)
    request = LlmRequest("There is no world yet", tools, (UserMessage("Hello"),))
    opening = (await demo.DEMO_MODEL.complete(request, lambda _: None)).message
    results = [
        ToolMessage(tool_call.id, tool_call.name, "Done." if index < 3 else "Error (cancelled): The turn ended.")
        for index, tool_call in enumerate(opening.calls)
    ]
    messages = (*request.messages, opening, *results, AssistantMessage(()), UserMessage("1"))
    repeated = demo.DEMO_MODEL.script(replace(request, messages=messages))
    assert [tool_call.tool for tool_call in repeated.calls] == ["rp_state", "ask_user"]


@pytest.mark.parametrize("language", START_MESSAGES)
async def test_the_assistant_says_that_no_model_is_connected(rpd, language):
    game = await rpd.new_game("assistant")
    assert (await game.say(START_MESSAGES[language]))["text"] == load_adventure(language).no_model


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rp_character", {"name": "Ilse", "personality": "Wary"}),
        ("rp_lore", {"title": "Salt Road", "content": "Long."}),
        ("rp_session", {"world": "A desert."}),
        ("rp_session", {"campaign_name": "Mine"}),
        ("rp_state", {"location": "An oasis"}),
    ],
)
async def test_the_demo_does_not_modify_a_configured_campaign(game, tool, arguments):
    await game.call_tool(tool, action="set", **arguments)
    for turn in (1, 2):
        assert (await game.say(START_MESSAGES["en"]))["text"] == ENGLISH.no_model
        assert await list_tool_results(game, turn) == []


@pytest.mark.parametrize("after_the_demo", [False, True])
@pytest.mark.parametrize("script", [["You wake."], [build_tool_call("rp_random", {"dice": "d6"})]])
async def test_the_demo_does_not_continue_a_story_from_a_real_model(rpd, game, model, script, after_the_demo):
    if after_the_demo:
        await game.say(START_MESSAGES["en"])
    model.script = list(script)
    await rpd.restart(model="mock", base_url=model.url, context_tokens=32768)
    await game.say("Hello")
    await rpd.restart(model=None, base_url=None)
    assert (await game.say("1"))["text"] == ENGLISH.no_model


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ilse.json", b'{"name": "Ilse", "description": "A guide.", "first_mes": "Well met."}'),
        (
            "chat.jsonl",
            b'{"chat_metadata": {}}\n{"name": "Ilse", "is_user": false, "mes": "Well met."}',
        ),
    ],
)
async def test_the_demo_does_not_start_after_a_card_or_chat_import(game, name, content):
    await game.post("/import", content, name=name)
    assert (await game.say(START_MESSAGES["en"]))["text"] == ENGLISH.no_model
