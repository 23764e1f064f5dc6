import asyncio
import re

import pytest
from typer.testing import CliRunner

from rpd.admin.report.dashboard import MAX_BARS, Dashboard
from rpd.admin.report.usage_statistics import TurnStatistics, UsageStatistics, collect_statistics
from rpd.cli import app
from rpd.loop.hooks import ALLOW, Guard, Verdict
from rpd.sessions.extensions import Always
from tests.support.client import TOKEN
from tests.support.model_server import ReasoningPart, build_tool_call


async def check_tool_use(use):
    return {"d4": Verdict("deny", "MARKER"), "d8": Verdict("ask", "MARKER")}.get(use.arguments.get("dice"), ALLOW)


@pytest.fixture
def rpd_settings():
    return {"plugins": [lambda services: [Always(Guard("picky", check_tool_use))]]}


@pytest.fixture
def render_report(tmp_path, monkeypatch):
    monkeypatch.setenv("RPD_TOKEN", TOKEN)

    async def invoke_report(*session):
        path = tmp_path / f"report{len(session)}.html"
        arguments = ["report", *session, "-o", str(path)]
        result = await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return path.read_text("utf-8")

    return invoke_report


def load_statistics(rpd):
    return collect_statistics(rpd.daemon.services)


async def test_an_empty_log_gives_a_page(rpd, render_report):
    assert "No campaign yet" in await render_report()
    await rpd.new_game()
    assert "No die has been thrown." in await render_report("last")


async def test_the_page_is_self_contained_and_contains_no_story_text(game, model, render_report):
    await game.rpd.request_json("PATCH", game.path, {"title": "MARKER"})
    await game.call_tool("rp_lore", action="set", title="MARKER", content="MARKER", keys=["MARKER"])
    await game.call_tool("rp_character", action="set", name="MARKER", speech="MARKER")
    await game.call_tool("rp_table", action="set", name="MARKER", entries=["MARKER", "MARKER too"])
    calls = [
        build_tool_call("MARKER", {"MARKER": 1}),
        build_tool_call("rp_random", {"dice": "d6[MARKER]", "reason": "MARKER"}),
        build_tool_call("rp_random", {"dice": "d4"}),
        build_tool_call("rp_table", {"action": "roll", "name": "MARKER"}),
    ]
    model.script = [[ReasoningPart("MARKER"), *calls], "MARKER"]
    await game.say("MARKER")
    for page in (await render_report(), await render_report("last")):
        assert "marker" not in page.lower()
        assert not re.search(r"<script|<link|<img|//|url\(|@import|\bsrc=|\bhref=", page)
        for part in ("Lore: ", "Characters: ", "New input: ", "(no such tool)", "on the d6"):
            assert part in page


async def test_guard_decisions_and_calls_are_counted(game, model, rpd):
    model.script = [[build_tool_call("rp_random", {"dice": dice}) for dice in ("d4", "d6", "d8")], "So."]
    await game.say("Nobody watches.")
    async with game.open_event_stream() as stream:
        for allow in (True, False):
            model.script = [build_tool_call("rp_random", {"dice": "d8"}), "So."]
            turn = asyncio.create_task(game.say("Ask me."))
            (approval,) = (await stream.wait_for_event("waiting", lambda update: update["approvals"]))["approvals"]
            await (await rpd.daemon.get_session(game.id)).approvals.resolve_approval(approval["id"], allow)
            await turn
    statistics = await load_statistics(rpd)
    assert [tools["rp_random"] for _, tools in Dashboard(statistics).list_decisions()] == [1, 1, 1, 1, 1]
    assert (statistics.calls["rp_random"], statistics.failed_calls["rp_random"]) == (5, 3)


async def test_usage_counts_every_version_of_a_turn_but_its_dice_count_once(game, model, rpd, monkeypatch):
    monkeypatch.setattr("rpd.admin.report.usage_statistics.EVENTS_PER_READ", 3)
    model.script = [build_tool_call("rp_random", {"dice": "3d6", "count": 2}), "So."] * 2
    await game.say("I roll.")
    user_roll = await game.call_tool("rp_random", dice="d20")
    await game.call_tool("rp_random", dice="d20", seed="lucky")
    await game.call_tool("rp_random", dice="d20", secret=True)
    await game.regenerate()
    await game.fork(1)
    statistics = await load_statistics(rpd)
    assert (statistics.faces[6].total(), statistics.faces[20]) == (6, {user_roll["total"]: 1})
    assert (statistics.requests, statistics.endings["completed"]) == (len(model.requests), 2)
    assert [turn.tokens["output"] for turn in statistics.turns] == [20 * len(model.requests)]


def test_a_long_campaign_is_drawn_as_means_within_the_plot():
    turns = [TurnStatistics(number) for number in range(1, 1001)]
    for turn in turns:
        turn.tokens.update(input=1000, cached=750, output=50)
    dashboard = Dashboard(UsageStatistics(sessions=1, turns=turns))
    bars = dashboard.build_token_plot().bars
    assert len(bars) <= 3 * MAX_BARS
    assert [bar.tip for bar in bars[:2]] == ["1 to 21 · Cached input: 750", "1 to 21 · New input: 250"]
    assert all(0 <= bar.y < bar.y + bar.height <= 100.001 for bar in bars)
    assert {bar.height for bar in dashboard.build_cache_plot().bars} == {75}
