"""Creatures whose numbers are worked out by hand from the SRD.

SOLDIER: AC 18, 12 hit points, STR +3, DEX +2, CON +2, WIS +1, Athletics +5, longsword +5 (1d8+3).
Goblin: AC 15, 7 hit points, DEX +2, passive Perception 9, scimitar +4 (1d6+2).
Ogre: Large, AC 11, 59 hit points, STR +4, DEX -1, passive Perception 8, greatclub +6 (2d8+4).
"""

import pytest

from rpd.features.rules.core.errors import IllegalAction
from tests.features.rules.support import FIGHTER, list_facts

SOLDIER = FIGHTER | {"skills": ["Athletics", "Perception"], "choices": {"Fighting Style": "Great Weapon Fighting"}}


def get_fact(result, kind):
    return list_facts(result, kind)[-1]


def get_attack_mode(game, actor, **fields):
    return get_fact(game.resolve("attack", actor, **fields), "attack")["mode"]


def expect_error(game, code, action_type, actor=None, **fields):
    with pytest.raises(IllegalAction) as raised:
        game.resolve(action_type, actor, **fields)
    assert raised.value.code == code
    return raised.value
