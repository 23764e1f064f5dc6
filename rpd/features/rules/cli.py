"""`rpd simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rpd.errors import Invalid
lazy from rpd.client.screen import TerminalWriter
lazy from rpd.features.rules.dnd5e.ruleset import load_ruleset
lazy from rpd.features.rules.simulation import SimulationReport, build_initial_state, simulate_encounter

MAX_RUNS = 100_000

commands = typer.Typer()


@commands.command("simulate")
def run_simulation(
    party: Annotated[
        list[str], typer.Option(help="CLASS[:LEVEL], or a JSON file of create_sheet arguments. Repeatable.")
    ],
    foe: Annotated[list[str], typer.Option(help="MONSTER[:COUNT], or a JSON file of monsters entries. Repeatable.")],
    runs: Annotated[int, typer.Option(min=1, max=MAX_RUNS, help="The number of encounters to play.")] = 1000,
    seed: Annotated[int | None, typer.Option(help="Makes the result reproducible.")] = None,
    zone: Annotated[
        list[str] | None, typer.Option(help="A zone, in order. The party starts in the first, and foes in the last.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Play a 5e encounter many times, with no model and no daemon."""
    characters = [entry for text in party for entry in _parse_entries(text, "class", "level")]
    foes = [entry for text in foe for entry in _parse_entries(text, "name", "count")]
    state = build_initial_state(load_ruleset(), _name_characters(characters), foes, seed)
    report = simulate_encounter(state, runs, zone or ())
    if as_json:
        typer.echo(json.dumps(report.to_json(), ensure_ascii=False, indent=2))
    else:
        _print_report(report)


def _parse_entries(text: str, name_key: str, number_key: str) -> list[dict[str, Any]]:
    if text.lower().endswith(".json"):
        return _read_entries(Path(text), number_key)
    name, separator, number = text.partition(":")
    if separator and not (number.isdecimal() and len(number) < 10):
        raise Invalid("invalid_arguments", f"The {number_key} in {text!r} must be a positive integer.")
    return [{name_key: name.strip(), number_key: int(number or 1)}]


def _read_entries(path: Path, number_key: str) -> list[dict[str, Any]]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Invalid("invalid_arguments", f"Cannot read {path} as JSON: {error}") from error
    entries = document if isinstance(document, list) else [document]
    if not all(isinstance(entry, dict) and isinstance(entry.get(number_key, 1), int) for entry in entries):
        raise Invalid(
            "invalid_arguments", f"{path} must hold an object or a list of objects, with an integer {number_key}."
        )
    return entries


def _name_characters(entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Key `entries` by `character`, which defaults to the class. Duplicate names are numbered."""
    names = [str(entry.pop("character", None) or str(entry.get("class", "fighter")).title()) for entry in entries]
    return {
        f"{name} {names[: index + 1].count(name)}" if names.count(name) > 1 else name: entry
        for index, (name, entry) in enumerate(zip(names, entries, strict=True))
    }


def _print_report(report: SimulationReport) -> None:
    screen = TerminalWriter()
    if difficulty := report.difficulty:
        screen.print_line(f"Difficulty: {difficulty['rating']} ({difficulty['xp']} XP)")
    screen.print_line(f"Runs: {report.runs}")
    screen.print_line(f"Win rate: {report.win_rate:.1%} (losses {report.loss_rate:.1%}, draws {report.draw_rate:.1%})")
    screen.print_line(f"Mean rounds: {report.mean_rounds:.1f}")
    screen.print_line(f"Mean deaths: {report.mean_deaths:.2f}")
    rows = [(name, f"{rate:.1%}", f"{report.down_rates[name]:.1%}") for name, rate in report.death_rates.items()]
    screen.print_table(("Character", "Dead", "Dead or at 0 hit points"), rows)
