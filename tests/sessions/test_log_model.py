"""Model-based test: random actions on the real daemon, compared with a reference model that is a list of turns."""

import asyncio
import copy
import json
import re
import tempfile
from dataclasses import dataclass, field

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.client import GameClient, InProcessRpd
from tests.support.model_server import ModelServer, build_tool_call

ACTIONS = ["play_turn"] * 4 + [
    "set_macro",
    "set_scene",
    "correct_message",
    "edit_message",
    "regenerate_turn",
    "rewind_turns",
    "fork_session",
    "compact_history",
    "restart_daemon",
]


@dataclass
class ReferenceTurn:
    player_text: str = ""
    reply_text: str = ""
    clock: str = ""
    scene_after: str = ""
    macros_after: dict = field(default_factory=dict)


class ReferenceModel:
    def __init__(self):
        self.turns = [ReferenceTurn()]

    def list_texts(self):
        return [text for turn in self.turns[1:] for text in (turn.player_text, turn.reply_text)]

    def get_macros(self):
        return {name: value for turn in self.turns for name, value in turn.macros_after.items()}

    def get_scene(self):
        return next((turn.scene_after for turn in reversed(self.turns) if turn.scene_after), "")

    def truncate_turns(self, last_turn, keep_scene):
        macros, scene = self.get_macros(), self.get_scene()
        del self.turns[last_turn + 1 :]
        self.turns[-1].macros_after |= macros
        if keep_scene:
            self.turns[-1].scene_after = scene


class LogSimulation:
    def __init__(self, rpd, model, game):
        self.rpd, self.model, self.game, self.reference = rpd, model, game, ReferenceModel()
        self.forked_sessions = []
        self.tokens = (f"w{number}w" for number in range(10_000))

    async def run_scripted_turn(self, player_text, request):
        turn = ReferenceTurn(player_text, next(self.tokens), next(self.tokens))
        self.model.script = [build_tool_call("rp_state", {"action": "set", "time": turn.clock}), turn.reply_text]
        self.reference.turns.append(turn)
        assert (await request)["status"] == "completed"

    async def play_turn(self, _choice):
        player_text = next(self.tokens)
        await self.run_scripted_turn(player_text, self.game.say(player_text))

    async def set_macro(self, choice):
        name, value = f"m{choice % 3}", next(self.tokens)
        await self.game.call_tool("rp_session", action="set", macro_name=name, macro_value=value)
        self.reference.turns[-1].macros_after[name] = value

    async def set_scene(self, _choice):
        self.reference.turns[-1].scene_after = scene = next(self.tokens)
        await self.game.call_tool("rp_state", action="set", scene=scene)

    async def correct_message(self, choice):
        if messages := await self.game.messages():
            message, text = messages[choice % len(messages)], next(self.tokens)
            await self.rpd.request_json("PATCH", f"{self.game.path}/messages/{message['id']}", {"text": text})
            turn = self.reference.turns[message["turn"]]
            setattr(turn, "player_text" if message["role"] == "player" else "reply_text", text)

    async def edit_message(self, choice):
        if messages := (await self.game.messages())[::2]:
            message, text = messages[choice % len(messages)], next(self.tokens)
            self.reference.truncate_turns(message["turn"] - 1, keep_scene=message == messages[-1])
            await self.run_scripted_turn(
                text, self.game.post(f"/messages/{message['id']}/edit", {"text": text}, wait="true")
            )

    async def regenerate_turn(self, _choice):
        if player_text := self.reference.turns[-1].player_text:
            self.reference.truncate_turns(len(self.reference.turns) - 2, keep_scene=True)
            await self.run_scripted_turn(player_text, self.game.regenerate())

    async def rewind_turns(self, choice):
        last_turn = choice % len(self.reference.turns)
        await self.game.rewind(last_turn)
        self.reference.truncate_turns(last_turn, keep_scene=False)

    async def fork_session(self, _choice):
        self.forked_sessions.append((self.game, copy.deepcopy(self.reference)))
        self.game = await self.game.fork(len(self.reference.turns) - 1)

    async def compact_history(self, _choice):
        session = await self.rpd.daemon.get_session(self.game.id)
        self.model.script = ["So far, so good."]
        await session.compactor.compact_history(
            await self.rpd.daemon.services.models.get_current_model(), token_budget=400
        )

    async def restart_daemon(self, _choice):
        await self.rpd.restart()


async def assert_matches_reference(game: GameClient, reference):
    assert await game.get_texts() == reference.list_texts()
    state = await game.call_tool("rp_state", action="get")
    assert (state["time"] or "", state["scene"] or "") == (reference.turns[-1].clock, reference.get_scene())
    assert (await game.call_tool("rp_session", action="get"))["macros"] == reference.get_macros()
    log = (await game.rpd.daemon.get_session(game.id)).log
    assert await log.load_state_at(log.state.head) == log.state


async def run_simulation(actions):
    with tempfile.TemporaryDirectory() as home:
        async with ModelServer() as model, InProcessRpd(model, home=home) as rpd:
            simulation = LogSimulation(rpd, model, await rpd.new_game())
            for action, choice in [*actions, ("play_turn", 0)]:
                await getattr(simulation, action)(choice)
                await assert_matches_reference(simulation.game, simulation.reference)
            for game, reference in simulation.forked_sessions:
                await assert_matches_reference(game, reference)
            prompt_tokens = set(re.findall(r"w\d+w", json.dumps(model.requests[-1])))
            state_changes = set(re.findall(r"w\d+w", json.dumps(await simulation.game.get_tool_results("rp_state"))))
            assert prompt_tokens <= {*simulation.reference.list_texts(), *state_changes}
            assert model.rejected == []


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 50)), min_size=10, max_size=25))
def test_any_action_sequence_matches_the_reference_model(monkeypatch, actions):
    monkeypatch.setattr("rpd.loop.replay.EVENTS_PER_CHECKPOINT", 7)
    asyncio.run(run_simulation(actions))
