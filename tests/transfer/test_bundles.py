import asyncio
import json
import os
import tempfile
import zipfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from rpd.formats.bundle_manifest import BundleTables
from rpd.game.deterministic_random import DeterministicRandom
from rpd.loop.events import MessageEvent
from rpd.sessions.multiplayer.viewer import hash_token
from rpd.store.purge import list_session_tables
from tests.support.bundles import (
    LOG_NAME,
    UnpackedBundle,
    capture_snapshot,
    count_rows,
    download_export,
    query_sqlite,
    read_zip_members,
    restore_bundle,
    save_file,
)
from tests.support.cards import build_card, build_card_png, build_zip
from tests.support.client import TOKEN, ApiError, InProcessRpd, expect_api_error, get_prompt_text
from tests.support.images import build_image, fetch_asset, list_assets, upload_asset
from tests.support.imports import import_file
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import ModelServer, ReasoningPart, StreamPause, build_tool_call
from tests.support.seats import PlayerClient, TokenClient, invite_player, set_rules


@pytest.fixture
async def other_rpd(model, tmp_path):
    async with InProcessRpd(model, home=tmp_path / "elsewhere") as instance:
        yield instance


@pytest.fixture
async def played_game(game, model):
    model.script = [[ReasoningPart("Luck?"), build_tool_call("rp_random", {"dice": "d20"})], "A gull lands."]
    await game.call_tool("write", path="notes/港口.md", text="The harbour.")
    await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.")
    await game.call_tool("rp_character", action="set", name="Mara")
    await upload_asset(game, build_image())
    await game.say("I wait at the harbour.")
    await game.post("/saves", {"name": "Start"})
    await game.say("I sail.")
    await game.regenerate()
    return game


async def apply_action(game, model, action, number):
    turn = number % ((await game.get())["turn"] + 1)
    messages, saves = await game.messages(), (await game.get("/saves"))["saves"]
    match action:
        case "say":
            await game.say(f"I watch gull {number} at the harbour.")
        case "roll":
            write_call = build_tool_call("write", {"path": f"dm{number}.md", "text": f"Plot {number}"})
            model.script = [[build_tool_call("rp_random", {"dice": "d20"}), write_call], f"港口 {number}"]
            await game.say("I try.")
        case "lore":
            await game.call_tool("rp_lore", action="set", title=f"Gull {number % 2}", content=f"It is {number}.")
        case "file":
            await save_file(game, f"notes/{number % 2}.md", f"Note {number}")
        case "regenerate" if turn:
            await game.regenerate()
        case "rewind":
            await game.rewind(turn)
        case "fork":
            return await game.fork(turn)
        case "restore":
            return await restore_bundle(game.rpd, await download_export(game))
        case "switch":
            branches = (await game.get("/branches"))["branches"]
            await game.post("/switch", {"id": branches[number % len(branches)]["id"]})
        case "correct" if messages:
            target = messages[number % len(messages)]["id"]
            await game.rpd.request_json("PATCH", f"{game.path}/messages/{target}", {"text": f"A gull, {number}."})
        case "save":
            await game.post("/saves", {"name": f"Save {len(saves)}"})
        case "load" if saves:
            await game.post("/saves/load", {"name": saves[number % len(saves)]["name"]})
    await game.wait_until_idle()
    return game


ACTIONS = "say say roll roll lore file regenerate rewind fork restore switch correct save load"


# Each example starts two daemons, so shrinking one would take minutes.
@settings(max_examples=8, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(ACTIONS.split()), st.integers(0, 9)), min_size=8, max_size=20))
def test_any_action_sequence_restores_to_an_identical_session_in_another_home(monkeypatch, moves):
    monkeypatch.setattr("rpd.loop.replay.EVENTS_PER_CHECKPOINT", 7)
    monkeypatch.setattr("rpd.transfer.bundles.EVENTS_PER_WRITE", 10)

    async def assert_round_trip(root):
        async with ModelServer() as model, InProcessRpd(model, home=root / "a") as source_rpd:
            game = await source_rpd.new_game()
            for action in moves:
                game = await apply_action(game, model, *action)
            async with InProcessRpd(model, home=root / "b") as target_rpd:
                copy = await restore_bundle(target_rpd, await download_export(game))
                assert await capture_snapshot(copy) == await capture_snapshot(game)
                assert (
                    UnpackedBundle(await download_export(copy)).events
                    == UnpackedBundle(await download_export(game)).events
                )
                await game.say("Where is the gull?")
                await copy.say("Where is the gull?")
                assert model.requests[-1] == model.requests[-2]

    with tempfile.TemporaryDirectory() as root:
        asyncio.run(assert_round_trip(Path(root)))


@pytest.mark.sqlite_only
async def test_the_title_cover_and_spending_are_restored(played_game, other_rpd, home, tmp_path):
    session = await played_game.rpd.daemon.get_session(played_game.id)
    cover = session.log.state.records["files"]["notes/港口.md"]["blob"]
    await session.update_row(title="Salt", cover=cover)
    await restore_bundle(other_rpd, await download_export(played_game))
    for sql in ("title, cover, preset, created_at FROM sessions", "turn, input_tokens, cost FROM spending"):
        assert query_sqlite(tmp_path / "elsewhere", f"SELECT {sql}") == query_sqlite(home, f"SELECT {sql}") != []


async def test_images_map_style_and_pins_are_restored(game, model, other_rpd):
    await import_file(game, build_card_png(build_card()), kind="character")
    asset_id = await upload_asset(game, build_image("blue"))
    await upload_asset(game, build_image("green"), kind="portrait", characters="Mara Venn")
    await game.call_tool("map", **CASTLE_MAP)
    await game.call_tool("table_style", pace=5)
    await game.call_tool("rp_session", action="set", pin="The gull lies.")
    await game.say("See this.", pictures=[asset_id])
    assets = await list_assets(game)
    copy = await restore_bundle(other_rpd, await download_export(game))
    assert await list_assets(copy) == assets
    assert await fetch_asset(copy, asset_id) == build_image("blue")
    assert await copy.get("/pictures") == await game.get("/pictures")
    assert await capture_snapshot(copy) == await capture_snapshot(game)
    await game.say("Onward.")
    await copy.say("Onward.")
    assert model.requests[-1] == model.requests[-2]
    assert all(text in get_prompt_text(model.requests[-1]) for text in ("The gull lies.", "At Gate", "[Table style]"))


async def test_each_session_table_is_exported_or_explicitly_excluded(rpd):
    unexported_tables = {"inbox", "leases", "chat_exchanges", "service_sessions"}
    assert set(list_session_tables()) - unexported_tables == set(BundleTables.model_fields)


async def test_multiplayer_state_is_restored_and_seats_require_new_links(game, model, other_rpd):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await ana.update_seat(character="Kit")
    await ana.say("I pocket the key.", whisper=True)
    for player, texts in ((ana, "Tea?"), (ben, "好的")):
        await player.post("/talk", {"text": texts})
    await set_rules(game, longest_message=500, hide_spoilers=True)
    await ben.get("/table")
    bundle = await download_export(game, show_spoilers="true")
    assert not [
        secret for secret in (ana.token, hash_token(ana.token)) if secret.encode() in UnpackedBundle(bundle).all_bytes
    ]

    copy = await restore_bundle(other_rpd, bundle)
    table = await copy.get("/table")
    assert table["rules"] == (await game.get("/table"))["rules"]
    assert [player["name"] for player in table["table"]["people"][1:] if not player["present"]] == ["Ana", "Ben"]
    assert (await expect_api_error(TokenClient(other_rpd, ana.token).request_json("GET", copy.path))).status == 401
    restored_ana, restored_ben = [
        PlayerClient(other_rpd, copy.id, await copy.post(f"/seats/{player.seat}/link")) for player in (ana, ben)
    ]
    talk = (await restored_ben.get("/talk"))["remarks"]
    assert [(remark["name"], remark["text"]) for remark in talk] == [("Ana", "Tea?"), ("Ben", "好的")]
    assert (await restored_ana.get_texts(), await restored_ben.get_texts()) == (await ana.get_texts(), [])
    await ana.say("Onward.")
    await restored_ana.say("Onward.")
    assert model.requests[-1] == model.requests[-2]


TABLE_CORRUPTIONS = {
    "seats.1.digest": lambda tables: tables["seats"][1].update(digest=hash_token("chosen")),
    "two seats have one id": lambda tables: tables["seats"].append(tables["seats"][0]),
    "a table needs": lambda tables: tables["table_rules"].clear(),
    "messages_per_minute": lambda tables: tables["table_rules"][0].update(messages_per_minute=0),
}


async def test_a_bundle_with_a_broken_table_is_rejected(rpd, game):
    await invite_player(game, "Ana")
    bundle = await download_export(game)
    for cause, corrupt in TABLE_CORRUPTIONS.items():
        corrupt((unpacked := UnpackedBundle(bundle)).manifest["tables"])
        assert (
            cause
            in (await expect_api_error(rpd.request_json("POST", "/api/sessions/restore", unpacked.to_zip()))).message
        )


async def test_a_bundle_that_another_tool_zipped_again_restores(played_game, other_rpd):
    files = {
        f"My game/{name}": data for name, data in reversed(read_zip_members(await download_export(played_game)).items())
    }
    files = {name.replace("港口", "µ╕»σÅú"): data for name, data in files.items()}
    metadata_files = {"My game/": b"", "__MACOSX/My game/._rpd-session.json": b"\0", "My game/files/.DS_Store": b"\0"}
    copy = await restore_bundle(other_rpd, build_zip(metadata_files | files, zipfile.ZIP_STORED))
    assert await capture_snapshot(copy) == await capture_snapshot(played_game)


async def test_files_are_readable_by_name_and_a_large_one_is_stored_once(played_game, other_rpd):
    large_data = os.urandom(17 * 2**20)
    await played_game.wait_until_idle()
    for name in ("map.bin", "copy.bin"):
        (played_game.directory / name).write_bytes(large_data)
    bundle = await download_export(played_game)
    files = read_zip_members(bundle)
    assert files["files/notes/港口.md"] == b"The harbour."
    assert b"It freezes." in files["files/rp-worldbook.md"]
    assert list(files.values()).count(large_data) == 1
    assert await capture_snapshot(await restore_bundle(other_rpd, bundle)) == await capture_snapshot(played_game)


async def test_restoring_in_the_same_home_makes_another_session(played_game):
    bundle = await download_export(played_game)
    await played_game.say("I go on.")
    before = await capture_snapshot(played_game)
    copy = await restore_bundle(played_game.rpd, bundle)
    await copy.say("I turn back.")
    assert copy.id != played_game.id
    assert await capture_snapshot(played_game) == before


async def test_a_forks_bundle_excludes_its_parents_other_branches_and_later_events(game):
    await game.say("SHARED")
    await game.say("ABANDONED")
    await game.rewind(1)
    await game.say("Second")
    fork = await game.fork(2)
    await game.call_tool("write", path="later.md", text="LATER")
    await (await game.fork(1)).say("SIBLING")
    await fork.say("OWN")
    bundle_bytes = UnpackedBundle(await download_export(fork)).all_bytes
    texts = (b"SHARED", b"ABANDONED", b"LATER", b"SIBLING", b"OWN")
    assert [word for word in texts if word in bundle_bytes] == [b"SHARED", b"OWN"]


@pytest.mark.parametrize("rpd_settings", [{"api_key": "sk-very-private"}])
@pytest.mark.sqlite_only
async def test_a_bundle_contains_each_rolls_secret_but_no_active_secret_or_api_key(game, home):
    await game.call_tool("rp_random", dice="d1000")
    fork = await game.fork(0)
    await fork.call_tool("rp_random", dice="d1000")
    copy = await restore_bundle(game.rpd, await download_export(fork))
    await copy.say("Hello.")
    fork = await copy.fork(0)
    unpacked = UnpackedBundle(await download_export(fork))
    rolls = [event for event in unpacked.events if event["body"].get("tool") == "rp_random"]
    assert len(rolls) == 2
    for roll in rolls:
        secret_row = next(
            row for row in unpacked.manifest["tables"]["dice_secrets"] if row["closed_after"] >= roll["seq"]
        )
        value = roll["body"]["value"]
        rng = DeterministicRandom(bytes.fromhex(secret_row["secret"]), value["turn"], value["actor"], value["position"])
        assert value["total"] == rng.randbelow(1000) + 1
    active_secrets = [
        secret.hex() for (secret,) in query_sqlite(home, "SELECT secret FROM dice_secrets WHERE closed_after IS NULL")
    ]
    assert (await game.rpd.daemon.get_session(fork.id)).log.dice_secret.hex() in active_secrets
    assert not [word for word in (*active_secrets, TOKEN, "sk-very-private") if word.encode() in unpacked.all_bytes]


async def test_a_turn_that_was_running_restores_as_interrupted(game, model, other_rpd):
    model.script = [pause := StreamPause("The door")]
    await game.post("/messages", {"text": "I knock."})
    await pause.reached.wait()
    copy = await restore_bundle(other_rpd, await download_export(game))
    pause.release.set()
    assert (await copy.get("/story"))["items"][-1]["status"] == "interrupted"
    assert (await copy.say("I knock again."))["status"] == "completed"


async def test_a_restored_turn_does_not_resume_a_pending_approval_from_the_bundle(game, model, other_rpd):
    model.script = [build_tool_call("rp_random", {"dice": "d20"}, id="c")]
    await game.say("I roll.")
    unpacked = UnpackedBundle(await download_export(game))
    kinds = [event["body"]["kind"] for event in unpacked.events]
    del unpacked.events[kinds.index("tool_answered") + 1 :]
    unpacked.events[-1]["body"] = APPROVAL_EVENT
    unpacked.manifest["head"] = unpacked.manifest["tables"]["dice_secrets"][0]["closed_after"] = len(unpacked.events)
    copy = await restore_bundle(other_rpd, unpacked.to_zip())
    await copy.wait_until_idle()
    assert [roll["error"]["code"] for roll in await copy.get_tool_results("rp_random")] == ["interrupted"]


@pytest.mark.sqlite_only
async def test_checkpoints_are_rebuilt_and_not_exported(game, other_rpd, home, tmp_path):
    session = await game.rpd.daemon.get_session(game.id)
    await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.")
    await session.log.append_events(*(MessageEvent(("user", "assistant")[n % 2], f"Line {n}") for n in range(450)))
    bundle = await download_export(game)
    await restore_bundle(other_rpd, bundle)
    assert not [name for name in read_zip_members(bundle) if name.startswith("blobs/")]
    sql = "SELECT seq FROM checkpoints"
    assert query_sqlite(tmp_path / "elsewhere", sql) == query_sqlite(home, sql) != []


def get_first_change(unpacked, collection):
    changes = (change for event in unpacked.events for change in event["body"].get("changes", ()))
    return next(change for change in changes if change["collection"] == collection)


def duplicate_file_record(unpacked):
    change = get_first_change(unpacked, "files")
    body = {"kind": "acted", "tool": "file", "value": {}}
    unpacked.events[-1]["body"] = body | {"changes": [change | {"key": f"{n}.md"} for n in range(5_000)]}


def get_last_branch_event(unpacked):
    return [event for event in unpacked.events if event["body"]["kind"] == "branched"][-1]


APPROVAL_EVENT = {"kind": "asked", "call_id": "c", "topic": "approval", "details": {}}
CORRUPTIONS = {
    "A newer rpd": lambda bundle: bundle.manifest.update(version=2, novelty=True),
    "no format version": lambda bundle: bundle.manifest.pop("version"),
    "manifest is wrong (played_at": lambda bundle: bundle.manifest.update(played_at=1e300),
    "does not end": lambda bundle: bundle.events.pop(),
    "wrong parent": lambda bundle: bundle.events.pop(3),
    "has the wrong parent": lambda bundle: get_last_branch_event(bundle).update(parent=bundle.events[-1]["seq"]),
    "out of order": lambda bundle: bundle.events.append(bundle.events[-1]),
    "wrong line": lambda bundle: bundle.events[3].update(line=2),
    "wrong turn": lambda bundle: bundle.events[-1].update(turn=9),
    "branch that is not there": lambda bundle: get_last_branch_event(bundle)["body"].update(left=999),
    "open question": lambda bundle: bundle.events[get_last_branch_event(bundle)["body"]["left"] - 1].update(
        body=APPROVAL_EVENT
    ),
    "first event": lambda bundle: bundle.manifest.update(first_own=2),
    "line 3 of its log": lambda bundle: bundle.events[2]["body"].update(kind="sorcery"),
    "line 4 of its log": lambda bundle: bundle.events[3]["body"].update(novelty=True),
    "'notes/港口.md' is missing": lambda bundle: bundle.files.pop("files/notes/港口.md"),
    "matches its digest": lambda bundle: bundle.files.update({"files/notes/港口.md": b"The harbour!"}),
    f"blob {'0' * 64} is missing": lambda bundle: bundle.manifest.update(cover="0" * 64),
    "no session's folder": lambda bundle: get_first_change(bundle, "files").update(key="../outside.md"),
    "points outside": lambda bundle: bundle.files.update({"../outside.md": b""}),
    "broken record (place": lambda bundle: get_first_change(bundle, "lore")["value"].pop("place"),
    "broken record (name": lambda bundle: get_first_change(bundle, "characters")["value"].update(name=[]),
    "far more in its folder": duplicate_file_record,
    "save point lies outside": lambda bundle: bundle.manifest["tables"]["save_points"][0].update(seq=999),
    "closed_after": lambda bundle: bundle.manifest["tables"]["dice_secrets"][0].update(closed_after=None),
    "assets.0.format": lambda bundle: bundle.manifest["tables"]["assets"][0].update(format="svg+xml"),
    "unknown tool 'shell'": lambda bundle: bundle.manifest["preset"]["tools"].append("shell"),
    "preset is invalid": lambda bundle: bundle.manifest["preset"].pop("persona"),
    "does not decompress": lambda bundle: bundle.files.update({LOG_NAME: b"plain text"}),
}


@pytest.mark.sqlite_only
async def test_a_corrupt_bundle_is_rejected_with_its_cause_and_leaves_nothing(played_game, other_rpd, tmp_path):
    bundle = await download_export(played_game)
    for cause, corrupt in CORRUPTIONS.items():
        corrupt(unpacked := UnpackedBundle(bundle))
        error = await expect_api_error(other_rpd.request_json("POST", "/api/sessions/restore", unpacked.to_zip()))
        assert (error.status, cause in error.message) == (400, True), error.message
    assert count_rows(tmp_path / "elsewhere") == {}
    await restore_bundle(other_rpd, UnpackedBundle(bundle).to_zip())


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "broken_archive"),
        (build_zip({"a": "b"})[:-9], "broken_archive"),
        (build_zip({"card.json": "{}"}), "not_a_bundle"),
        (build_zip({"rpd-backup.json": "{}", "workspace/rpd-session.json": "{}"}), "not_a_bundle"),
    ],
    ids=["empty", "cut off", "a card", "a backup"],
)
async def test_another_kind_of_file_is_rejected(rpd, data, code):
    assert (await expect_api_error(rpd.request_json("POST", "/api/sessions/restore", data))).code == code


async def test_decompression_bombs_are_rejected(played_game):
    unpacked = UnpackedBundle(await download_export(played_game))
    for log in (zstandard.compress(bytes(2**24)) * 1_000, zstandard.compress(b"\n" * 2**21)):
        unpacked.files[LOG_NAME] = log
        with pytest.raises(ApiError, match="413 bundle_too_large"):
            await played_game.rpd.request_json("POST", "/api/sessions/restore", unpacked.to_zip())
    bomb = build_zip({"rpd-session.json": json.dumps(unpacked.manifest) + " " * 2**27})
    with pytest.raises(ApiError, match="413 archive_too_large"):
        await played_game.rpd.request_json("POST", "/api/sessions/restore", bomb)


@pytest.mark.parametrize("record", ["gold", {"what": "weather"}, {"what": "scene", "mood": "grim"}])
async def test_a_bundle_with_a_broken_fact_is_rejected(rpd, game, record):
    await game.call_tool("rp_state", action="set", scene="The harbour")
    bundle = UnpackedBundle(await download_export(game))
    bundle.events[-1]["body"]["changes"][0]["value"] = record
    assert (
        "broken record"
        in (await expect_api_error(rpd.request_json("POST", "/api/sessions/restore", bundle.to_zip()))).message
    )
