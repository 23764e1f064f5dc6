"""Cached results of replaying a branch. A deleted checkpoint is recomputed from the events."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from rpd.store.bulk import insert_rows
from rpd.store.compression import unpack_payload
from rpd.store.events import is_on_path
from rpd.store.tables import checkpoints


class CheckpointRow(NamedTuple):
    seq: int
    line: int
    version: int
    data: bytes
    """The output of `compression.pack_payload`."""


_SELECT_LATEST = (
    select(checkpoints.c.data)
    .where(
        checkpoints.c.tree == bindparam("tree"),
        checkpoints.c.version == bindparam("version"),
        checkpoints.c.seq <= bindparam("head"),
        is_on_path(checkpoints.c.line, checkpoints.c.seq),
    )
    .order_by(checkpoints.c.seq.desc())
    .limit(1)
)


def insert_checkpoints(connection: Connection, tree_id: str, rows: Sequence[CheckpointRow]) -> None:
    insert_rows(connection, checkpoints, tree_id, rows)


def find_latest_checkpoint(connection: Connection, tree_id: str, head: int, version: int) -> bytes | None:
    packed = connection.execute(_SELECT_LATEST, {"tree": tree_id, "head": head, "version": version}).scalar()
    return None if packed is None else unpack_payload(packed)
