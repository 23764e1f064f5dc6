import json
from dataclasses import asdict

import pytest

from rpd.errors import RpdError
from rpd.game import dice
from rpd.game.deterministic_random import DeterministicRandom
from rpd.tools.random import RANDOM_TOOL
from rpd.tools.tables import TABLE_TOOL
from tests.support.in_memory_session import InMemorySession

MILLION_SIDED_DIE = "d1000000"


async def roll_total(session, **arguments):
    return (await session.get_tool_value(RANDOM_TOOL, dice=MILLION_SIDED_DIE, **arguments))["total"]


async def test_a_roll_can_be_audited_from_the_secret_and_its_value():
    session = InMemorySession()
    await roll_total(session)
    value = await session.get_tool_value(RANDOM_TOOL, dice=MILLION_SIDED_DIE)
    assert (value["turn"], value["actor"], value["position"]) == (1, "model", 1)
    assert (
        value["total"]
        == dice.roll_expression(
            dice.parse_expression(MILLION_SIDED_DIE), DeterministicRandom(b"secret", 1, "model", 1)
        )["total"]
    )


async def test_a_retried_turn_gets_the_same_dice_whatever_the_reason_or_count():
    session = InMemorySession()
    before = session.state.records
    first_attempt = [await roll_total(session), await roll_total(session), await roll_total(session)]
    session.state.records = before
    double_roll = await session.get_tool_value(RANDOM_TOOL, dice=MILLION_SIDED_DIE, count=2, reason="Again")
    assert [*(roll["total"] for roll in double_roll["rolls"]), await roll_total(session)] == first_attempt
    assert len(set(first_attempt)) == 3


async def test_each_turn_starts_at_position_zero_with_new_dice():
    session = InMemorySession()
    earlier = await roll_total(session)
    session.state.turn = 2
    value = await session.get_tool_value(RANDOM_TOOL, dice=MILLION_SIDED_DIE)
    assert value["position"] == 0
    assert value["total"] != earlier


async def test_user_seeded_and_rejected_rolls_do_not_advance_the_models_dice():
    session = InMemorySession()
    user_total = await roll_total(session, actor="person")
    await roll_total(session, seed=7)
    with pytest.raises(RpdError):
        await session.call_tool(RANDOM_TOOL, dice="d1!")
    assert await roll_total(session) == await roll_total(InMemorySession()) != user_total


async def test_a_seeded_roll_is_marked_and_identical_across_sessions():
    outcome = await InMemorySession(b"one").call_tool(RANDOM_TOOL, dice=MILLION_SIDED_DIE, seed=0)
    assert outcome.value["total"] == await roll_total(InMemorySession(b"two"), seed="0")
    assert outcome.value["seeded"] is True
    assert "position" not in outcome.value
    assert outcome.notice.endswith("(seeded)")


def test_the_two_definitions_stay_compact():
    assert len(json.dumps([asdict(RANDOM_TOOL.spec), asdict(TABLE_TOOL.spec)]).encode()) <= 1_500
