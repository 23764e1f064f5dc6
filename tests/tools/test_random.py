import pytest

from rpd.errors import RpdError
from rpd.tools.random import RANDOM_TOOL
from tests.support.in_memory_session import InMemorySession


async def call_random(**arguments):
    return await InMemorySession().get_tool_value(RANDOM_TOOL, **arguments)


@pytest.mark.parametrize(
    ("target", "under", "success"),
    [(10, False, True), (11, False, False), (0, False, True), (10, True, True), (9, True, False)],
)
async def test_success_is_computed_from_the_total_and_target(target, under, success):
    value = await call_random(dice="d1+9", target=target, under=under)
    assert (value["total"], value["target"], value["success"]) == (10, target, success)


async def test_the_model_reads_the_reason_the_dice_and_the_verdict():
    value = await call_random(dice="d1+9", target=12, reason="Ambush", secret=True)
    assert value["secret"] is True
    assert RANDOM_TOOL.render(value) == "Ambush (secret): d1 [1] + 9 = 10, needing 12 or more: failure"


async def test_numbers_as_strings_and_unused_fields_are_accepted():
    value = await call_random(dice="2d1", target="2", count="3", secret="false", min=None, choices=[], seed="")
    assert value["total"] == 6
    assert [roll_result["success"] for roll_result in value["rolls"]] == [True] * 3
    assert not {"secret", "seeded"} & value.keys()


@pytest.mark.parametrize(("low", "high", "kind"), [(0, 9, int), ("0", "9", int), (0.0, 1.0, float)])
async def test_a_range_yields_integers_unless_a_bound_is_a_float(low, high, kind):
    total = (await call_random(min=low, max=high))["total"]
    assert type(total) is kind
    assert float(low) <= total <= float(high)


async def test_choices_follow_their_weights():
    value = await call_random(choices=["Rain", "Sun"], weights=[0, "1"], count=20)
    assert {roll_result["result"] for roll_result in value["rolls"]} == {"Sun"}


@pytest.mark.parametrize("probability", [0, 1])
async def test_a_probability_gives_a_boolean(probability):
    assert (await call_random(probability=probability))["result"] is bool(probability)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({}, "gave none. Example"),
        ({"dice": "d6", "min": 1, "max": 6}, "gave dice, min, max"),
        ({"max": 6}, "min and max"),
        ({"choices": ["Rain"], "target": 3}, "A target needs dice"),
        ({"dice": "20d6", "count": 100}, "1,000 dice"),
        ({"dice": "d6", "count": 101}, "count: .* 100"),
        ({"min": 0, "max": 10**400}, "max"),
        ({"min": 0, "max": "inf"}, "max"),
        ({"dice": "d20", "dc": 15}, "rp_random takes: .*target"),
    ],
)
async def test_an_invalid_call_raises_an_actionable_error(arguments, expected_message):
    with pytest.raises(RpdError, match=expected_message):
        await call_random(**arguments)
