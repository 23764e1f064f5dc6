"""`rpd move-to-postgres`."""

import asyncio

import typer

lazy from rpd.cluster import postgres_migration
lazy from rpd.config.home import MOVED_FILE
lazy from rpd.config.settings import load_settings

commands = typer.Typer()


@commands.command()
def move_to_postgres() -> None:
    """Move this home's sessions to the empty PostgreSQL database at RPD_DATABASE_URL. Stop rpd first."""

    settings = load_settings()
    session_count = asyncio.run(postgres_migration.move_to_postgres(settings))
    print(f"Sessions moved: {session_count:,}. Keep RPD_DATABASE_URL set from now on.")
    print(f"The old database is now {settings.home / MOVED_FILE}. Delete it when all is well.")
