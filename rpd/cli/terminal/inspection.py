"""Prints one step of a turn. The request comes first, so that the summary does not scroll off the screen."""

import json
from collections.abc import Sequence

from rpd.client.http import Json
from rpd.client.screen import TerminalWriter


def show_inspection(screen: TerminalWriter, step: Json) -> None:
    _show_request(screen, step["request"])
    screen.print_blank_line()
    screen.print_line(f"Turn {step['turn']}, step {step['step']} of {step['steps']}, to {step['model']}", "bold")
    screen.print_line(_format_token_counts(step))
    system_traces = [trace for section in step["sections"] for trace in section["holds"]]
    blocks = [
        f"{block['title']} ({block['channel']}, {block['tokens']:,} tokens): {block['reason']}"
        for block in step["blocks"]
    ]
    _show_list(screen, "In the system text", _format_reasons(system_traces))
    _show_list(screen, "Injected at this step", blocks)
    _show_list(screen, "Still in view, so not sent again", _format_reasons(step["in_view"]))
    _show_list(screen, "Cut", _format_reasons(step["cut"]))
    _show_list(screen, "Hook failures", [error["message"] for error in step["faults"]])
    if catches := [
        "{catch[category]}, {action}: {catch[text]} ({catch[explanation]})".format_map(event)
        for event in step["catches"]
    ]:
        _show_list(screen, "Caught in this turn", catches)


def _show_request(screen: TerminalWriter, request: Json) -> None:
    _show_text(screen, "system", request["system"])
    for tool in request["tools"]:
        schema = json.dumps(tool["parameters"], ensure_ascii=False)
        _show_text(screen, f"tool {tool['name']}", f"{tool['description']}\n{schema}")
    for message in request["messages"]:
        if message["role"] == "assistant":
            _show_text(screen, "assistant", "\n".join(map(_format_part, message["parts"])))
        elif message["role"] == "tool":
            _show_text(screen, f"result of {message['tool']} ({message['call_id']})", message["text"])
        else:
            _show_text(screen, "user", message["text"])


def _format_part(part: Json) -> str:
    if part["kind"] == "call":
        return f"call {part['name']} ({part['id']}) {part['arguments']}"
    return f"(reasoning) {part['text']}" if part["kind"] == "reasoning" else str(part["text"])


def _format_token_counts(step: Json) -> str:
    system_tokens = sum(section["tokens"] for section in step["sections"])
    estimate = (
        f"Estimated tokens: {system_tokens:,} system, {step['tool_tokens']:,} tools, "
        f"{step['history_tokens']:,} messages. Window: {step['window']:,}."
    )
    if not (usage := step["usage"]):
        return f"{estimate}\nThe model gave no reply."
    cost = "" if usage["cost"] is None else f", ${usage['cost']:.4f}"
    return (
        f"{estimate}\nReported: {usage['input_tokens']:,} in ({usage['cached_tokens']:,} cached), "
        f"{usage['output_tokens']:,} out{cost}."
    )


def _format_reasons(traces: Sequence[Json]) -> list[str]:
    return [f"{trace['title']}: {trace['reason']}" for trace in traces]


def _show_text(screen: TerminalWriter, heading: str, text: str) -> None:
    screen.print_blank_line()
    screen.print_line(f"── {heading}", "bold cyan")
    screen.print_unwrapped(text)


def _show_list(screen: TerminalWriter, heading: str, lines: Sequence[str]) -> None:
    screen.print_blank_line()
    screen.print_line(heading, "bold")
    for line in lines or ["(none)"]:
        screen.print_unwrapped(f"  {line}")
