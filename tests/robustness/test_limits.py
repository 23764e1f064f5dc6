"""A daemon with capped memory and CPU time rejects input slightly above and far above each limit."""

import io
import math
import re
import resource
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
import zstandard

from tests.support.bundles import LOG_NAME, download_export, read_zip_members
from tests.support.cards import (
    build_card,
    build_card_image,
    build_charx,
    build_chat,
    build_png,
    build_png_chunk,
    build_zip,
    encode_json,
)
from tests.support.client import expect_api_error
from tests.support.forked_process import ForkedRpd
from tests.support.model_server import StreamPause

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

MB = 2**20
MAX_MEMORY_BYTES = 1024 * MB
MAX_CPU_SECONDS = 10


@dataclass
class LimitCase:
    maximum: int
    send: Callable
    """Sends a request, given a game and an amount."""
    factor: int = 100
    """Multiplier of the limit for the far-above case. Most requests must fit a 16 MiB body."""
    unit: int = 1
    pattern: str = ""
    """Regex for the error message, if the message does not contain `maximum`."""


def make_tool_sender(tool, arguments):
    return lambda game, amount: game.call_tool(tool, **arguments(amount))


def make_set_sender(tool, arguments):
    return make_tool_sender(tool, lambda amount: {"action": "set", **arguments(amount)})


def make_post_sender(path, content, **query):
    return lambda game, amount: game.post(path, content(amount), **query)


def make_import_sender(content, name="file"):
    return make_post_sender("/import", content, name=name)


def build_names(count):
    return [f"N{number}" for number in range(count)]


def make_stream_sender(path):
    """Return a sender that streams its body without Content-Length, so the daemon must count the bytes."""

    async def iter_spaces(size):
        for start in range(0, size, MB):
            yield b" " * min(MB, size - start)

    return lambda game, size: game.rpd.request_json("POST", game.path + path, iter_spaces(size))


def build_forged_zip(size, files):
    """Return a zip of `files` whose last member declares an uncompressed size of `size`."""
    output = io.BytesIO(build_zip(files))
    with zipfile.ZipFile(output, "a") as archive:
        archive.infolist()[-1].file_size = size
        archive.comment = b"changed"
    return output.getvalue()


def make_restore_sender(transform):
    async def send_bundle(game, amount):
        return await game.rpd.request_json(
            "POST", "/api/sessions/restore", transform(read_zip_members(await download_export(game)), amount)
        )

    return send_bundle


def compress_repeated_byte(compressor, byte, size):
    chunks = [compressor.compress(byte * min(MB, size - start)) for start in range(0, size, MB)]
    return b"".join([*chunks, compressor.flush()])


def make_log_bomb_sender(byte):
    return make_restore_sender(
        lambda files, size: build_zip(
            files | {LOG_NAME: compress_repeated_byte(zstandard.ZstdCompressor(1).compressobj(), byte, size)}
        )
    )


def build_png_bomb(size):
    return build_png(
        after=[build_png_chunk(b"zTXt", b"chara\0\0" + compress_repeated_byte(zlib.compressobj(1), b"A", size))]
    )


def build_forged_png(count):
    header = build_png_chunk(b"IHDR", struct.pack(">IIBBBBB", 8000, math.ceil(count / 8000), 8, 2, 0, 0, 0))
    return build_card_image()[:8] + header + build_card_image()[33:]


def make_draw_sender(elements):
    return make_tool_sender("draw", lambda amount: {"label": "Keep", "elements": elements(amount)})


def build_label(length):
    return {"type": "text", "text": "a" * length}


LIMITS = {
    "body": LimitCase(16, make_stream_sender("/messages"), unit=MB, pattern=str(16 * MB)),
    "message": LimitCase(100_000, lambda game, n: game.say("a" * n)),
    "attachments": LimitCase(8, lambda game, n: game.say("Look.", pictures=build_names(n)), factor=10_000),
    "page of story": LimitCase(1000, lambda game, n: game.get("/story", limit=n), factor=10**20),
    "dice length": LimitCase(500, make_tool_sender("rp_random", lambda n: {"dice": "1" * n}), factor=10_000),
    "dice brackets": LimitCase(
        20, make_tool_sender("rp_random", lambda n: {"dice": f"{'(' * n}d6{')' * n}"}), factor=12
    ),
    "dice": LimitCase(1000, make_tool_sender("rp_random", lambda n: {"dice": f"{n}d6"}), factor=10**9),
    "sides": LimitCase(10**6, make_tool_sender("rp_random", lambda n: {"dice": f"d{n}"}), factor=10**6),
    "rolls": LimitCase(100, make_tool_sender("rp_random", lambda n: {"dice": "d6", "count": n}), factor=10**9),
    "table entries": LimitCase(10_000, make_set_sender("rp_table", lambda n: {"name": "T", "entries": build_names(n)})),
    "table entry": LimitCase(10_000, make_set_sender("rp_table", lambda n: {"name": "T", "entries": ["a" * n]})),
    "table dice": LimitCase(
        50_000,
        make_set_sender("rp_table", lambda n: {"name": "T", "dice": f"d{n}", "entries": ["1: a"]}),
        20,
        pattern="many",
    ),
    "table file": LimitCase(2_000_000, make_import_sender(lambda n: b"a" * n, "t.csv"), factor=30),
    "table lines": LimitCase(50_000, make_import_sender(lambda n: b"a\n" * n, "t.csv"), factor=19),
    "table columns": LimitCase(100, make_import_sender(lambda n: (b"1" + b",a" * n + b"\n") * 2, "t.csv"), factor=4000),
    "tables": LimitCase(
        500, make_import_sender(lambda n: b"## T\n|d2|Sky|\n|-|-|\n|1|a|\n|2|b|\n" * n, "t.md"), factor=19
    ),
    "fact": LimitCase(4000, make_set_sender("rp_state", lambda n: {"scene": "a" * n}), factor=1000),
    "aliases": LimitCase(
        50, make_set_sender("rp_character", lambda n: {"name": "M", "aliases": build_names(n)}), factor=10_000
    ),
    "name": LimitCase(200, make_set_sender("rp_character", lambda n: {"name": "a" * n}), factor=10_000),
    "character field": LimitCase(
        500_000, make_set_sender("rp_character", lambda n: {"name": "M", "speech": "a" * n}), 30
    ),
    "world": LimitCase(500_000, make_set_sender("rp_session", lambda n: {"world": "a" * n}), factor=30),
    "macro": LimitCase(4000, make_set_sender("rp_session", lambda n: {"macro_name": "m", "macro_value": "a" * n})),
    "pin": LimitCase(1000, make_set_sender("rp_session", lambda n: {"pin": "a" * n}), factor=10_000),
    "lines and veils": LimitCase(
        100, make_tool_sender("table_style", lambda n: {"line": build_names(n)}), factor=10_000
    ),
    "topic": LimitCase(200, make_tool_sender("table_style", lambda n: {"line": ["a" * n]}), factor=10_000),
    "path": LimitCase(240, make_tool_sender("write", lambda n: {"path": "a" * n, "text": "a"}), factor=4),
    "path levels": LimitCase(
        12, make_tool_sender("write", lambda n: {"path": "/".join("a" * n), "text": "a"}), factor=9
    ),
    "places": LimitCase(1000, make_tool_sender("map", lambda n: {"places": build_names(n)}), factor=1000),
    "links": LimitCase(
        40,
        make_tool_sender(
            "map",
            lambda n: {"places": ["A", *build_names(n)], "links": [{"from": "A", "to": to} for to in build_names(n)]},
        ),
        24,
    ),
    "place note": LimitCase(2000, make_tool_sender("map", lambda n: {"places": [{"name": "A", "note": "a" * n}]})),
    "elements": LimitCase(1000, make_draw_sender(lambda n: [build_label(1)] * n)),
    "points": LimitCase(500, make_draw_sender(lambda n: [{"type": "line", "points": [[0, 0]] * n}]), factor=1000),
    "element text": LimitCase(2000, make_draw_sender(lambda n: [build_label(n)]), factor=1000),
    "drawing text": LimitCase(20_000, make_draw_sender(lambda n: [build_label(2000)] * math.ceil(n / 2000))),
    "coordinates": LimitCase(20_000, make_draw_sender(lambda n: [{**build_label(1), "x": n}]), factor=10**30),
    "picture": LimitCase(20, make_stream_sender("/assets"), unit=MB, pattern=f"20 MiB|{20 * MB + 1}"),
    "pixels": LimitCase(64, make_post_sender("/assets", build_forged_png), factor=1000, unit=10**6),
    "imported file": LimitCase(128, make_stream_sender("/import"), unit=MB, pattern=f"128 MB|{128 * MB + 1}"),
    "PNG text": LimitCase(64, make_import_sender(build_png_bomb), factor=4, unit=MB),
    "PNG chunks": LimitCase(
        200_000, make_import_sender(lambda n: build_png(before=[build_png_chunk(b"noOp", b"") * n])), factor=20
    ),
    "CHARX": LimitCase(
        256, make_import_sender(lambda n: build_forged_zip(n, {"card.json": "{}"})), factor=10**6, unit=MB
    ),
    "card.json": LimitCase(
        64, make_import_sender(lambda n: build_forged_zip(n, {"card.json": "{}"})), factor=3, unit=MB
    ),
    "CHARX files": LimitCase(
        20_000, make_import_sender(lambda n: build_charx(files=dict.fromkeys(build_names(n), ""))), factor=3
    ),
    "lore entries": LimitCase(
        200_000, make_import_sender(lambda n: b'{"entries":[%b]}' % b",".join([b'{"keys":1}'] * n)), 10
    ),
    "JSON values": LimitCase(10**7, make_import_sender(lambda n: b"[[]%b]" % (b",0" * n)), factor=5),
    "JSON levels": LimitCase(
        100,
        make_import_sender(lambda n: b'{"name":"M","first_mes":%b0%b}' % (b"[" * (n + 1), b"]" * (n + 1))),
        10**4,
        pattern="nested",
    ),
    "chat messages": LimitCase(500_000, make_import_sender(lambda n: build_chat() + b'{"mes":"a"}\n' * n), factor=8),
    "card name": LimitCase(500, make_import_sender(lambda n: encode_json(build_card("a" * n))), factor=10_000),
    "bundle": LimitCase(4096, make_restore_sender(lambda files, n: build_forged_zip(n, files)), factor=10**6, unit=MB),
    "bundle file": LimitCase(
        128, make_restore_sender(lambda files, n: build_forged_zip(n, files | {"files/a": ""})), 30, unit=MB
    ),
    "bundle log": LimitCase(512, make_log_bomb_sender(b" "), factor=4, unit=MB),
    "bundle events": LimitCase(10**6, make_log_bomb_sender(b"\n")),
}


def limit_resources(rpd):
    """Limit the daemon's memory and CPU time.

    Exceeding either makes it fail or exit instead of returning a 4xx error.
    """
    resource.prlimit(rpd.process.pid, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    seconds = math.ceil(rpd.get_cpu_seconds()) + MAX_CPU_SECONDS
    resource.prlimit(rpd.process.pid, resource.RLIMIT_CPU, (seconds, seconds))


@pytest.fixture
async def game(home, model):
    async with ForkedRpd(home, model) as rpd:
        game = await rpd.new_game()
        limit_resources(rpd)
        yield game


def assert_limit_error(error, pattern):
    assert 400 <= error.status < 500, error
    assert re.search(str(pattern), error.message.replace(",", "")), error


@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
async def test_input_past_a_limit_is_rejected_and_changes_nothing(game, limit):
    before, maximum = await game.get_story(), limit.maximum * limit.unit
    for amount in maximum + 1, maximum * limit.factor:
        assert_limit_error(await expect_api_error(limit.send(game, amount)), limit.pattern or limit.maximum)
    assert await game.get_story() == before


def create_sparse_file(path, size):
    """Create a sparse file of `size` bytes, which uses no disk space."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize("excess", [1, 100_000 * MB])
async def test_oversized_files_on_disk_are_rejected_before_they_are_fully_read(game, home, excess):
    create_sparse_file(Path((await game.get())["folder"], "big.md"), 32 * MB + excess)
    await game.call_tool("search")
    (warning,) = (item["error"] for item in await game.get_story() if item["type"] == "warning")
    assert (warning["code"], "32 MB" in warning["message"]) == ("file_too_large", True)

    create_sparse_file(home / "skills/ships/big.md", MB + excess)
    (home / "skills/ships/SKILL.md").write_text("---\nname: ships\ndescription: Sailing.\n---\nTack.")
    assert_limit_error(await expect_api_error(game.call_tool("skill", name="ships/big.md")), "1 MB")

    create_sparse_file(script := home / "big.playtest.yaml", 32 * MB + excess)
    game.rpd.launcher = ["prlimit", f"--data={MAX_MEMORY_BYTES}", f"--cpu={MAX_CPU_SECONDS}"]
    assert b"32 MB" in b"".join(await (await game.rpd.spawn_command("playtest", str(script))).communicate())


def add_facts(game, number):
    return game.call_tool("rp_state", action="set", flags={f"{number} {name}": 1 for name in build_names(500)})


@pytest.mark.parametrize(
    ("maximum", "step", "add"),
    [
        pytest.param(5000, 500, add_facts, id="facts"),
        pytest.param(200, 1, make_set_sender("rp_session", lambda n: {"pin": f"Fact {n}"}), id="pins"),
        pytest.param(
            500, 1, make_set_sender("rp_session", lambda n: {"macro_name": f"m{n}", "macro_value": "a"}), id="macros"
        ),
        pytest.param(100, 1, make_post_sender("/messages", lambda n: {"text": "Hello?"}), id="waiting messages"),
    ],
)
async def test_a_collection_fills_to_its_limit_and_no_further(game, model, maximum, step, add):
    model.script = [pause := StreamPause()]
    await game.post("/messages", {"text": "I wait."})
    await pause.reached.wait()
    for number in range(maximum // step):
        await add(game, number)
    assert_limit_error(await expect_api_error(add(game, maximum)), maximum)


@pytest.mark.parametrize(
    ("limit", "add"),
    [
        ("rpd.game.characters.MAX_CHARACTERS", make_set_sender("rp_character", lambda n: {"name": f"Mara {n}"})),
        ("rpd.store.save_points.MAX_SAVE_POINTS", make_post_sender("/saves", lambda n: {"name": f"Save {n}"})),
        ("rpd.store.assets.MAX_ASSETS", make_post_sender("/assets", lambda n: build_card_image(size=(n + 1, 1)))),
    ],
)
async def test_a_collection_too_large_to_fill_here_stops_at_a_lowered_limit(rpd, monkeypatch, limit, add):
    monkeypatch.setattr(limit, 3)
    game = await rpd.new_game()
    for number in range(3):
        await add(game, number)
    assert_limit_error(await expect_api_error(add(game, 3)), 3)
