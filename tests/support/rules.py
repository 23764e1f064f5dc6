"""Builds 5e campaigns through the HTTP API."""

import asyncio
import hashlib

from typer.testing import CliRunner

from rpd.cli import app
from rpd.store.tables import dice_secrets
from tests.support.client import GameClient
from tests.support.seats import invite_player

FIGHTER = {
    "class": "fighter",
    "level": 10,
    "race": "human",
    "abilities": {"str": 15, "dex": 13, "con": 14, "int": 8, "wis": 12, "cha": 10},
    "skills": ["Athletics", "Perception"],
    "equipment": ["Longsword", "Chain Mail"],
    "gold": 30,
}
ATTACK = {"type": "attack", "actor": "Brann", "target": "Ogre 1", "weapon": "Longsword"}
END_TURN = {"type": "end_turn"}


async def create_campaign(rpd, *characters, ruleset="5e"):
    """Return a campaign with a fighter for each of `characters`."""
    game = GameClient(rpd, (await rpd.request_json("POST", "/api/sessions", {"ruleset": ruleset}))["id"])
    for character in characters:
        await game.call_tool("create_sheet", character=character, **FIGHTER)
    return game


async def fix_dice(game, seed="fight"):
    """Replace the active dice secret, also in the database, so that a restart keeps it."""
    log = (await game.rpd.daemon.get_session(game.id)).log
    log.dice_secret = hashlib.sha256(seed.encode()).digest()
    update = dice_secrets.update().where(dice_secrets.c.session == game.id, dice_secrets.c.closed_after.is_(None))
    await log.database.run_write(lambda connection: connection.execute(update.values(secret=log.dice_secret)))


async def start_fight(game, current="Brann", **arguments):
    """Start an encounter with two ogres, which play themselves from the turn of `current` on."""
    monsters = [{"name": "Ogre", "count": 2}]
    encounter = await game.call_tool("update_encounter", action="start", monsters=monsters, auto=False, **arguments)
    while encounter["current"] != current:
        encounter = await resolve_actions(game, END_TURN)
    await game.call_tool("update_encounter", action="add", auto=True)


async def resolve_actions(game, *actions):
    return await game.call_tool("resolve_actions", actions=list(actions))


async def get_hit_points(game, name):
    return (await game.call_tool("get_sheet", character=name))["hit_points"]["current"]


async def capture_fight(game):
    encounter = await game.call_tool("update_encounter", action="get")
    return encounter, [await game.call_tool("get_sheet", character=name) for name in encounter["order"]]


async def seat_player(game, name, character):
    player = await invite_player(game, name)
    await player.update_seat(name=name, character=character)
    return player


async def verify_bundle(tmp_path, data):
    (tmp_path / "export").write_bytes(data)
    return await asyncio.to_thread(CliRunner().invoke, app, ["verify", str(tmp_path / "export")])
