"""`rpd benchmark-model`."""

import asyncio
from typing import Annotated
lazy import json
lazy from dataclasses import asdict

import typer

lazy from rpd.cli.terminal.benchmark import print_estimate, print_report, show_progress
lazy from rpd.daemon.logs import configure_logs
lazy from rpd.errors import RpdError
lazy from rpd.features.model_benchmark.plan import build_plan, estimate_cost
lazy from rpd.playtest.benchmark.runner import run_benchmark
lazy from rpd.playtest.live import load_config

commands = typer.Typer()


@commands.command("benchmark-model")
def benchmark_model(
    scene_count: Annotated[int | None, typer.Option("--scenes", min=1, help="Play only the first scenes.")] = None,
    model: Annotated[str | None, typer.Option(help="The model, in place of RPD_MODEL.")] = None,
    is_confirmed: Annotated[bool, typer.Option("--yes", help="Accept the estimated cost.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Play short scenes against your model, and score it. States the expected cost first."""
    configure_logs("text", "error")
    plan = build_plan(load_config(model), scene_count)
    print_estimate(asyncio.run(estimate_cost(plan)))
    if not is_confirmed:
        typer.confirm("Start the benchmark?", abort=True, err=True)
    with show_progress(len(plan.scene_paths)) as on_progress:
        report = asyncio.run(run_benchmark(plan, on_progress))
    if as_json:
        print(json.dumps(asdict(report), indent=2))
    else:
        print_report(report)
    if report.error:
        raise RpdError(report.error.code, report.error.message)
