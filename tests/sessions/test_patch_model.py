"""Random edits and head moves through the real daemon, against a reference model that is a list of writes."""

import asyncio
import itertools
import re
import tempfile
from dataclasses import dataclass

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.client import InProcessRpd
from tests.support.model_server import ModelServer, build_tool_call

# A fact is (tool, subject, field). "Mill" always exists; other records exist after a write.
LORE_FACTS = [("rp_lore", "Mill", "content"), ("rp_lore", "Mill", "keys"), ("rp_lore", "Ford", "content")]
CHARACTER_FACTS = [("rp_character", "Odo", "speech"), ("rp_character", "Odo", "appearance")]
GOLD, SCENE = ("rp_state", "Wren", "Gold"), ("rp_state", "", "scene")
FACTS = [*LORE_FACTS, *CHARACTER_FACTS, GOLD, SCENE]
INITIAL_VALUES = dict.fromkeys(FACTS, "") | {LORE_FACTS[0]: "w0w", LORE_FACTS[1]: "w1w", GOLD: 1000}
ACTIONS = [
    *["play_turn", "edit_fact"] * 3,
    *["save_file", "regenerate_turn", "rewind_turns", "switch_branch"] * 2,
    *["remove_entry", "fork_session"],
]


@dataclass(frozen=True, eq=False)
class ReferenceStep:
    """A turn or a user's edit. Steps are compared by identity."""

    is_turn: bool
    writes: dict

    @property
    def is_setting_edit(self):
        return not self.is_turn and not self.writes.keys() & {GOLD, SCENE}


def compute_values(steps):
    return INITIAL_VALUES | {fact: value for step in steps for fact, value in step.writes.items()}


def build_arguments(fact, value, current_values):
    tool, subject, field = fact
    if fact == GOLD:
        fields = {"counters": [{"character": subject, "name": field, "add": value - current_values[GOLD]}]}
    elif tool == "rp_state":
        fields = {field: value}
    else:
        fields = {"title" if tool == "rp_lore" else "name": subject, field: value}
    return {"action": "set", **fields}


async def read_values(game):
    entries = (await game.call_tool("rp_lore", action="list"))["entries"]
    lore = {entry["title"]: entry for entry in entries}
    assert len(lore) == len(entries), "an entry exists twice"
    has_odo = (await game.call_tool("rp_character", action="list"))["characters"]
    odo = await game.call_tool("rp_character", action="get", name="Odo") if has_odo else {}
    state = await game.call_tool("rp_state", action="get")
    values = [
        *(lore["Mill"]["excerpt"], *lore["Mill"]["keys"], lore.get("Ford", {}).get("excerpt", "")),
        *(odo.get("speech", ""), odo.get("appearance", "")),
        *(state["party"][0]["counters"][0]["value"], state["scene"] or ""),
    ]
    return dict(zip(FACTS, values, strict=True))


class PatchSimulation:
    def __init__(self, model, game):
        self.model, self.game, self.steps = model, game, []
        self.save_points, self.branches, self.forked_sessions = {}, {}, []
        self.numbers = itertools.count(2)

    def create_value(self, fact):
        number = next(self.numbers)
        return compute_values(self.steps)[GOLD] + number if fact == GOLD else f"w{number}w"

    def list_turn_indexes(self):
        return [index for index, step in enumerate(self.steps) if step.is_turn]

    def get_steps_until(self, turn):
        return self.steps[: [*self.list_turn_indexes(), None][turn]]

    def move_head(self, steps):
        self.steps = steps + [step for step in self.steps if step.is_setting_edit and step not in steps]

    async def run_scripted_turn(self, choice, send_request):
        facts = {FACTS[choice % len(FACTS)], FACTS[choice // len(FACTS) % len(FACTS)]}
        values, writes = compute_values(self.steps), {fact: self.create_value(fact) for fact in sorted(facts)}
        calls = [build_tool_call(fact[0], build_arguments(fact, value, values)) for fact, value in writes.items()]
        self.model.script = [*calls, "Done."]
        self.steps = [*self.steps, ReferenceStep(True, writes)]
        assert (await send_request())["status"] == "completed"

    async def save_branch(self):
        name = str(next(self.numbers))
        await self.game.post("/saves", {"name": name})
        self.save_points[name] = self.steps

    async def play_turn(self, choice):
        await self.run_scripted_turn(choice, lambda: self.game.say("Go on."))

    async def edit_fact(self, choice):
        value = self.create_value(fact := FACTS[choice % len(FACTS)])
        await self.game.call_tool(fact[0], **build_arguments(fact, value, compute_values(self.steps)))
        self.steps = [*self.steps, ReferenceStep(False, {fact: value})]

    async def remove_entry(self, _choice):
        if compute_values(self.steps)[LORE_FACTS[2]]:
            await self.game.call_tool("rp_lore", action="remove", title="Ford")
            self.steps = [*self.steps, ReferenceStep(False, {LORE_FACTS[2]: ""})]

    async def save_file(self, choice):
        """Save the world book with the other line ending, and with at most one field changed."""
        await self.game.wait_until_idle()
        path, fact = self.game.directory / "rp-worldbook.md", LORE_FACTS[choice % len(LORE_FACTS)]
        text = path.read_bytes().decode()
        text = text.replace("\r\n", "\n") if "\r\n" in text else text.replace("\n", "\r\n")
        if (old_value := compute_values(self.steps)[fact]) and choice % 4:
            text = text.replace(old_value, value := self.create_value(fact))
            self.steps = [*self.steps, ReferenceStep(False, {fact: value})]
        path.write_bytes(text.encode())

    async def regenerate_turn(self, choice):
        if indexes := self.list_turn_indexes():
            await self.save_branch()
            turn, *edits = self.steps[indexes[-1] :]
            carried_edits = [
                edit for edit in edits if edit.is_setting_edit or not edit.writes.keys() & turn.writes.keys()
            ]
            self.steps = self.steps[: indexes[-1]] + carried_edits
            await self.run_scripted_turn(choice, self.game.regenerate)

    async def rewind_turns(self, choice):
        await self.save_branch()
        await self.game.rewind(turn := choice % (len(self.list_turn_indexes()) + 1))
        self.move_head(self.get_steps_until(turn))

    async def switch_branch(self, choice):
        self.branches[(await self.game.get())["head"]] = self.steps
        await self.save_branch()
        branch_ids = [branch["id"] for branch in (await self.game.get("/branches"))["branches"]]
        if choice % 2:
            await self.game.post("/switch", {"id": (branch_id := branch_ids[choice % len(branch_ids)])})
            self.move_head(self.branches[branch_id])
        else:
            name = list(self.save_points)[choice // 2 % len(self.save_points)]
            await self.game.post("/saves/load", {"name": name})
            self.move_head(self.save_points[name])

    async def fork_session(self, choice):
        self.forked_sessions.append((self.game, self.steps))
        self.game = await self.game.fork(turn := choice % (len(self.list_turn_indexes()) + 1))
        self.steps, self.save_points = self.get_steps_until(turn), {}


async def run_simulation(actions):
    with tempfile.TemporaryDirectory() as home:
        async with ModelServer() as model, InProcessRpd(model, home=home) as rpd:
            simulation = PatchSimulation(model, game := await rpd.new_game())
            await game.call_tool("rp_lore", action="set", title="Mill", content="w0w", keys="w1w", constant=True)
            gold = {"character": "Wren", "name": "Gold", "value": INITIAL_VALUES[GOLD]}
            await game.call_tool("rp_state", action="set", party=[{"character": "Wren"}], counters=[gold])
            for action, choice in [*actions, ("play_turn", 0)]:
                await getattr(simulation, action)(choice)
                assert await read_values(simulation.game) == compute_values(simulation.steps)
                simulation.branches[(await simulation.game.get())["head"]] = simulation.steps
            for game, steps in simulation.forked_sessions:
                assert await read_values(game) == compute_values(steps)
            values_on_branch = {value for step in simulation.steps for value in step.writes.values()}
            assert set(re.findall(r"w\d+w", str(model.requests[-1]))) <= values_on_branch | {"w0w", "w1w"}


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 99)), min_size=15, max_size=30))
def test_no_value_is_lost_duplicated_or_restored_from_an_abandoned_branch(actions):
    asyncio.run(run_simulation(actions))
