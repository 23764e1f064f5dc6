"""Dice notation: `parse_expression` parses it, and `roll_expression` evaluates the result."""

from rpd.game.dice.grammar import parse_expression
from rpd.game.dice.rolling import roll_expression
from rpd.game.dice.totals import list_possible_totals

__all__ = ["list_possible_totals", "parse_expression", "roll_expression"]
