"""The only adapter for the SRD database. Tables load on first use; callers must not mutate the entries."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from importlib.resources import files
from typing import Any

from rpd.features.rules.core.errors import match_name
from rpd.game.names import normalize_name

type Entry = Mapping[str, Any]

DATABASE_FILENAME = "dnd5e-2014-en-v5.10.0.sqlite3"


@cache
def load_table(table: str) -> Mapping[str, Entry]:
    """Return the entries of `table` by SRD index, such as `adult-red-dragon`."""
    return {index: json.loads(data) for index, data in _fetch_rows(f'SELECT "index", data FROM "{table}"')}


def find_entry(table: str, name: str) -> Entry | None:
    """Return the entry whose index or name is `name`, ignoring case."""
    return load_table(table).get(name) or _index_by_name(table).get(normalize_name(name))


def get_entry(table: str, name: str | None, kind: str) -> Entry:
    """Like `find_entry`, but raises `unknown_KIND` with the nearest names."""
    if entry := find_entry(table, name or ""):
        return entry
    entries = {entry["name"]: entry for entry in load_table(table).values()}
    return entries[match_name(name, entries, kind)]


@cache
def get_attribution() -> str:
    return str(dict(_fetch_rows("SELECT key, value FROM metadata"))["attribution"])


@cache
def _index_by_name(table: str) -> Mapping[str, Entry]:
    return {normalize_name(entry.get("name", index)): entry for index, entry in load_table(table).items()}


def _fetch_rows(query: str) -> list[Any]:
    path = files("dnd5e_db") / "_data" / DATABASE_FILENAME
    with closing(sqlite3.connect(str(path))) as connection:
        return connection.execute(query).fetchall()
