"""The model's tool calls stay in its history, so it must be notified when a user reverts one."""

from tests.support.model_server import build_tool_call


async def test_the_model_is_notified_when_a_user_reverts_its_state_change(game, model):
    await game.call_tool("rp_state", action="set", location="Gull Tower")
    model.script = [build_tool_call("rp_state", {"action": "set", "location": "The dungeon"})]
    await game.say("I wait.")
    await game.call_tool("rp_state", action="set", location="Gull Tower")
    await game.say("I look around.")
    assert "Gull Tower" in model.requests[-1]["messages"][-1]["content"]


async def test_the_model_is_notified_when_a_user_removes_a_character_it_created(game, model):
    model.script = [build_tool_call("rp_character", {"action": "set", "name": "Mara", "appearance": "Tall."})]
    await game.say("I wait.")
    await game.call_tool("rp_character", action="remove", name="Mara")
    await game.say("I look around.")
    assert "Mara" in model.requests[-1]["messages"][-1]["content"]
