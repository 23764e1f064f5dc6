"""Helpers that write and run a playtest script."""

from textwrap import dedent

from rpd.playtest.runner import RunOptions, run_script


def write_script(directory, text, name="game.playtest.yaml"):
    path = directory / name
    path.write_text(dedent(text).lstrip("\n"), "utf-8")
    return path


async def run_playtest(directory, text, **options):
    return await run_script(write_script(directory, text), RunOptions(**options))


def list_failures(run):
    """Return the line number and message of each failure in `run`."""
    return [(int(failure.location.rpartition(":")[2]), failure.message) for failure in run.failures]
