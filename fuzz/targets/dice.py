"""Fuzz dice expressions: parsing, rolling and computing the possible totals."""

import json

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice import list_possible_totals, parse_expression, roll_expression

WORDS = "d D dF d% kh kl dh dl r ro ! !! !p >= <= = min max floor( ceil( abs( adv dis # × ÷ ｄ ２ ² 999999"


def build_seeds():
    for dice in "d20+5", "4d6kh3", "2d6 [fire] - 1d4r1", "(1d6*10+1d6)/2", "4dF", "10d10>=8", "d%", "６ｄ６":
        yield dice.encode()


def feed(data):
    expression = parse_expression(data.decode(errors="replace"))
    json.dumps(roll_expression(expression, DeterministicRandom(b"key")), allow_nan=False)
    list_possible_totals(expression)
