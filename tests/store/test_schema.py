import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from rpd.errors import RpdError
from rpd.store import inbox, migrate
from rpd.store.database import Database
from rpd.store.schema import load_all_tables
from rpd.store.tables import metadata
from tests.stored.make import FIXTURES_DIRECTORY as STORED

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{latest}"

def upgrade():
    op.add_column("sessions", sa.Column("mood", sa.Text()))
    {then}
"""


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    def write_migration(then=""):
        directory = shutil.copytree(migrate.MIGRATIONS_DIRECTORY, tmp_path / "100% migrations")
        latest = max(directory.glob("versions/[0-9]*.py")).name[:4]
        (directory / "versions/9000_mood.py").write_text(NEXT_MIGRATION.format(latest=latest, then=then))
        monkeypatch.setattr(migrate, "MIGRATIONS_DIRECTORY", directory)

    return write_migration


def has_mood_column(connection):
    return "mood" in [column["name"] for column in inspect(connection).get_columns("sessions")]


@pytest.mark.parametrize("release", sorted(STORED.glob("[0-9]*")), ids=lambda directory: directory.name)
async def test_migrations_give_a_stored_database_the_schema_that_the_code_uses(release, tmp_path):
    def compare_schema(connection):
        options = {"include_name": lambda name, kind, _: kind != "table" or name in load_all_tables()}
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    shutil.unpack_archive(release / "home.zip", tmp_path)
    database = Database(next(tmp_path.glob("*.sqlite3")))
    assert await database.run_read(compare_schema) == []
    await database.close()


async def test_a_later_version_migrates_a_database_that_this_one_made(database, add_migration):
    add_migration()
    await database.run_write(migrate.migrate_schema)
    await database.run_write(migrate.migrate_schema)
    assert await database.run_read(has_mood_column)


async def test_a_migration_that_fails_changes_nothing(database, add_migration):
    add_migration(then="op.execute('SELECT * FROM nowhere')")
    with pytest.raises(RpdError, match="nowhere"):
        await database.run_write(migrate.migrate_schema)
    assert not await database.run_read(has_mood_column)


async def test_concurrently_starting_nodes_migrate_once(postgres_url):
    for database in await asyncio.gather(*(asyncio.to_thread(Database, postgres_url) for _ in range(4))):
        assert await database.run_read(inbox.list_pending_sessions) == []
        await database.close()


async def test_a_database_from_a_newer_version_is_rejected(tmp_path):
    await Database(path := tmp_path / "rpd.sqlite3").close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(RpdError, match="newer version"):
        Database(path)


def test_a_non_database_file_is_reported_and_not_modified(tmp_path):
    (path := tmp_path / "rpd.sqlite3").write_bytes(invalid_bytes := b"not a database " * 100)
    with pytest.raises(RpdError, match=r"rpd\.sqlite3 failed: file is not a database"):
        Database(path)
    assert path.read_bytes() == invalid_bytes
