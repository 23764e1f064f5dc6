from dataclasses import dataclass

import openai
import pytest

from rpd import Arguments, DisplayBlock, Outcome, Tool, ToolView, WebAssets
from rpd.game.state.change_summary import format_state_change
from tests.support.chat_client import ChatClient
from tests.support.client import TOKEN
from tests.support.command import run_cli
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player


async def test_state_changes_are_formatted_as_short_notes(game):
    async def set_state(**arguments):
        result = await game.call_tool("rp_state", action="set", **arguments)
        return [format_state_change(change) for change in result["changed"]]

    hit_points = {"character": "Ilse", "name": "HP"}
    await set_state(
        time="Dusk",
        present=["Bram"],
        party=[{"character": "Ilse", "inventory": ["Arrow x5"]}],
        counters=[hit_points | {"value": 9, "max": 9}],
    )
    notes = await set_state(
        time="",
        present=[],
        add_clues=["Mud"],
        counters=[hit_points | {"add": -4}],
        items=[{"name": "Arrow", "quantity": 2, "from": "Ilse"}],
    )
    assert sorted(notes) == [
        "Bram is no longer here",
        "Clue: Mud",
        "Ilse HP: 9 → 5/9",
        "Ilse loses Arrow ×2",
        "Time: cleared",
    ]


@dataclass(frozen=True)
class DamageBlock(DisplayBlock):
    template, markdown_label = "arena/damage.html", "Roll"

    text: str

    def format_lines(self):
        return [self.text]

    def format_terminal_lines(self):
        return [(f"⚔ {self.text}", "red")]


async def run_strike(_arguments, _context):
    return Outcome({"damage": "<b>4</b> damage", "remaining": "3 left", "position": 1})


def provide_arena(_services):
    view = ToolView(
        "strike",
        lambda value, _seat: {"damage": value["damage"]},
        lambda value: [DamageBlock(value[name]) for name in ("damage", "remaining") if name in value],
    )
    tools = [Tool(name, "Attack.", Arguments, run_strike) for name in ("strike", "feint")]
    return [view, WebAssets("arena"), *tools]


@pytest.fixture
def rpd_settings(tmp_path, home, monkeypatch):
    (home / "presets/arena").mkdir(parents=True)
    (home / "presets/arena/preset.toml").write_text('extends = "dm"\ntools = ["...", "strike", "feint"]')
    (tmp_path / "arena/templates").mkdir(parents=True)
    (tmp_path / "arena/__init__.py").touch()
    (tmp_path / "arena/templates/damage.html").write_text(
        "{% for block in blocks %}<q>{{ block.text }}</q>{% endfor %}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    return {"plugins": [provide_arena]}


@pytest.fixture
async def game(rpd):
    return await rpd.new_game("arena")


async def fetch_text(api_client, path):
    async with api_client.request_raw("GET", path) as response:
        return await response.text()


async def test_a_plug_in_block_type_renders_in_every_interface(game, model):
    model.script = [[build_tool_call("strike", {}), build_tool_call("feint", {})], "It reels."]
    async with openai.AsyncOpenAI(base_url=f"{game.rpd.url}/v1", api_key=TOKEN) as client:
        reply = await ChatClient(client, model=f"campaign:{game.id}").say("I attack.")
    markdown = r"> Roll: \<b\>4\</b\> damage"
    assert reply == f"{markdown}\n\nIt reels."
    assert f"\n\n{markdown}\n\n**DM**" in await fetch_text(game.rpd, f"{game.path}/export/story")
    terminal_output = await run_cli("play", game.id, input_text="/quit\n")
    assert terminal_output.count("  ⚔ <b>4</b> damage") == 1
    assert "3 left" not in terminal_output
    page = await fetch_text(game.rpd, f"/play/{game.id}")
    assert "<q>&lt;b&gt;4&lt;/b&gt; damage</q>" in page
    assert "</summary><q>3 left</q></details>" in page


async def test_a_player_receives_only_the_projection_and_json_omits_blocks(game, model):
    player = await invite_player(game, "Ana")
    model.script = [[build_tool_call("strike", {}), build_tool_call("feint", {})], "It reels."]
    await player.say("I attack.")
    (result,) = [item for item in await player.get_story() if item["type"] == "tool" and item["by"] == "dm"]
    assert (result["tool"], result["value"]) == ("strike", {"damage": "<b>4</b> damage"})
    expected_keys = {"id", "turn", "tool", "by", "value", "changed", "error", "audience", "removed", "sender", "type"}
    assert result.keys() == expected_keys
    assert "3 left" not in await fetch_text(player.rpd, f"/play/{game.id}")
