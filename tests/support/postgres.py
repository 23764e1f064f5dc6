"""PostgreSQL for tests: a temporary server on loopback, and an empty schema on any server."""

import os
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

CONTROL_SCRIPT = Path(__file__).parents[2] / ".ci" / "postgres"


class TemporaryPostgres:
    def __enter__(self):
        if not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
            fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
            fail_or_skip("Debian's PostgreSQL is not installed; .ci/postgres installs it")
        self._directory = tempfile.TemporaryDirectory(prefix="rpd-postgres-")
        self.start()
        return self

    def __exit__(self, *error):
        with self._directory:
            if Path(self._directory.name, "postmaster.pid").exists():
                self.stop()

    def start(self):
        self.url = self._run_script("start")

    def stop(self):
        self._run_script("stop")

    def _run_script(self, command):
        return subprocess.check_output([CONTROL_SCRIPT, command, self._directory.name], text=True).strip()


def run_sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def create_schema(server_url):
    schema = f"test_{secrets.token_hex(6)}"
    run_sql(server_url, f"CREATE SCHEMA {schema}")
    try:
        url = make_url(server_url).update_query_dict({"options": f"-csearch_path={schema}"})
        yield url.render_as_string(hide_password=False)
    finally:
        run_sql(server_url, f"DROP SCHEMA {schema} CASCADE")
