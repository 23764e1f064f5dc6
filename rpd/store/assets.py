"""A session's image library. A rewind does not remove assets, because generating them may have cost money."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import JSON, Boolean, Column, Connection, Float, Integer, Table, Text, func, select

from rpd.errors import NotFound, TooMany
from rpd.store import blobs, session_data, sessions, tables
from rpd.store.compression import unpack_payload
from rpd.store.locks import acquire_lock

MAX_ASSETS = 20_000
IMAGE_MODEL_PREFIX = "image:"
"""Prefix of `spending.model` in the row that each generated image has."""

AssetKind = Literal["portrait", "scene", "item", "map", "other"]
AssetSource = Literal["uploaded", "generated", "card"]

assets = Table(
    "assets",
    tables.metadata,
    *(Column(name, Text, primary_key=True) for name in ("session", "id")),
    *(Column(name, Text, nullable=False) for name in ("blob", "format", "source", "kind", "label", "prompt")),
    *(Column(name, Integer, nullable=False) for name in ("width", "height")),
    *(Column(name, JSON, nullable=False) for name in ("characters", "tags")),
    Column("at", Float, nullable=False),
    Column("listed", Boolean, nullable=False),
)
_SELECT_ASSETS = select(*(column for column in assets.c if column.name != "session"))


@dataclass(frozen=True)
class Asset:
    id: str
    blob: str
    format: Literal["png", "jpeg", "webp", "gif"]
    source: AssetSource
    kind: AssetKind
    label: str
    prompt: str
    width: int
    height: int
    characters: Mapping[str, str]
    """Maps each character id to the character's name when the asset was stored."""
    tags: Sequence[str]
    at: float
    listed: bool = True
    """False if the owner deleted the asset while the event log still references it."""


def list_assets(connection: Connection, session_id: str) -> list[Asset]:
    """Return the listed assets, newest first."""
    query = _SELECT_ASSETS.where(assets.c.session == session_id, assets.c.listed).order_by(assets.c.at.desc())
    return [Asset(*row) for row in connection.execute(query).all()]


def list_portrait_assets(connection: Connection, session_id: str, pinned_ids: Collection[str]) -> list[Asset]:
    """Return the listed assets that have the kind `portrait` or are in `pinned_ids`."""
    is_candidate = (assets.c.kind == "portrait") | assets.c.id.in_(pinned_ids)
    query = _SELECT_ASSETS.where(assets.c.session == session_id, assets.c.listed, is_candidate)
    return [Asset(*row) for row in connection.execute(query).all()]


def find_asset(connection: Connection, session_id: str, asset_id: str) -> Asset | None:
    row = connection.execute(_SELECT_ASSETS.where(assets.c.session == session_id, assets.c.id == asset_id)).first()
    return Asset(*row) if row else None


def get_asset(connection: Connection, session_id: str, asset_id: str) -> Asset:
    asset = find_asset(connection, session_id, asset_id)
    if asset is None or not asset.listed:
        raise NotFound("asset_not_found", f"The library has no picture {asset_id[:40]!r}. List it for the ids.")
    return asset


def get_listed_flags(connection: Connection, session_id: str, asset_ids: Collection[str]) -> dict[str, bool]:
    """Map each of `asset_ids` to its `listed` flag. Ids without a row are omitted."""
    query = select(assets.c.id, assets.c.listed).where(assets.c.session == session_id, assets.c.id.in_(asset_ids))
    return {row.id: row.listed for row in connection.execute(query)}


def add_asset(connection: Connection, session_id: str, tree_id: str, asset: Asset, data: bytes) -> Asset:
    """Store `asset`. If the session already has the same blob or id, merge the metadata into that asset."""
    acquire_lock(connection, tree_id)
    in_session = assets.c.session == session_id
    is_duplicate = (assets.c.blob == asset.blob) | (assets.c.id == asset.id)
    if row := connection.execute(_SELECT_ASSETS.where(in_session, is_duplicate)).first():
        return update_asset(connection, session_id, _merge_metadata(Asset(*row), asset))
    if connection.execute(select(func.count()).where(in_session, assets.c.listed)).scalar_one() >= MAX_ASSETS:
        raise TooMany("too_many_assets", f"The library holds {MAX_ASSETS:,} pictures. Delete some.")
    blobs.put_blobs(connection, tree_id, {asset.blob: data})
    connection.execute(assets.insert(), {"session": session_id, **asdict(asset)})
    return asset


def update_asset(connection: Connection, session_id: str, asset: Asset) -> Asset:
    connection.execute(assets.update().where(assets.c.session == session_id, assets.c.id == asset.id), asdict(asset))
    return asset


def is_blob_referenced(connection: Connection, tree_id: str, blob: str) -> bool:
    """Return whether any event in the tree, on any branch of any session, references `blob`."""
    events, digest_bytes = tables.events, blob.encode()
    with connection.execute(select(events.c.data).where(events.c.tree == tree_id)) as result:
        return any(digest_bytes in unpack_payload(data) for data in result.scalars())


def remove_asset(connection: Connection, session_id: str, tree_id: str, asset: Asset) -> None:
    """Delete an asset that the event log does not reference, and its blob unless a fork also uses it."""
    acquire_lock(connection, tree_id)
    connection.execute(assets.delete().where(assets.c.session == session_id, assets.c.id == asset.id))
    tree_sessions = select(tables.sessions.c.id).where(tables.sessions.c.tree == tree_id)
    remaining_references = select(assets.c.id).where(assets.c.session.in_(tree_sessions), assets.c.blob == asset.blob)
    if connection.execute(remaining_references).first() is None:
        blob_table = tables.blobs
        connection.execute(blob_table.delete().where(blob_table.c.tree == tree_id, blob_table.c.digest == asset.blob))


def copy_assets(connection: Connection, session_id: str, fork_id: str) -> None:
    acquire_lock(connection, sessions.get_session_row(connection, fork_id).tree)
    session_data.insert_session_rows(
        connection, assets.name, fork_id, session_data.read_session_rows(connection, assets.name, session_id)
    )


def count_generated_images(connection: Connection, session_id: str) -> int:
    spending = tables.spending
    query = select(func.count()).where(
        spending.c.session == session_id, spending.c.model.startswith(IMAGE_MODEL_PREFIX)
    )
    return connection.execute(query).scalar_one()


def _merge_metadata(old: Asset, new: Asset) -> Asset:
    return replace(
        old,
        source="uploaded" if new.source == "uploaded" and new.kind == "portrait" else old.source,
        kind=new.kind if old.kind == "other" else old.kind,
        label=old.label or new.label,
        prompt=old.prompt or new.prompt,
        characters={**old.characters, **new.characters},
        tags=list(dict.fromkeys([*old.tags, *new.tags])),
        listed=True,
    )
