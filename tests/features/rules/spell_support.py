"""Builds casters for the spell tests."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.encounters import add_foes
from rpd.features.rules.core.results import Result
from rpd.features.rules.dnd5e.schema import Cost
from rpd.features.rules.dnd5e.spells.casting import cast_spell
from rpd.features.rules.dnd5e.spells.catalog import get_spell
from rpd.features.rules.dnd5e.spells.planning import Casting
from rpd.features.rules.dnd5e.statistics import Spellcasting
from tests.features.rules.support import FIGHTER, Game

CASTING_ABILITIES = {"wizard": "int", "cleric": "wis", "druid": "wis", "ranger": "wis"}


def build_caster(class_name, level, *spells):
    """A human with 16 in the spellcasting ability, Dexterity 14 and Constitution 14, and no armour."""
    abilities = {"str": 9, "dex": 13, "con": 13, "int": 9, "wis": 9, "cha": 9}
    abilities[CASTING_ABILITIES.get(class_name, "cha")] = 15
    arguments = {"class": class_name, "race": "human", "level": level, "abilities": abilities}
    return arguments | {"equipment": ["Dagger"], "spells": list(spells)}


def build_game(class_name, level, spells, foes=("Ogre",), **options):
    """The caster Mia acts first, then the level 1 fighter Ana (12 hit points, AC 18, +5 to hit), then `foes`."""
    return Game({"Mia": build_caster(class_name, level, *spells), "Ana": FIGHTER}, foes, **options)


def add_idle_foes(game, *names):
    """Add foes without starting an encounter."""
    add_foes(game.state, [{"name": name} for name in names])


def cast_without_slot(game, index, level, **fields):
    """Cast any spell as Mia, with DC 15 and +7 to hit, and return the result."""
    game.state.results.append(result := Result("cast", "Mia"))
    casting = Casting(get_spell(index), Spellcasting("test", "int", 15, 7, 17), level, Cost())
    cast_spell(game.state, game["Mia"], casting, Action(type="cast", actor="Mia", spell=index, **fields))
    return result.to_json()
