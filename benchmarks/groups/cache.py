"""Prompt cache misses, by the number of lore entries.

Play continues until player messages, narration and referenced lore total 187 KB, with a context window of 32,768
tokens. The DM either only narrates, as the target assumes, or uses its tools for half as long.
"""

import json
import re
import sys
from functools import partial
from itertools import pairwise

from benchmarks.harness.model import BYTES_PER_TOKEN
from tests.support.client import InProcessRpd, get_prompt_text, has_request_prefix
from tests.support.model_server import ModelServer, build_tool_call

BASE_SIZE = 200
CONTEXT_WINDOW, NEW_BYTES = 32_768, 187_000


class MeteredModel(ModelServer):
    """Records token usage in `billed`, and returns summaries of about the requested length."""

    def __init__(self, prose, **options):
        super().__init__(**options)
        self.prose, self.billed = prose, []

    async def _get_next_reply(self, body):
        if words := parse_summary_length(body):
            units = re.findall(r"[!-~]+\s*|\S", self.prose)
            return "".join(units[:words])
        return await super()._get_next_reply(body)

    def build_usage(self, tokens):
        self.billed.append(tokens)
        return super().build_usage(tokens)


def parse_summary_length(body):
    """Return the word limit in the summary request `body`, or 0 for any other request."""
    match = re.search(r"at most (\d+) words\. Reply with the summary alone", body["messages"][-1]["content"])
    return int(match[1]) if match else 0


def count_prefix_breaks(requests):
    """Count the `requests` that neither extend the previous request nor follow a summary request."""
    return sum(
        not (is_continuation(later, earlier) or parse_summary_length(earlier)) for earlier, later in pairwise(requests)
    )


def is_continuation(later, earlier):
    """Return whether `later` extends `earlier`. A summary request drops the last turn and appends a prompt."""
    without_prompt = {**later, "messages": later["messages"][:-1]}
    return has_request_prefix(later, earlier) or (
        parse_summary_length(later) > 0 and has_request_prefix(earlier, without_prompt)
    )


def generate_turns_until(workload, new_bytes):
    referenced_places = {""}
    for turn in workload.generate_turns(sys.maxsize):
        yield turn
        lore = "" if turn.place in referenced_places else workload.lore[turn.place]
        referenced_places.add(turn.place)
        new_bytes -= len(f"{turn.player_text}{turn.narration}{lore}".encode())
        if new_bytes <= 0:
            return


async def play_campaign(game, model, workload, new_bytes, with_tools):
    """Play the campaign and return the number of turns whose request lacked the referenced lore."""
    await game.call_tool("rp_session", action="set", world=workload.world)
    await game.post("/import", workload.world_book.encode(), name="world.md")
    missing_lore_count = 0
    for turn in generate_turns_until(workload, new_bytes):
        model.script = [*(build_tool_call(*step) for step in turn.calls if with_tools), turn.narration]
        first_index = len(model.requests)
        reply = await game.say(turn.player_text)
        assert reply["status"] == "completed", reply
        await game.wait_until_idle()
        first_request = next(body for body in model.requests[first_index:] if not parse_summary_length(body))
        missing_lore_count += workload.lore.get(turn.place, "") not in get_prompt_text(first_request)
    assert not [item for item in await game.get_story() if item.get("error")], "every call must succeed"
    return missing_lore_count


async def measure_mode(bench, mode, with_tools):
    workload, new_bytes = (
        bench.create_workload(entries=bench.size),
        NEW_BYTES // (20 if bench.quick else 2 if with_tools else 1),
    )
    async with (
        MeteredModel(" ".join(list(workload.lore.values())[:BASE_SIZE]), context_limit=CONTEXT_WINDOW) as model,
        InProcessRpd(model, home=bench.directory / mode, context_tokens=CONTEXT_WINDOW) as rpd,
    ):
        missing_lore_count = await play_campaign(await rpd.new_game(), model, workload, new_bytes, with_tools)
    record = partial(bench.record_value, through=mode)
    uncached = sum(tokens.prompt - tokens.cached for tokens in model.billed) * BYTES_PER_TOKEN
    tools = json.dumps(model.requests[-1]["tools"], ensure_ascii=False, separators=(",", ":")).encode()
    record("Uncached", uncached / 1000, "KB", at_most=None if with_tools else 410)
    record("Tool definitions", len(tools) / 1000, "KB", at_most=7)
    record("Fullest request", max(usage.prompt for usage in model.billed) / CONTEXT_WINDOW * 100, "%", at_least=65)
    record("Requests", len(model.requests), "")
    record("Requests refused", len(model.rejected), "", at_most=0)
    record("Summaries", sum(bool(parse_summary_length(body)) for body in model.requests), "")
    record("Other breaks in the cached prefix", count_prefix_breaks(model.requests), "", at_most=0)
    record("Turns without the lore that they named", missing_lore_count, "", at_most=0)


async def run_benchmark(bench):
    await measure_mode(bench, "narration", with_tools=False)
    await measure_mode(bench, "tools", with_tools=True)
