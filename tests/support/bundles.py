"""Helpers that download, unpack and restore bundles. They share no code with rpd's bundle format."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import zstandard

from tests.support.cards import build_zip
from tests.support.client import GameClient
from tests.support.working_copy_session import read_working_copy

MANIFEST_NAME, LOG_NAME = "rpd-session.json", "log.jsonl.zst"


async def download_export(game, kind="bundle", **params):
    async with game.rpd.request_raw("GET", f"{game.path}/export/{kind}", params=params) as response:
        data = await response.read()
    assert response.status == 200, data
    return data


async def restore_bundle(rpd, bundle):
    async with rpd.request_raw("POST", "/api/sessions/restore", data=io.BytesIO(bundle)) as response:
        reply = await response.json()
    assert response.status == 200, reply
    return GameClient(rpd, reply["id"])


async def save_file(game, path, text):
    """Write `text` to `path` in the session's directory as an external editor would, and make rpd ingest it."""
    await game.wait_until_idle()
    (game.directory / path).parent.mkdir(exist_ok=True)
    (game.directory / path).write_text(text)
    await game.call_tool("read", path=path)


def read_zip_members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class UnpackedBundle:
    """A bundle whose `manifest`, `events` and other `files` can be modified before `to_zip()`."""

    def __init__(self, bundle):
        self.files = read_zip_members(bundle)
        self.manifest = json.loads(self.files.pop(MANIFEST_NAME))
        self.log = zstandard.ZstdDecompressor().stream_reader(self.files.pop(LOG_NAME)).read()
        self.events = [json.loads(line) for line in self.log.splitlines()]

    @property
    def all_bytes(self):
        return b"".join([json.dumps(self.manifest).encode(), self.log, *self.files.values()])

    def to_zip(self):
        log = zstandard.compress("".join(json.dumps(event) + "\n" for event in self.events).encode())
        return build_zip({MANIFEST_NAME: json.dumps(self.manifest), LOG_NAME: log, **self.files})


def query_sqlite(home, sql, *values):
    with closing(sqlite3.connect(home / "rpd.sqlite3")) as database, database:
        return database.execute(sql, values).fetchall()


def count_rows(home):
    """Return the row count of each non-empty table, excluding Alembic's table and the FTS shadow tables."""
    names = query_sqlite(home, "SELECT name FROM sqlite_master WHERE type = 'table'")
    table_names = (name for (name,) in names if not name.startswith(("alembic", "search_terms_")))
    return {name: count for name in table_names if (count := query_sqlite(home, f"SELECT count(*) FROM {name}")[0][0])}


async def capture_snapshot(game):
    """Return all user-visible state of `game`, for comparison with another session."""
    await game.wait_until_idle()
    details = await game.get()
    session = await game.rpd.daemon.get_session(game.id)
    return {
        "details": {name: value for name, value in details.items() if name not in ("id", "folder", "played_at")},
        "story": await game.get("/story", limit=1000),
        "branches": await game.get("/branches"),
        "versions": await game.get(f"/turns/{details['turn']}/versions"),
        "saves": await game.get("/saves"),
        "recall": await game.get("/recall", q="gull harbour"),
        "records": session.log.state.records,
        "files": read_working_copy(game.directory),
    }
