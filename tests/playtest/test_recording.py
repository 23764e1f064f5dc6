import json
from uuid import uuid4

import pytest

from rpd.loop.tools import Arguments, Outcome, Tool
from rpd.playtest.loading import load_script
from rpd.playtest.recorder import SCRIPT_FILE_NAME, build_recording_files
from rpd.playtest.runner import run_script
from rpd.sessions.extensions import GlobalTools
from rpd.transfer.recording import Recording
from tests.support.command import run_cli
from tests.support.model_server import HttpError, ReasoningPart, StreamPause, build_tool_call
from tests.support.seats import invite_player

PROBABILISTIC_LORE = "".join(f"## Rumour {n}\n<!-- keys: inn | prob: 50 -->\nRumour number {n}.\n" for n in range(12))
BOOK = f"## Inn\nIt is warm at {{{{date}}}}.\n## Well\nIt is dry.\n{PROBABILISTIC_LORE}".encode()


def build_roll_call():
    return build_tool_call("rp_random", {"dice": "d1000"})


async def save_recording(game, directory):
    files = build_recording_files(Recording.model_validate_json(json.dumps(await game.post("/recording"))))
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory / SCRIPT_FILE_NAME


async def record_and_replay(game, directory):
    """Record `game` and replay it. The replay passes only if its requests are identical to the recorded ones."""
    run = await run_script(await save_recording(game, directory / "recording"))
    assert not run.failures, "\n".join(map(str, run.failures))
    return run


async def test_a_game_with_every_event_kind_replays_identically(game, model, tmp_path):
    card = {"name": "Mara", "description": "A pilot.", "first_mes": "Welcome aboard."}
    await game.post("/import", json.dumps(card).encode(), name="mara.json")
    await game.post("/import", BOOK, name="book.md")
    damage_call = build_tool_call(
        "rp_state", {"action": "set", "counters": [{"character": "Ada", "name": "HP", "value": 3}]}
    )
    model.script = [
        [ReasoningPart("Hm."), build_roll_call(), damage_call],
        "You fall.",
        "Discarded.",
        [build_roll_call(), build_tool_call("nope", "{")],
        "Ouch.",
    ]
    await game.say("I climb the inn.")
    await game.call_tool("rp_random", dice="d100")
    await game.call_tool("rp_lore", action="set", title="Well", content="It is full.")
    await game.say("I try the well.")
    await game.regenerate()
    session = await game.rpd.daemon.get_session(game.id)
    await session.timeline.correct_message((await game.messages())[-1]["id"], "Ouch, again.")
    game = await game.fork(2)
    model.script = [build_tool_call("ask_user", {"question": "Which way?", "choices": ["Up"]}), HttpError(401)]
    await game.say("Back to the inn.")
    await game.say("Up")
    model.script = [
        hold := StreamPause("Half a "),
        build_roll_call(),
        build_tool_call("rp_config", {"action": "get"}),
        "Whole.",
    ]
    await game.post("/messages", {"text": "I wait at the inn."})
    await hold.reached.wait()
    await game.call_tool("rp_random", dice="d100")
    await game.post("/cancel")
    await game.say("I go on.")
    model.script = [build_tool_call("rp_config", {"action": "set", "cards_root": "x"}), "Refused."]
    await game.say("Move my cards.")

    run = await record_and_replay(game, tmp_path)

    rolls = [
        item.value["total"] for step in run.steps for item in step.items if getattr(item, "tool", "") == "rp_random"
    ]
    assert rolls == [item["value"]["total"] for item in await game.get_tool_results("rp_random")]
    requests = [request for step in run.steps for request in step.requests]
    assert len(requests) == len(model.requests) - 1  # Excludes the request of the regenerated turn.
    sent_contents = [message["content"] for message in model.requests[-1]["messages"] if message["content"]]
    assert all(text in "\n".join(requests[-1].parts) for text in sent_contents)


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 12_000, "narration_check": "report"}])
async def test_summaries_and_an_imported_chat_replay_the_same(game, model, tmp_path):
    rows = [{"name": "Ada", "is_user": True, "mes": "Hello."}, {"name": "DM", "is_user": False, "mes": "Hi."}]
    await game.post("/import", "\n".join(map(json.dumps, rows)).encode(), name="chat.jsonl")
    model.script = [
        lambda body: "They walked." if "summary alone" in str(body["messages"][-1]) else "On and on. " * 250
    ] * 40
    for turn in range(16):
        await game.say(f"Onward {turn}.")
    await game.wait_until_idle()
    await (await game.rpd.daemon.get_session(game.id)).timeline.correct_summary("They ran.")
    model.script = [HttpError(400, model.context_limit_message), "Shorter.", "Done."]
    await game.say("Onward.")
    await game.wait_until_idle()
    run = await record_and_replay(game, tmp_path)
    rejected_request, compacted_request = [request for step in run.steps for request in step.requests][-2:]
    assert "They ran." in rejected_request.messages[0]
    assert "Shorter." in compacted_request.messages[0]


async def test_an_edit_to_the_lore_shows_which_requests_changed_and_how(game, tmp_path):
    await game.post("/import", BOOK, name="book.md")
    for text in ("Hello.", "The well?", "Goodbye."):
        await game.say(text)
    script = await save_recording(game, tmp_path)
    book = tmp_path / "worldbook.md"
    book.write_text(book.read_text().replace("It is dry.", "It is haunted."))
    change, total = (await run_script(script)).failures
    assert change.message == "Request 2 changed."
    assert "- It is dry." in change.expected
    assert "+ It is haunted." in change.actual
    assert "2 of 3 requests changed: 2 to 3" in total.message


async def test_a_table_replays_with_its_seats_and_whispers(game, model, tmp_path):
    await game.say("Alone so far.")
    kim = await invite_player(game, "Kim")
    await kim.update_seat(character="Ada")
    model.script = [build_tool_call("whisper", {"player": "Ada", "text": "A draught."}), "Cold.", "A key.", "On."]
    await kim.say("I listen.")
    await kim.say("I pocket it.", whisper=True)
    await invite_player(game, "Lee")
    await kim.update_seat(away=True)
    await game.say("We go on.")
    run = await record_and_replay(game, tmp_path)
    assert '<said by="Ada (Kim)" private>' in "".join(run.steps[-1].requests[-1].messages)


async def test_recording_rotates_the_exported_dice_secret(game, model, tmp_path):
    model.script = [build_roll_call(), "Done."]
    await game.say("I roll.")
    log = (await game.rpd.daemon.get_session(game.id)).log
    used_secret = log.dice_secret.hex()
    recording = await game.post("/recording")
    assert [secret["hex"] for secret in recording["secrets"]] == [used_secret] != [log.dice_secret.hex()]


async def test_one_command_records_and_checks_a_session(game, tmp_path):
    await game.say("I look around.")
    assert "1 passed" in await run_cli("record", "last", str(tmp_path / "kept"))
    assert load_script(tmp_path / "kept" / SCRIPT_FILE_NAME).script.turns[0].say[0].text == "I look around."


class PromptArguments(Arguments):
    prompt: str


async def generate_random_result(arguments, _context):
    return Outcome({"made": f"{arguments.prompt} {uuid4()}"})


EXTERNAL_TOOLS = [
    Tool("generate_image", "Asks another server.", PromptArguments, generate_random_result, guidance="Paint often.")
]


@pytest.mark.parametrize("rpd_settings", [{"plugins": [lambda _: [GlobalTools(lambda: EXTERNAL_TOOLS)]]}])
async def test_an_external_tool_replays_its_recorded_result(game, model, tmp_path):
    model.script = [build_tool_call("generate_image", {"prompt": "A cove"}), "There."]
    await game.say("Show me.")
    (result,) = await game.get_tool_results("generate_image")
    run = await record_and_replay(game, tmp_path)
    assert result["value"]["made"] in run.steps[-1].requests[-1].messages[-1]


async def test_a_custom_preset_is_included_in_the_recording(rpd, home, tmp_path):
    (directory := home / "presets" / "grim").mkdir(parents=True)
    (directory / "preset.toml").write_text('extends = "dm"')
    (directory / "persona.md").write_text("Be grim.")
    await (game := await rpd.new_game("grim")).say("Hello.")
    assert (await record_and_replay(game, tmp_path)).steps[-1].requests[0].system.startswith("Be grim.")
