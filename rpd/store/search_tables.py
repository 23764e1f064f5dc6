"""The tables of the search index. All of their data is derived from the events."""

from sqlalchemy import Column, Integer, LargeBinary, Table, Text

from rpd.store.tables import metadata

trees = Table(
    "search_trees",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("tree", Text, nullable=False, unique=True),
)

texts = Table(
    "search_texts",
    metadata,
    Column("tree", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("line", Integer, nullable=False),
    Column("speaker", Text, nullable=False),
    # The event whose text this one replaces, or 0 for a message.
    Column("corrects", Integer, nullable=False),
    sqlite_with_rowid=False,
)

vectors = Table(
    "search_vectors",
    metadata,
    Column("tree", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("signs", LargeBinary, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)
