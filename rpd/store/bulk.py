"""Bulk insert through the driver. SQLAlchemy's per-row processing would take longer than the insert."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table


def insert_rows(connection: Connection, table: Table, tree_id: str, rows: Sequence[NamedTuple]) -> None:
    """Insert `rows` under `tree_id`. Their field names must match the columns of `table`."""
    if rows:
        columns = ("tree", *rows[0]._fields)
        placeholders = ["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(columns)
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({', '.join(placeholders)})"
        connection.exec_driver_sql(statement, [(tree_id, *row) for row in rows])
