"""Check a step's result against its expectations, and against the default expectation of no errors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import Any

from rpd.playtest.expectations import LoreExpectation, RequestExpectation, StepExpectation, ToolExpectation
from rpd.playtest.matching import EMPTY_PLACEHOLDER, Mismatch, check_bounds, check_text, check_value, format_value
from rpd.playtest.step_result import StepResult
from rpd.sessions.updates import Message, ToolResult
from rpd.text import fold_text

NO_REQUEST_MESSAGE = "This step sent the model no request. Expect this of a step that plays a turn."


def check_expectations(expect: StepExpectation, result: StepResult) -> Iterator[Mismatch]:
    """Yield a mismatch for each failed expectation. Key paths are relative to `expect`."""
    if not result.requests:
        request_fields = [name for name in ("request", "lore", "prompt_tokens", "cache_reuse") if getattr(expect, name)]
        request_fields += ["tools"] if expect.tools.offered or expect.tools.not_offered else []
        yield from (Mismatch((name,), NO_REQUEST_MESSAGE) for name in request_fields)
    else:
        yield from _check_requests(expect, result)
    yield from _check_tool_calls(expect.tools, result)
    if expect.rolls is not None:
        yield from _check_rolls(expect.rolls, result.rolls)
    if expect.catches is not None and expect.catches != [catch.category for catch in result.catches]:
        actual = "\n".join(f"{catch.category}: {catch.text}" for catch in result.catches) or EMPTY_PLACEHOLDER
        yield Mismatch(("catches",), "The narration check's catches differ.", _format_names(expect.catches), actual)
    if expect.state:
        yield from check_value(("state",), expect.state.model_dump(exclude_unset=True), result.state)
    if expect.assets is not None:
        yield from _check_assets(expect.assets, result.assets)
    if expect.players_read:
        yield from check_text(("players_read",), expect.players_read, result.players_read)
    for name, expectation in expect.read_by.items():
        if name in result.seats:
            yield from check_text(("read_by", name), expectation, result.read_by(name))
        else:
            yield Mismatch(("read_by", name), "No player of this name has a seat.", name, _format_names(result.seats))


def check_outcome(expect: StepExpectation, result: StepResult, *, allow_failure: bool) -> Iterator[Mismatch]:
    error = result.error
    actual = f"{error.code}: {error.message}" if error else EMPTY_PLACEHOLDER
    if expect.error and (error and error.code) != expect.error:
        yield Mismatch(("error",), "The error differs.", expect.error, actual)
    if expect.status and expect.status != result.status:
        status = (result.status or "no turn") + (f" ({actual})" if error else "")
        yield Mismatch(("status",), "The turn's status differs.", expect.status, status)
    elif error and not expect.error and (result.refusal or not (expect.status or allow_failure)):
        yield Mismatch((), "The step failed.", "no error", actual)


def check_nonfatal_errors(expect: StepExpectation, result: StepResult) -> Iterator[Mismatch]:
    """Yield a mismatch for unexpected tool failures and warnings, which do not end the turn."""
    failed_calls = [call for call in result.calls if call.fault]
    if [call.tool for call in failed_calls] != expect.tools.failed:
        actual = "\n".join(f"{call.tool}: {call.text}" for call in failed_calls) or EMPTY_PLACEHOLDER
        yield Mismatch(("tools", "failed"), "The calls that failed differ.", _format_names(expect.tools.failed), actual)
    for warning in result.warnings:
        yield Mismatch((), "rpd gave a warning.", "no warning", f"{warning.code}: {warning.message}")


def _check_requests(expect: StepExpectation, result: StepResult) -> Iterator[Mismatch]:
    if expect.request:
        yield from _check_channels(expect.request, result)
    if expect.lore:
        yield from _check_lore(expect.lore, result)
    enabled_tools, tools = result.requests[-1].tool_names, expect.tools
    for index, name in enumerate(tools.offered):
        if name not in enabled_tools:
            yield Mismatch(
                ("tools", "offered", index), "This tool was not offered.", name, _format_names(enabled_tools)
            )
    for index, name in enumerate(tools.not_offered):
        if name in enabled_tools:
            yield Mismatch(
                ("tools", "not_offered", index), "This tool was offered.", f"no {name}", _format_names(enabled_tools)
            )
    if expect.prompt_tokens:
        yield from check_bounds(
            ("prompt_tokens",), expect.prompt_tokens, max(request.tokens for request in result.requests)
        )
    if expect.cache_reuse:
        yield from check_bounds(("cache_reuse",), expect.cache_reuse, round(result.requests[0].reused, 3))


def _check_channels(channels: RequestExpectation, result: StepResult) -> Iterator[Mismatch]:
    last_request = result.requests[-1]
    text_getters: dict[str, Callable[[], str]] = {
        "system": lambda: last_request.system,
        "standing": lambda: result.standing.text,
        "turn": lambda: result.turn_text,
        "history": lambda: "\n\n".join(last_request.messages),
        "results": lambda: "\n".join(call.text for call in result.calls),
    }
    if channels.has or channels.lacks:
        yield from check_text(("request",), channels, "\n\n".join(last_request.parts))
    for name, get_text in text_getters.items():
        if expectation := getattr(channels, name):
            yield from check_text(("request", name), expectation, get_text())


def _check_lore(lore: LoreExpectation, result: StepResult) -> Iterator[Mismatch]:
    def normalize_title(title: str) -> str:
        return fold_text(result.expand_macros(title))

    fired, omitted = ({normalize_title(title) for title in titles} for titles in (result.lore_fired, result.lore_cut))
    titles = {normalize_title(item.entry.title): item.entry.title for item in result.book.sections.values()}
    actual = (
        "\n".join([*_format_reasons("fired", result.lore_fired), *_format_reasons("cut", result.lore_cut)])
        or "nothing fired"
    )
    assertions = (
        ("fired", lore.fired, "This entry did not fire.", fired.__contains__),
        ("silent", lore.silent, "This entry fired.", lambda title: title not in fired),
        ("cut", lore.cut, "This entry was not cut.", omitted.__contains__),
    )
    for field, expected_titles, message, predicate in assertions:
        for index, title in enumerate(expected_titles):
            address = ("lore", field, index)
            if normalize_title(title) not in titles and normalize_title(title) not in fired:
                close_matches = [titles[item] for item in get_close_matches(normalize_title(title), titles)]
                yield Mismatch(
                    address, "No entry has this title.", title, f"close to it: {_format_names(close_matches)}"
                )
            elif not predicate(normalize_title(title)):
                yield Mismatch(address, message, f"{field}: {title}", actual)


def _check_tool_calls(tools: ToolExpectation, result: StepResult) -> Iterator[Mismatch]:
    called = [call.tool for call in result.calls]
    remaining = iter(called)
    if not all(name in remaining for name in tools.called):
        yield Mismatch(
            ("tools", "called"), "These calls were not made.", _format_names(tools.called), _format_names(called)
        )
    for index, name in enumerate(tools.not_called):
        if name in called:
            yield Mismatch(("tools", "not_called", index), "This tool was called.", f"no {name}", _format_names(called))
    items_before_narration = takewhile(
        lambda item: not (isinstance(item, Message) and item.role == "dm" and item.text), result.items
    )
    called_before_narration = [
        item.tool
        for item in items_before_narration
        if isinstance(item, ToolResult) and item.by == "dm" and not item.error
    ]
    for index, name in enumerate(tools.before_narration):
        if name not in called_before_narration:
            yield Mismatch(
                ("tools", "before_narration", index),
                "Narration came first.",
                name,
                _format_names(called_before_narration),
            )


def _check_rolls(expected: list[dict[str, Any]], rolls: list[dict[str, Any]]) -> Iterator[Mismatch]:
    if len(expected) != len(rolls):
        actual = "\n".join(roll["text"] for roll in rolls) or EMPTY_PLACEHOLDER
        yield Mismatch(
            ("rolls",), f"There were {len(rolls)} rolls, not {len(expected)}.", format_value(expected), actual
        )
        return
    for index, (expected_roll, roll) in enumerate(zip(expected, rolls, strict=True)):
        yield from check_value(("rolls", index), expected_roll, roll)


def _check_assets(expected: list[dict[str, Any]], assets: Sequence[dict[str, Any]]) -> Iterator[Mismatch]:
    actual = "\n".join(map(format_value, assets)) or EMPTY_PLACEHOLDER
    if len(expected) != len(assets):
        yield Mismatch(
            ("assets",), f"There are {len(assets)} pictures, not {len(expected)}.", format_value(expected), actual
        )
    for index, expected_asset in enumerate(expected):
        if assets and all(any(check_value((), expected_asset, asset)) for asset in assets):
            yield Mismatch(("assets", index), "No picture is like this.", format_value(expected_asset), actual)


def _format_reasons(verb: str, reasons: Mapping[str, str]) -> list[str]:
    return [f"{verb}: {title} ({reason})" for title, reason in reasons.items()]


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(names) or EMPTY_PLACEHOLDER
