"""Smoke tests for the benchmarks. They assert no timings."""

import sys

import pytest

from benchmarks import interfaces
from benchmarks.groups import GROUPS
from benchmarks.harness import report
from benchmarks.harness.bench import BenchmarkCase, run_case
from benchmarks.harness.report import Measurement

SMALL_CASE, LARGE_CASE = BenchmarkCase("English", 2, 1, quick=True), BenchmarkCase("English", 20, 1, quick=True)


pytestmark = [
    pytest.mark.sqlite_only,
    pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks read Linux's clocks."),
]


async def run_minimal_case(name, browser=None):
    return await run_case(
        GROUPS[name], BenchmarkCase("Chinese", min(GROUPS[name].BASE_SIZE, 10), 1, quick=True), browser
    )


@pytest.mark.parametrize("name", [name for name in GROUPS if name != "turns"])
async def test_each_group_runs_through_the_interfaces_that_start_quickly(name, monkeypatch):
    monkeypatch.setattr(interfaces, "INTERFACES", (interfaces.Http, interfaces.OpenAi, interfaces.Python))
    measurements = await run_minimal_case(name)
    assert measurements
    assert len(report.build_rows({SMALL_CASE: measurements})) == len(measurements), "two figures share a row"


async def test_a_turn_is_played_through_every_interface(browser):
    interface_names = [
        measurement.through for measurement in await run_minimal_case("turns", browser) if measurement.name == "A turn"
    ]
    assert interface_names == ["HTTP", "OpenAI", "CLI", "browser", "Python"]


def test_a_table_shows_growth_and_checks_the_target_at_every_size():
    measurements = {
        case: [Measurement("A turn", cpu, "ms", 30.0, "HTTP", at_most=20), Measurement("Turns", 60, "", at_least=50)]
        for case, cpu in ((SMALL_CASE, 10.0), (LARGE_CASE, 25.0))
    }
    assert report.to_markdown(measurements, judged=True).splitlines()[2:] == [
        "| A turn, ms | HTTP | 10.0 (30.0) | 25.0 (30.0) | ×2.5 | ≤ 20: **missed** |",
        "| Turns |  | 60 | 60 | ×1.0 | ≥ 50: met |",
    ]
    assert [row["growth"] for row in report.to_json(measurements)] == [None, 2.5, None, 1]
