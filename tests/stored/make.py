"""Write a small home, backup and bundle as compatibility fixtures: `python -m tests.stored.make VERSION`.

Run it once for each release that changes a stored format, and never modify its output.
"""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import cards
from tests.support.client import InProcessRpd
from tests.support.model_server import ModelServer, ReasoningPart, build_tool_call

FIXTURES_DIRECTORY = Path(__file__).parent


async def capture_state(game):
    """Return the user-visible state of `game`, limited to the fields that existed in the first release."""

    async def get_download_size(path):
        async with game.rpd.request_raw("GET", game.path + path) as response:
            assert response.status == 200
            return len(await response.read())

    assets = (await game.call_tool("rp_assets", action="list"))["assets"]
    state = await game.call_tool("rp_state", action="get")
    return {
        "messages": [[message["turn"], message["role"], message["text"]] for message in await game.messages()],
        "rolls": [roll["value"]["total"] for roll in await game.get_tool_results("rp_random")],
        "state": [state["location"], [[counter["name"], counter["value"]] for counter in state["counters"]]],
        "world": (await game.call_tool("rp_session", action="get"))["world"],
        "lore": [entry["title"] for entry in (await game.call_tool("rp_lore", action="list"))["entries"]],
        "notes": (await game.call_tool("read", path="notes.md"))["text"],
        "pictures": sorted([await get_download_size(f"/assets/{asset['id']}") for asset in assets]),
        "summary": (await game.get("/summary"))["text"],
        "branches": [branch["text"] for branch in (await game.get("/branches"))["branches"]],
        "saves": [save["name"] for save in (await game.get("/saves"))["saves"]],
        "recalled": (await game.get("/recall", q="ferry"))["results"][0]["text"],
    }


async def create_games(rpd, model):
    game = await rpd.new_game()
    await game.post(
        "/import", cards.encode_json(cards.build_card(entries=[cards.build_book_entry()])), name="mara.json"
    )
    await game.post("/assets", cards.build_card_image())
    await game.call_tool("rp_session", action="set", world="A drowned coast. 雾港。")
    model.script = [
        [ReasoningPart("A check."), build_tool_call("rp_random", {"dice": "2d6", "target": 7})],
        build_tool_call("rp_state", {"action": "set", "location": "Quay", "counters": [{"name": "Tide", "value": 3}]}),
        build_tool_call("write", {"path": "notes.md", "text": "The ferryman lies."}),
        "The ferry noses into the harbour.",
        "A first version.",
        "A second version.",
        "They reached the quay by ferry.",
    ]
    await game.say("I look for the harbour.")
    await game.post("/saves", {"name": "Quay"})
    await game.say("I step ashore.")
    await game.regenerate()
    session = await rpd.daemon.get_session(game.id)
    await session.compactor.compact_history(await rpd.daemon.services.models.get_current_model(), token_budget=200)
    await rpd.request_json("PATCH", f"{game.path}/messages/{(await game.messages())[-1]['id']}", {"text": "Corrected."})
    await game.post("/invites", {"name": "Ash"})
    return [game, await game.fork(2)]


async def write_fixtures(output_directory, home):
    async with ModelServer() as model, InProcessRpd(model, home=home) as rpd:
        games = await create_games(rpd, model)
        async with rpd.request_raw("GET", f"{games[0].path}/export/bundle") as response:
            (output_directory / "bundle.zip").write_bytes(await response.read())
        expected = {game.id: await capture_state(game) for game in games}
    (output_directory / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", "utf-8")
    subprocess.run(
        [sys.executable, "-m", "rpd", "backup", output_directory / "backup.zip"], env={"RPD_HOME": home}, check=True
    )
    for private_name in ("secrets.json", "daemon.url", "daemon.lock"):
        (home / private_name).unlink(missing_ok=True)
    shutil.make_archive(output_directory / "home", "zip", home)


if __name__ == "__main__":
    (version_directory := FIXTURES_DIRECTORY / sys.argv[1]).mkdir()
    with tempfile.TemporaryDirectory() as temporary_home:
        asyncio.run(write_fixtures(version_directory, Path(temporary_home)))
