"""Data stored by each release loads completely and accepts new turns."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.stored.make import FIXTURES_DIRECTORY, capture_state
from tests.support.client import GameClient, InProcessRpd, get_prompt_text

pytestmark = [
    pytest.mark.sqlite_only,
    pytest.mark.parametrize("release", sorted(FIXTURES_DIRECTORY.glob("[0-9]*")), ids=lambda directory: directory.name),
]


def load_expected(release):
    return json.loads((release / "expected.json").read_text("utf-8"))


async def assert_state_and_play(game, model, expected_state):
    assert await capture_state(game) == expected_state
    assert (await game.say("Onwards."))["status"] == "completed"
    assert expected_state["summary"] in get_prompt_text(model.requests[-1])


@pytest.mark.parametrize("kind", ["home", "backup"])
async def test_a_stored_home_opens(release, kind, home, model):
    if kind == "home":
        shutil.unpack_archive(release / "home.zip", home)
    else:
        subprocess.run([sys.executable, "-m", "rpd", "restore", release / "backup.zip"], check=True)
    async with InProcessRpd(model) as rpd:
        for session_id, expected_state in load_expected(release).items():
            await assert_state_and_play(GameClient(rpd, session_id), model, expected_state)


async def test_a_stored_bundle_opens(release, rpd, model):
    restored = await rpd.request_json("POST", "/api/sessions/restore", (release / "bundle.zip").read_bytes())
    await assert_state_and_play(GameClient(rpd, restored["id"]), model, next(iter(load_expected(release).values())))
