"""Fuzz restoring a bundle into a temporary home and reading it back.

An input is the zip itself, or its members as JSON so that mutations do not fail the zip's checksums.
"""

import asyncio
import io
import json
import tempfile

import zstandard

from fuzz.json_mutation import mutate_json as mutate_json
from rpd.daemon.lifecycle import open_daemon
from rpd.formats.bundle import Bundle
from rpd.sessions.updates import read_messages
from rpd.transfer.bundles import restore_bundle
from tests.support.bundles import LOG_NAME, MANIFEST_NAME, UnpackedBundle, download_export
from tests.support.cards import build_zip, encode_json
from tests.support.client import InProcessRpd
from tests.support.model_server import ModelServer, build_tool_call

WORDS = "../ files/ blobs/ rpd-session.json rpd-backup.json log.jsonl.zst"


def build_seeds():
    with tempfile.TemporaryDirectory() as home:
        bundle = UnpackedBundle(asyncio.run(_create_sample_bundle(home)))
    bundle.manifest["preset"] |= {"persona": "Run a game.", "summary": "Sum it up."}
    for event in bundle.events:  # Full prompts would receive nearly all mutations.
        if frame := event["body"].get("frame"):
            frame |= {"sections": frame["sections"][-1:], "tools": frame["tools"][-1:]}
    files = {name: data.decode("latin-1") for name, data in bundle.files.items()}
    return [bundle.to_zip(), encode_json([bundle.manifest, bundle.events, files])]


def feed(data):
    bundle = _build_zip(data)
    # Rejects most inputs without starting a daemon, which validates the records.
    Bundle(io.BytesIO(bundle), lambda _change: None)
    asyncio.run(_restore_and_read(bundle))


async def _create_sample_bundle(home):
    script = [build_tool_call("rp_random", {"dice": "d20"}), "A gull lands."]
    async with ModelServer(*script) as model, InProcessRpd(model, home=home) as rpd:
        game = await rpd.new_game()
        await game.call_tool("write", path="notes.md", text="The harbour.")
        await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.")
        await game.call_tool("rp_character", action="set", name="Mara")
        await game.call_tool("rp_state", action="set", counters=[{"name": "gold", "value": 3}])
        await game.say("I wait.")
        await game.post("/saves", {"name": "Start"})
        await game.regenerate()
        return await download_export(game)


def _build_zip(data):
    try:
        manifest, events, files = json.loads(data)
        log = zstandard.compress(b"".join(encode_json(event) + b"\n" for event in events))
        members = {name: text.encode("latin-1") for name, text in files.items()}
        return build_zip({MANIFEST_NAME: encode_json(manifest), LOG_NAME: log, **members})
    except ValueError, TypeError, AttributeError, IndexError, RecursionError:
        return data


async def _restore_and_read(bundle):
    async def iter_content():
        yield bundle

    with tempfile.TemporaryDirectory() as home:
        async with open_daemon(home=home, model="demo") as daemon:
            session = await restore_bundle(daemon, iter_content())
            await read_messages(session.log, None, 50)
            await session.wait_until_idle()
