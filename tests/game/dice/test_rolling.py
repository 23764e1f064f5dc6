import json
from collections import Counter

import pytest

from rpd.errors import RpdError
from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice import parse_expression, roll_expression
from tests.support.scripted_random import ScriptedRandom


@pytest.mark.parametrize(
    ("notation", "faces", "text"),
    [
        ("d20", [17], "d20 [17] = 17"),
        (" 2D6 + 3 ", [2, 5], "2d6 [2, 5] + 3 = 10"),
        ("2 d6-1", [2, 5], "2d6 [2, 5] - 1 = 6"),
        ("d20+-1", [5], "d20 [5] + -1 = 4"),
        ("d%", [100], "d% [100] = 100"),
        ("4dF+1", [1, 2, 3, 3], "4dF [-1, 0, 1, 1] + 1 = 2"),
        ("2d20kh1+3", [17, 4], "2d20kh1 [17, ~4~] + 3 = 20"),
        ("2d20k1", [4, 17], "2d20k1 [~4~, 17] = 17"),
        ("2d20kl", [4, 17], "2d20kl [4, ~17~] = 4"),
        ("4d6d1", [3, 1, 1, 6], "4d6d1 [3, 1, ~1~, 6] = 10"),
        ("3d6 dh1 dl1", [3, 1, 6], "3d6dh1dl1 [3, ~1~, ~6~] = 3"),
        ("3d6!", [6, 6, 1, 2, 3], "3d6! [6!, 6!, 1, 2, 3] = 18"),
        ("d6!>=5", [5, 4], "d6!>=5 [5!, 4] = 9"),
        ("d6! + 2", [6, 4], "d6! [6!, 4] + 2 = 12"),
        ("d6x", [6, 4], "d6x [6!, 4] = 10"),
        ("d6xo", [6, 6], "d6xo [6!, 6] = 12"),
        ("2d6!!kh1", [6, 2, 5], "2d6!!kh1 [6+2→8!, ~5~] = 8"),
        ("d6!p", [6, 6, 1], "d6!p [6!, 6→5!, 1→0] = 11"),
        ("d6r", [1, 1, 4], "d6r [~1r~, ~1r~, 4] = 4"),
        ("d6r1r3", [1, 3, 2], "d6r1r3 [~1r~, ~3r~, 2] = 2"),
        ("2d6ro<3", [2, 1, 3], "2d6ro<3 [~2r~, 1, 3] = 4"),
        ("d6ro<7", [2, 1], "d6ro<7 [~2r~, 1] = 1"),
        ("d6!r1", [6, 1, 2], "d6!r1 [6!, ~1r~, 2] = 8"),
        ("3d6min2max5", [1, 3, 6], "3d6min2max5 [1→2, 3, 6→5] = 10"),
        ("3d10>=8", [8, 7, 10], "3d10>=8 [8✓, 7, 10✓] = 2"),
        ("3d10 > 8", [8, 7, 10], "3d10>8 [8, 7, 10✓] = 1"),
        ("3d10cs≥8f1", [8, 1, 9], "3d10cs≥8f1 [8✓, 1✗, 9✓] = 1"),
        ("2d10>=8!", [10, 9, 2], "2d10>=8! [10!✓, 9✓, 2] = 2"),
        ("1+d6*2", [4], "1 + d6 [4] * 2 = 9"),
        ("(1+d6)×2", [4], "(1 + d6 [4]) * 2 = 10"),
        ("d6x10", [4], "d6 [4] * 10 = 40"),
        ("d6 x 5", [4], "d6 [4] * 5 = 20"),
        ("d6-1-1", [4], "d6 [4] - 1 - 1 = 2"),
        ("d6/2", [5], "d6 [5] / 2 = 2 (rounded down)"),
        ("ceil(d6/2)", [5], "ceil(d6 [5] / 2) = 3"),
        ("round(d6*0.5)", [5], "round(d6 [5] * 0.5) = 3"),
        ("max(d8, d6, 2)", [3, 5], "max(d8 [3], d6 [5], 2) = 5"),
        ("d6[Fire {0}] + 2[STR]", [4], "d6 [4] [Fire {0}] + 2 [STR] = 6"),
        ("（２Ｄ６＋３）＊２【火焰】", [1, 2], "(2d6 [1, 2] + 3) * 2 [火焰] = 12"),
        ("d20 − 1", [4], "d20 [4] - 1 = 3"),
    ],
)
def test_a_roll_shows_every_die_and_its_total(notation, faces, text):
    rng = ScriptedRandom(*faces)
    result = roll_expression(parse_expression(notation), rng)
    assert result["text"] == text
    assert result["total"] == int(text.rpartition("= ")[2].split()[0])
    assert rng.remaining_faces == []


def test_the_result_is_json_serializable_and_describes_each_die():
    result = roll_expression(parse_expression("(2d6r1!kh2 + 1)[fire] + dFmin0>=0"), ScriptedRandom(1, 6, 3, 2, 1))
    assert json.loads(json.dumps(result["groups"])) == [
        {
            "notation": "2d6r1!kh2",
            "sides": 6,
            "label": "fire",
            "dice": [
                {"value": 1, "rerolled": True},
                {"value": 6, "exploded": True},
                {"value": 3},
                {"value": 2, "dropped": True},
            ],
            "total": 9,
        },
        {
            "notation": "dFmin0>=0",
            "sides": "F",
            "label": None,
            "dice": [{"value": 0, "faces": [-1], "success": True}],
            "total": 1,
        },
    ]


def test_faces_are_uniformly_distributed():
    rng = DeterministicRandom(b"fair")
    groups = [roll_expression(parse_expression("1000d6"), rng)["groups"][0] for _ in range(6)]
    counts = Counter(die["value"] for group in groups for die in group["dice"])
    assert sorted(counts) == [1, 2, 3, 4, 5, 6]
    assert all(900 < count < 1100 for count in counts.values())


@pytest.mark.parametrize(("notation", "expected_message"), [("d6/0", "divide by zero"), ("d6*" + "9" * 20, "total")])
def test_an_undefined_or_oversized_total_is_rejected(notation, expected_message):
    with pytest.raises(RpdError, match=expected_message):
        roll_expression(parse_expression(notation), ScriptedRandom(1))
