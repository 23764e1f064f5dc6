"""The pytest plug-in. Every pytest run imports this module, so it imports the rest of rpd lazily."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
lazy import asyncio

import pytest

from rpd.playtest import SUFFIXES
lazy from rpd.playtest.playtest_model import PlaytestModel
lazy from rpd.playtest.runner import RunOptions, run_script
lazy from rpd.playtest.session import PlaytestSession, open_playtest_session


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rpd")
    group.addoption("--update-requests", action="store_true", help="Rewrite the playtests' saved requests.")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_script = file_path.name.lower().endswith(SUFFIXES)
    return ScriptFile.from_parent(parent, path=file_path) if is_script else None


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptItem.from_parent(self, name="playtest")


class ScriptItem(pytest.Item):
    def runtest(self) -> None:

        run = asyncio.run(run_script(self.path, RunOptions(update=self.config.getoption("update_requests"))))
        if run.failures:
            pytest.fail("\n\n".join(map(str, run.failures)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


@pytest.fixture
def scripted_model() -> PlaytestModel:
    """The model of `rpd_session`. `answer(...)` queues replies, and `requests` lists the requests received."""

    return PlaytestModel()


@pytest.fixture
def rpd_setup() -> dict[str, Any]:
    """Override this with a script's `setup`. Paths are relative to the test's file."""
    return {}


@pytest.fixture
def rpd_session(
    scripted_model: PlaytestModel, rpd_setup: dict[str, Any], request: pytest.FixtureRequest
) -> Iterator[PlaytestSession]:
    """A session of the real daemon, for a test that is not async."""

    with open_playtest_session(rpd_setup, request.path.parent, scripted_model) as session:
        yield session
