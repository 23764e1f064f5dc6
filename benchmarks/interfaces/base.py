"""Base classes that declare the features of an interface and time them."""

from contextlib import AsyncExitStack
from itertools import pairwise

from benchmarks.harness import clocks


class Interface:
    """Accesses one game through one interface, as an async context manager. Unsupported features are None.

    Each feature waits until its result is visible to a user, and fails if there is none.
    """

    name = ""
    has_targets = False

    say = roll = recall = rewind = fork = None
    import_file = export_bundle = export_story = restore = None
    list_cards = list_pictures = show_map = check_vault = search_files = playtest = None

    def __init__(self, bench, game):
        self.bench, self.game = bench, game

    async def __aenter__(self):
        async with AsyncExitStack() as self.stack:
            await self.connect()
            self.stack = self.stack.pop_all()
        return self

    async def __aexit__(self, *error):
        await self.stack.aclose()

    async def connect(self):
        await self.bench.ensure_daemon()

    async def open(self):
        """Open the game as a returning player would. Call it before any gameplay feature."""

    async def import_chat(self, chat):
        await self.import_file(chat.file)

    def get_engine_cpu_ms(self):
        return self.bench.get_daemon_cpu_ms()

    async def get_client_cpu_ms(self):
        return 0

    async def measure_feature(self, name, feature, inputs=None, *, once=False, at_most=None):
        """Time `feature` on each of `inputs`. Without `inputs`, run it `bench.repeats` times, or `once`."""
        if feature:
            calls = [(argument,) for argument in inputs] if inputs else [()] * (1 if once else self.bench.repeats)
            self._record_spans(name, [await self._measure_call(feature, *arguments) for arguments in calls], at_most)

    async def measure_turns(self, turns, *, at_most=None):
        """Time `turns` with narration only and no tool calls."""
        turn_spans, request_spans = [], []
        for turn in turns:
            span, stages = await self._play_turn(turn.player_text, turn.narration)
            turn_spans.append(span)
            request_spans.append(stages[0])
        self._record_spans("Message to request", request_spans, at_most=10)
        self._record_spans("A turn", turn_spans, at_most)

    async def measure_steps(self, turn, calls):
        span, stages = await self._play_turn(turn.player_text, *calls, turn.narration)
        self._record_spans("A tool step", stages[1:], at_most=9)
        self._record_spans(f"A turn of {len(calls)} tool steps", [span])

    async def _play_turn(self, text, *replies):
        """Return the turn's (CPU, wall) time, and the engine's time before each model request."""
        model = self.bench.model
        model.script.extend(replies)
        model.clock, model.arrivals = self.get_engine_cpu_ms, [(self.get_engine_cpu_ms(), clocks.get_wall_ms())]
        span = await self._measure_call(self.say, text)
        model.clock = clocks.get_wall_ms
        assert not model.script, "the turn ended with unused replies in model.script"
        return span, [_subtract_times(*pair) for pair in pairwise(model.arrivals)]

    async def _measure_call(self, feature, *arguments):
        client_cpu_before = await self.get_client_cpu_ms()
        before = self.get_engine_cpu_ms(), clocks.get_wall_ms()
        await feature(*arguments)
        cpu, wall = _subtract_times(before, (self.get_engine_cpu_ms(), clocks.get_wall_ms()))
        return cpu + await self.get_client_cpu_ms() - client_cpu_before, wall

    def _record_spans(self, name, spans, at_most=None):
        self.bench.record_times(name, spans, through=self.name, at_most=at_most if self.has_targets else None)


def _subtract_times(earlier, later):
    return tuple(after - before for before, after in zip(earlier, later, strict=True))


class ToolCaller(Interface):
    """Implements the features that are a single tool call, for interfaces that define `call_tool`."""

    async def roll(self):
        assert (await self.call_tool("rp_random", dice="2d6+1"))["total"]

    async def recall(self, words):
        assert (await self.call_tool("recall", q=words))["results"]

    async def list_pictures(self):
        assert (await self.call_tool("rp_assets", action="list"))["assets"]

    async def show_map(self):
        assert (await self.call_tool("map"))["places"]

    async def check_vault(self):
        assert await self.call_tool("kb_check")

    async def search_files(self, words):
        assert await self.call_tool("search", query=words)
