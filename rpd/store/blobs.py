"""Content-addressed blobs, scoped to an event tree so that one campaign cannot read another's by digest."""

import hashlib
from collections.abc import Mapping

from sqlalchemy import Connection, select

from rpd.errors import NotFound
from rpd.store.compression import pack_payload, unpack_payload
from rpd.store.locks import acquire_lock
from rpd.store.tables import blobs


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def put_blobs(connection: Connection, tree_id: str, contents: Mapping[str, bytes]) -> None:
    put_packed_blobs(connection, tree_id, {digest: pack_payload(data) for digest, data in contents.items()})


def put_packed_blobs(connection: Connection, tree_id: str, contents: Mapping[str, bytes]) -> None:
    if contents:
        acquire_lock(connection, tree_id)
    for digest, data in contents.items():
        query = select(blobs.c.digest).where(blobs.c.tree == tree_id, blobs.c.digest == digest)
        if connection.execute(query).first() is None:
            connection.execute(blobs.insert(), {"tree": tree_id, "digest": digest, "data": data})


def read_blob(connection: Connection, tree_id: str, digest: str) -> bytes:
    query = select(blobs.c.data).where(blobs.c.tree == tree_id, blobs.c.digest == digest)
    packed = connection.execute(query).scalar()
    if packed is None:
        raise NotFound("blob_not_found", "That content is not stored in this session.")
    return unpack_payload(packed)
