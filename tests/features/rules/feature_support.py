"""Builds the games of the class feature tests.

Ana is human by default, with STR 16 (+3), DEX 14 (+2), CON 14 (+2), INT 14 (+2), WIS 14 (+2) and CHA 16 (+3).
An ogre has AC 11, 59 hit points, DEX -1, CON +3 and WIS -2. Its greatclub is +6 to hit, for 2d8+4.
"""

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.economy import count_remaining_resource
from tests.features.rules.support import FIGHTER, Game

ABILITIES = {"str": 15, "dex": 13, "con": 13, "int": 13, "wis": 13, "cha": 15}


def build_game(class_index, level, *equipment, foes=("Ogre",), has_ally=False, **arguments):
    """The ally is Bo, a level 5 fighter with 44 hit points and AC 18."""
    ana = {"class": class_index, "level": level, "race": "human", "abilities": ABILITIES}
    ana |= {"equipment": list(equipment) or ["Dagger"], **arguments}
    return Game({"Ana": ana, **({"Bo": FIGHTER | {"level": 5}} if has_ally else {})}, foes)


def count_remaining(game, resource):
    return count_remaining_resource(game["Ana"], resource)


def measure_damage(game, target, /, *arguments, **fields):
    """Return the hit points that `target` loses to one action."""
    hit_points = game[target].hit_points
    game.resolve(*arguments, **fields)
    return hit_points - game[target].hit_points


def assert_illegal(game, code, *arguments, **fields):
    with pytest.raises(IllegalAction) as raised:
        game.resolve(*arguments, **fields)
    assert raised.value.code == code
