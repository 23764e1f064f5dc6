from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.errors import Invalid, RpdError, TooLarge
from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice import parse_expression, roll_expression


@pytest.mark.parametrize(
    ("notation", "expected_message"),
    [
        ("", "expected dice or a number"),
        ("20", "has no dice"),
        ("d20+5 with advantage", "found 'with advantage'"),
        ("2d6 3", "found '3'"),
        ("2d6! 3", "found '3'"),
        ("8d6 d4", "found 'd4'"),
        ("2d6²", "found '²'"),
        ("2d6+", "found the end"),
        ("(2d6", "closing bracket"),
        ("2d6[fire", "found '[fire'"),
        ("max(d6)", "second value"),
        ("d20+5>=15", "as the target"),
        ("6d10>=", "needs a number"),
        ("5d10x10", "*10 to multiply or !10 to explode"),
        ("d0", "at least one side"),
        ("0d6", "no dice to count"),
        ("2d6dl2", "no dice to count"),
        ("6d10f1", "count of successes"),
        ("6d10>=8>=9", "repeats a modifier"),
        ("d6min5max2", "min is above"),
    ],
)
def test_invalid_notation_is_rejected_with_its_cause(notation, expected_message):
    with pytest.raises(Invalid) as exc_info:
        parse_expression(notation)
    assert exc_info.value.code == "invalid_dice"
    assert expected_message in exc_info.value.message


@pytest.mark.parametrize("notation", ["d1!", "1d6r<7", "d2r1r2", "d6!>0", "d6r<6!", "d2!!r1", "dFr<2"])
def test_non_terminating_dice_are_rejected_before_rolling(notation):
    with pytest.raises(Invalid, match="would never stop") as exc_info:
        parse_expression(notation)
    assert exc_info.value.code == "endless_dice"


@pytest.mark.parametrize(
    ("notation", "limit"),
    [
        ("1001d6", "1,000 dice"),
        ("9" * 400 + "d6", "1,000 dice"),
        ("600d6+600d6", "1,000 dice"),
        ("d1000000r>1", "1,000 dice"),
        ("d1000001", "1,000,000 sides"),
        ("(" * 21 + "d6" + ")" * 21, "20 levels"),
        ("d6" + "+1" * 250, "500 characters"),
    ],
)
def test_a_roll_past_a_limit_is_rejected_with_that_limit(notation, limit):
    with pytest.raises(TooLarge, match=limit):
        parse_expression(notation)


@pytest.mark.parametrize("notation", ["1000d1", "(" * 20 + "999+d1" + ")" * 20, "751*d1" + "+1" * 246 + "+3"])
def test_a_roll_at_a_limit_works(notation):
    assert roll_expression(parse_expression(notation), DeterministicRandom(b""))["total"] == 1000


DICE = ["d6", "2d20", "4dF", "d%", "d1"]
MODIFIERS = ["k", "kl", "d", "dh", "!", "!!", "!p", "x", "xo", "r", "ro", "min", "max", "cs", "f", "<="]
FRAGMENTS = [*DICE, *MODIFIERS, *"013.>=+-*/(), ", "[a]", "ceil("]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(DICE), st.lists(st.sampled_from(FRAGMENTS), max_size=5).map("".join) | st.text())
def test_any_text_is_rejected_or_rolls_deterministically(dice, rest):
    with suppress(RpdError):
        expression = parse_expression(dice + rest)
        assert roll_expression(expression, DeterministicRandom(b"key")) == roll_expression(
            expression, DeterministicRandom(b"key")
        )
