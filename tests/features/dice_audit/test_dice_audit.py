import asyncio
import hashlib
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from rpd.errors import RpdError
from rpd.loop.events import BranchedEvent
from rpd.sessions.purge import purge_deleted_sessions
from tests.support.bundles import UnpackedBundle, count_rows, download_export, query_sqlite, restore_bundle
from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player

NOTATIONS = [
    *("d%", "4dF", "2D20KH1 + 3", "4d6dl1", "3d6!>=5", "3d6!!", "3d6!p", "2d6ro<=2", "4d6min2", "6d10>=8f1"),
    *("(2d6+6)*5", "3d6 × 10", "d6/2", "max(d8!, d6!)", "2d6[fire = hot] + d4[cold]", "-d4 - -1.5"),
]
ROLL_ARGUMENTS = [
    *({"dice": notation} for notation in NOTATIONS),
    {"dice": "d100", "target": 40.5, "under": True, "count": 3, "reason": "Spot"},
    {"min": -3, "max": 9, "target": 2},
    {"min": 0.0, "max": 1e-7},
    {"probability": 0.333, "count": 2},
    {"dice": "d20", "seed": "lucky"},
]


@pytest.fixture
def run_verify(tmp_path):
    async def invoke_verify(data, *options, status=0):
        (tmp_path / "export").write_bytes(data)
        arguments, missing_home = ["verify", str(tmp_path / "export"), *options], tmp_path / "no-home"
        result = await asyncio.to_thread(
            CliRunner().invoke, app, arguments, env={"RPD_HOME": str(missing_home)}, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        assert not missing_home.exists()
        return result.output

    return invoke_verify


@pytest.fixture
async def played_game(game, model):
    """A game whose turn 2 has two rolls by the DM and two by a user."""
    await game.say("I wait.")
    rolls = [
        build_tool_call("rp_random", {"dice": "d1000+2", "target": 500}),
        build_tool_call("rp_random", {"dice": "d1000"}),
    ]
    model.script = [rolls, "You climb."]
    await game.say("I climb.")
    await game.call_tool("rp_random", dice="d1000", target=500)
    await game.call_tool("rp_random", dice="d1000")
    await game.say("I rest.")
    return game


def list_roll_events(unpacked, kind):
    bodies = ((event, event["body"]) for event in unpacked.events)
    return [event for event, body in bodies if body["kind"] == kind and body["tool"] == "rp_random"]


def remove_and_relink_event(unpacked, event):
    unpacked.events.remove(event)
    next(later for later in unpacked.events if later["parent"] == event["seq"])["parent"] = event["parent"]


async def test_a_reveal_returns_the_secret_for_the_published_hash_and_rotates_it(played_game):
    before = await played_game.get("/dice")
    after = await played_game.post("/dice/reveal")
    (revealed,) = after["revealed"]
    assert before["revealed"] == []
    assert hashlib.sha256(bytes.fromhex(revealed["secret"])).hexdigest() == revealed["hash"] == before["hash"]
    assert (revealed["first_turn"], revealed["last_turn"]) == (0, 3)
    assert (await played_game.get_tool_results("dice_reveal"))[0]["value"]["hash"] == after["hash"] != before["hash"]
    await played_game.rewind(1)
    await played_game.rpd.restart()
    assert await played_game.get("/dice") == after


async def test_a_fork_or_an_export_reveals_nothing_until_the_owner_does(played_game):
    hashes = [(await played_game.get("/dice"))["hash"]]
    fork = await played_game.fork(2)
    hashes.append((await played_game.get("/dice"))["hash"])
    await download_export(played_game)
    assert (await played_game.get("/dice"))["revealed"] == (await fork.get("/dice"))["revealed"] == []
    assert json.loads(await download_export(played_game, "rolls"))["secrets"] == []
    revealed = (await played_game.post("/dice/reveal"))["revealed"]
    assert [secret["hash"] for secret in revealed[:2]] == hashes
    await download_export(played_game)
    assert (await played_game.get("/dice"))["revealed"] == revealed


async def test_every_kind_of_roll_verifies_from_either_export(game, model, run_verify):
    await game.call_tool("rp_table", action="set", name="Road", dice="2d6", entries=["2-7: a = b", "8+: Wolves"])
    table = {"action": "roll", "name": "road", "count": 2}
    model.script = [
        [
            *(build_tool_call("rp_random", arguments) for arguments in ROLL_ARGUMENTS),
            build_tool_call("rp_table", table),
        ],
        "So.",
    ]
    await game.say("Roll.")
    for arguments in ROLL_ARGUMENTS:
        await game.call_tool("rp_random", **arguments)
    await game.call_tool("rp_table", **table)
    await game.post("/dice/reveal")
    total = 2 * len(ROLL_ARGUMENTS) + 2
    assert f"Verified {total} of {total} rolls." in await run_verify(await download_export(game))
    output = await run_verify(b"\xef\xbb\xbf" + await download_export(game, "rolls"))
    assert f"Verified {total - 1} of {total - 1} rolls." in output
    assert "Seeded rolls: 2" in output


async def test_the_dms_choice_is_checked_against_its_list(game, model, run_verify):
    invalid_call = build_tool_call("rp_random", {"dice": "d0"})
    model.script = [[invalid_call, build_tool_call("rp_random", {"choices": ["a", "b"], "weights": [1, 0]})], "So."]
    await game.say("Choose.")
    unpacked = UnpackedBundle(await download_export(game))
    assert "Verified 1 of 1 roll." in await run_verify(unpacked.to_zip())
    list_roll_events(unpacked, "tool_answered")[1]["body"]["value"] |= {"result": "b", "text": "1 of 2 choices = b"}
    assert "Turn 1: a roll was edited" in await run_verify(unpacked.to_zip(), status=1)


async def test_a_users_choice_is_checked_against_its_list(game, run_verify):
    await game.call_tool("rp_random", choices=["a", "b"], weights=[1, 0])
    unpacked = UnpackedBundle(await download_export(game))
    assert "Verified 1 of 1 roll." in await run_verify(unpacked.to_zip())
    list_roll_events(unpacked, "acted")[0]["body"]["value"]["result"] = "b"
    assert "a roll was edited" in await run_verify(unpacked.to_zip(), status=1)


async def test_branches_forks_and_restores_verify(played_game, rpd, run_verify):
    await played_game.call_tool("rp_table", action="set", name="Road", entries=["Rain", "Sun"])
    await played_game.call_tool("rp_table", action="roll", name="Road")
    await played_game.post("/dice/reveal")
    await played_game.regenerate()
    await played_game.regenerate()
    await played_game.call_tool("rp_random", dice="d1000")
    fork = await played_game.fork(3)
    await fork.call_tool("rp_random", dice="d1000")
    await played_game.rewind(1)
    output = await run_verify(await download_export(played_game))
    assert all(line in output for line in ("Verified 6 of 6", "Rewinds: 1", "Regenerates: 2"))
    copy = await restore_bundle(rpd, await download_export(fork))
    await copy.call_tool("rp_random", dice="d1000")
    await copy.post("/dice/reveal")
    assert "Verified 6 of 6" in await run_verify(await download_export(fork))
    for kind in ("bundle", "rolls"):
        assert "Verified 7 of 7" in await run_verify(await download_export(copy, kind))


def increment_die(value):
    die = value["groups"][0]["dice"][0]
    die["value"] = die["value"] % 1000 + 1


def edit_target(value):
    value["target"], value["text"] = 500.5, value["text"].replace("needing 500", "needing 500.5")


EDITS = {
    "die": increment_die,
    "total": lambda value: value.update(total=value["total"] + 1),
    "verdict": lambda value: value.update(success=not value["success"]),
    "target": lambda value: value.update(target=1),
    "target and text": edit_target,
    "position": lambda value: value.update(position=7),
    "turn": lambda value: value.update(turn=1),
    "seeded": lambda value: value.update(seeded=True),
    "shape": lambda value: value.update(groups=3, text=None),
}


@pytest.mark.parametrize("kind", ["tool_answered", "acted"])
async def test_an_edited_roll_is_rejected_with_its_turn(played_game, run_verify, kind):
    bundle = await download_export(played_game)
    for name, edit in EDITS.items():
        unpacked = UnpackedBundle(bundle)
        edit(list_roll_events(unpacked, kind)[0]["body"]["value"])
        assert (await run_verify(unpacked.to_zip(), status=1)).count("Turn 2: ") == 1, name


async def test_a_removed_roll_is_rejected_with_its_turn(played_game, run_verify):
    bundle = await download_export(played_game)
    for kind, index, remove in [
        ("acted", 1, lambda unpacked, event: unpacked.events.remove(event)),
        ("acted", 0, remove_and_relink_event),
        ("tool_answered", 1, remove_and_relink_event),
        ("tool_answered", 1, lambda _, event: event["body"].update(value=None, changes=[])),
    ]:
        unpacked = UnpackedBundle(bundle)
        remove(unpacked, list_roll_events(unpacked, kind)[index])
        assert "Turn 2: " in await run_verify(unpacked.to_zip(), status=1)


async def test_a_carried_roll_must_equal_its_origin(game, run_verify):
    await game.say("I wait.")
    await game.call_tool("rp_random", dice="d1000")
    # Logs stored by version 0.1.0 have a copy of each roll before the regenerated turn.
    log = (await game.rpd.daemon.get_session(game.id)).log
    turn_start, *_, roll = await log.read_branch_events(turn=1)
    copy = replace(roll.body, origin=roll.seq)
    await log.append_events(
        BranchedEvent("regenerate", left=roll.seq), copy, onto=await log.load_state_at(turn_start.parent)
    )
    await run_verify(await download_export(game))
    unpacked = UnpackedBundle(await download_export(game))
    increment_die(list_roll_events(unpacked, "acted")[1]["body"]["value"])
    assert "differs from its copy" in await run_verify(unpacked.to_zip(), status=1)


async def test_secrets_are_verified_against_the_published_hash(played_game, run_verify):
    published_hash = (await played_game.get("/dice"))["hash"]
    unpacked = UnpackedBundle(await download_export(played_game))
    assert f"{published_hash}  4 rolls in turn 2" in await run_verify(
        unpacked.to_zip(), "--hash", published_hash.upper()
    )
    unpacked.manifest["tables"]["dice_secrets"][0]["secret"] = ""
    output = await run_verify(unpacked.to_zip())
    assert "withheld its secret: 4 rolls in turn 2" in output
    assert "Verified 0 of 4 rolls." in output
    assert "No secret in this file" in await run_verify(unpacked.to_zip(), "--hash", published_hash, status=1)
    unpacked.manifest["tables"]["dice_secrets"] = []
    assert "Turn 2: the secret of a roll is missing" in await run_verify(unpacked.to_zip(), status=1)


async def test_the_players_export_contains_only_visible_rolls_and_detects_an_edit(game, model, run_verify):
    await game.call_tool("rp_table", action="set", name="MARKER", entries=["MARKER"])
    model.script = [
        [
            build_tool_call("rp_random", {"dice": "d20", "secret": True, "reason": "MARKER"}),
            build_tool_call("rp_table", {"action": "roll", "name": "MARKER"}),
            build_tool_call("rp_random", {"choices": ["Rain", "MARKER"], "weights": [1, 0]}),
            build_tool_call("rp_random", {"dice": "d1000"}),
        ],
        "MARKER",
    ]
    await game.say("MARKER")
    await game.post("/dice/reveal")
    await game.call_tool("rp_random", dice="d6", reason="MARKER")
    data = await download_export(game, "rolls")
    assert b"MARKER" not in data
    output = await run_verify(data)
    assert all(line in output for line in ("Verified 1 of 2", "revealed: 1", "list that it chose from"))
    increment_die((export := json.loads(data))["rolls"][1]["value"])
    assert "Turn 1: a roll was edited" in await run_verify(json.dumps(export).encode(), status=1)


async def test_a_player_can_audit_checks_and_their_own_private_rolls_but_cannot_reveal(rpd, home, model, run_verify):
    (home / "presets/checks").mkdir(parents=True)
    (home / "presets/checks/preset.toml").write_text('extends = "dm"\ntools = ["...", "ask_roll"]')
    game = await rpd.new_game("checks")
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    published_hash = (await ana.get("/dice"))["hash"]
    await ben.update_seat(away=True)
    model.script = [build_tool_call("ask_roll", {"player": "Ben", "dice": "d20", "target": 12}), "So."]
    await ana.say("Ben climbs.")
    await ana.call_tool("rp_random", dice="d20", reason="Luck")
    model.script = [build_tool_call("rp_random", {"dice": "d20", "reason": "MARKER"}), "So."]
    await ana.say("I steal.", whisper=True)
    assert (await expect_api_error(ana.post("/dice/reveal"))).status == 403
    await game.post("/dice/reveal")
    for viewer, kind, count in [(ana, "rolls", 3), (ben, "rolls", 2), (game, "rolls", 2), (game, "bundle", 3)]:
        assert f"Verified {count} of {count}" in await run_verify(
            await download_export(viewer, kind), "--hash", published_hash
        )


async def test_another_kind_of_file_is_rejected(run_verify):
    with pytest.raises(RpdError, match="neither a session's bundle nor"):
        await run_verify(b"\xff a story")


@pytest.mark.sqlite_only
async def test_a_fork_verifies_after_its_parent_is_purged_and_the_last_one_leaves_no_secret(
    played_game, rpd, home, run_verify
):
    fork = await played_game.fork(2)
    copy = await restore_bundle(rpd, await download_export(await played_game.fork(3)))
    copy_fork = await copy.fork(2)

    async def purge_games(*games):
        for game in games:
            await rpd.request_json("DELETE", game.path)
        query_sqlite(home, "UPDATE sessions SET deleted_at = 0 WHERE deleted_at IS NOT NULL")
        await purge_deleted_sessions(rpd.daemon.services)
        await rpd.restart()

    await purge_games(played_game, copy)
    for game in (fork, copy_fork):
        assert "Verified 4 of 4" in await run_verify(await download_export(game))
    assert query_sqlite(home, "SELECT count(*) FROM dice_secrets WHERE closed_after IS NULL") == [(3,)]
    query_sqlite(home, "UPDATE sessions SET deleted_at = 0")
    await purge_games()
    assert count_rows(home) == {}
