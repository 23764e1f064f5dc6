"""Copy a SQLite database into an empty PostgreSQL database. A new table is included automatically."""

from itertools import groupby, islice

from sqlalchemy import Connection, Table, func, select

from rpd.errors import Conflict, RpdError
from rpd.store import search_postgres, search_sqlite
from rpd.store.schema import load_all_tables
from rpd.store.tables import metadata

ROWS_PER_INSERT = 100


def copy_database(source: Connection, target: Connection) -> dict[str, int]:
    """Return the row count of each table. The caller's transaction on `target` makes the copy atomic."""
    tables = _list_tables_to_copy(source)
    names = ", ".join(target.dialect.identifier_preparer.format_table(table) for table in tables)
    target.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    if any(target.execute(select(table).limit(1)).first() for table in tables):
        raise Conflict("database_not_empty", "That database already holds rpd's data. Use an empty one.")
    row_counts = {table.name: _copy_table(source, target, table) for table in tables}
    for tree_number, rows in groupby(search_sqlite.iter_all_terms(source), key=lambda row: row[0]):
        while terms := {seq: event_terms for _, seq, event_terms in islice(rows, ROWS_PER_INSERT)}:
            search_postgres.add_terms(target, tree_number, terms)
    return row_counts


def _list_tables_to_copy(source: Connection) -> list[Table]:
    source_names = source.dialect.get_table_names(source)
    known_names = {*load_all_tables(), "alembic_version"}
    if unknown_names := [
        name for name in source_names if name not in known_names and not name.startswith("search_terms")
    ]:
        message = f"rpd does not know the table {unknown_names[0]}, and would leave it behind. Nothing was moved."
        raise RpdError("unknown_table", message)
    return metadata.sorted_tables


def _copy_table(source: Connection, target: Connection, table: Table) -> int:
    row_count = 0
    for rows in source.execute(select(table)).mappings().partitions(ROWS_PER_INSERT):
        target.execute(table.insert(), [dict(row) for row in rows])
        row_count += len(rows)
    if row_count and (serial_column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial_column.name)
        target.execute(select(func.setval(sequence, func.max(serial_column))))
    return row_count
