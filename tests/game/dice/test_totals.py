import pytest

from rpd.errors import Invalid, TooLarge
from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice import list_possible_totals, parse_expression, roll_expression


@pytest.mark.parametrize(
    "notation",
    ["2d4+1", "d3*10+d3", "3d4kh1", "2dF", "d6r3", "d6ro3", "d6min3", "3d4>=3f1", "d6/2", "abs(d4-d4)[x]"],
)
def test_possible_totals_match_the_rolled_totals(notation):
    expression, rng = parse_expression(notation), DeterministicRandom(b"totals")
    assert list_possible_totals(expression) == sorted({roll_expression(expression, rng)["total"] for _ in range(400)})


def test_exploding_dice_have_no_list_of_totals():
    with pytest.raises(Invalid, match="explodes"):
        list_possible_totals(parse_expression("d6!"))


@pytest.mark.parametrize("notation", ["d1000000", "100d100", "d1000*d1000"])
def test_dice_with_too_many_results_are_rejected(notation):
    with pytest.raises(TooLarge, match="too many results"):
        list_possible_totals(parse_expression(notation))
