"""The schema. A change here needs a migration in `migrations/versions`.

A session and its forks share one tree of events and its blobs, so forking copies nothing.
"""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tree", Text, nullable=False),
    Column("head", Integer, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("preset", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("caption", Text, nullable=False),
    Column("cover", Text),
    Column("created_at", Float, nullable=False),
    Column("played_at", Float, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("deleted_at", Float),
)

events = Table(
    "events",
    metadata,
    Column("tree", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("parent", Integer, nullable=False),
    # The segment id: the first seq of this unbranched run of events. A path consists of a few segments.
    Column("line", Integer, nullable=False),
    Column("session", Text, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", Float, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("events_by_kind", "tree", "kind", "seq"),
    Index("events_by_turn", "tree", "turn", "seq"),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("tree", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("line", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("tree", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

inbox = Table(
    "inbox",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("session", Text, nullable=False),
    Column("client_id", Text, nullable=False),
    Column("message", Text, nullable=False),
    # The event that started the turn which claimed this message.
    Column("claimed_by", Integer),
    UniqueConstraint("session", "client_id"),
    Index("inbox_by_claim", "claimed_by", "session"),
)

spending = Table(
    "spending",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("session", Text, nullable=False, index=True),
    Column("turn", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("cached_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Float),
)

dice_secrets = Table(
    "dice_secrets",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("session", Text, nullable=False, index=True),
    Column("secret", LargeBinary, nullable=False),
    # The session's head when the secret was closed. NULL for the active secret.
    Column("closed_after", Integer),
)

save_points = Table(
    "save_points",
    metadata,
    Column("session", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("seq", Integer, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("at", Float, nullable=False),
)
