"""Create or migrate the database schema.

Importing Alembic costs 0.25 s and 13 MB, so it is imported only for a database at an older revision.
"""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select
lazy from alembic import command
lazy from alembic.config import Config

from rpd.errors import RpdError
from rpd.store.locks import acquire_lock
from rpd.store.schema import create_tables

MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")

version_table = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def migrate_schema(connection: Connection) -> None:
    # Files are named `<revision>_<subject>.py`.
    *older, latest = sorted(path.name.partition("_")[0] for path in MIGRATIONS_DIRECTORY.glob("versions/[0-9]*.py"))
    if _read_revision(connection) == latest:
        return
    if connection.dialect.name == "sqlite":
        # The driver opens no transaction for DDL, and a crash must not leave a partial schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    # If two nodes start concurrently, the second blocks here and then reads the latest revision.
    acquire_lock(connection, "schema")
    current = _read_revision(connection)
    if current is None:
        create_tables(connection)
        version_table.create(connection)
        connection.execute(version_table.insert().values(version_num=latest))
    elif current in older:
        _run_migrations(connection)
    elif current != latest:
        raise RpdError("newer_database", "A newer version of rpd wrote this database. Upgrade rpd to open it.")


def _read_revision(connection: Connection) -> str | None:
    return connection.scalar(select(version_table)) if inspect(connection).has_table(version_table.name) else None


def _run_migrations(connection: Connection) -> None:

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(config, "head")
