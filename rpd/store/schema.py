"""Discover and create all tables. A new table is included automatically."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from sqlalchemy import Connection, Table

import rpd.store
from rpd.store.tables import metadata

# Tables and indexes that exist in one dialect only, or differ between dialects.
DDL_BY_DIALECT = {
    "sqlite": [
        # rpd does its own tokenizing, stemming and ranking, so the table stores no positions or sizes.
        "CREATE VIRTUAL TABLE search_terms USING fts5(terms, tokenize=ascii, detail=none, columnsize=0)"
    ],
    "postgresql": [
        'CREATE TABLE search_terms (tree int, seq int, terms text[] COLLATE "C", PRIMARY KEY (tree, seq))',
        "CREATE INDEX search_terms_by_term ON search_terms USING gin (terms)",
        """CREATE TABLE leases (
            epoch bigserial PRIMARY KEY, session text NOT NULL, purpose text NOT NULL,
            expires_at timestamptz NOT NULL, UNIQUE (session, purpose)
        )""",
    ],
}


@cache
def load_all_tables() -> Mapping[str, Table]:
    """Import every store module, which registers its tables in `metadata`, and return the tables by name."""
    for module in pkgutil.iter_modules(rpd.store.__path__):
        if module.name != "postgres":  # It has no table, and needs a driver that may not be installed.
            import_module(f"rpd.store.{module.name}")
    return metadata.tables


def create_tables(connection: Connection) -> None:
    metadata.create_all(connection, list(load_all_tables().values()), checkfirst=False)
    for statement in DDL_BY_DIALECT[connection.dialect.name]:
        connection.exec_driver_sql(statement)
