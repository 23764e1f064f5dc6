"""Render results as one HTML file, with no external resources and no scripts."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from rpd.playtest.results import RunReport, format_usage
from rpd.playtest.snapshot import iter_request_deltas
from rpd.tools.roll_tools import is_roll
from rpd.tools.rolling import render_rolls


def render_html_report(runs: Sequence[RunReport]) -> bytes:
    environment = Environment(
        loader=PackageLoader("rpd.playtest", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    page = environment.get_template("report.html").render(
        runs=runs,
        failed=sum(bool(run.failures) for run in runs),
        additions=lambda run: list(iter_request_deltas(request for step in run.steps for request in step.requests)),
        is_roll=is_roll,
        render_rolls=render_rolls,
        spent=format_usage,
    )
    return page.encode(errors="replace")
