import json
import logging

import pytest
import structlog

from rpd.daemon.logs import capture_library_logs, configure_logs
from rpd.loop.hooks import StepHook
from rpd.sessions.extensions import Always
from tests.support.client import InProcessRpd

STORY_TEXT = "the butler did it"


@pytest.fixture(autouse=True)
def default_logs(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    yield
    logging.captureWarnings(False)
    structlog.reset_defaults()


async def test_a_turn_failure_is_logged_with_its_source_location_and_ids_but_not_its_message(model, capsys):
    async def parse_input(step):
        return int(step.input)

    configure_logs("json")
    async with InProcessRpd(model, plugins=[lambda _: [Always(StepHook("misread", parse_input))]]) as rpd:
        game = await rpd.new_game()
        await game.say(STORY_TEXT)
    log = capsys.readouterr().err
    (failure,) = [line for line in map(json.loads, log.splitlines()) if line["event"] == "hook_failed"]
    assert (failure["session"], failure["turn"]) == (game.id, 1)
    assert "in parse_input" in failure["exception"] and failure["exception"].endswith("ValueError")
    assert STORY_TEXT not in log


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_library_log_record_keeps_only_its_source_location_and_exception_types(log_format, capsys):
    configure_logs(log_format)
    capture_library_logs()
    error = ExceptionGroup(STORY_TEXT, [KeyError(STORY_TEXT)])
    error.__cause__ = ValueError(STORY_TEXT)
    logging.getLogger("somelib").error(STORY_TEXT, exc_info=error)
    log = capsys.readouterr().err
    assert all(part in log for part in ("somelib", "test_logs.py", "KeyError", "ValueError"))
    assert STORY_TEXT not in log
