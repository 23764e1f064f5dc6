"""Builds and updates one character, named Ana."""

from tests.features.rules.support import Game

CLASSES = (
    "barbarian", "bard", "cleric", "druid", "fighter", "monk", "paladin", "ranger", "rogue", "sorcerer", "warlock",
    "wizard",
)  # fmt: skip
RACES = (
    "Hill Dwarf", "High Elf", "Lightfoot Halfling", "Human", "Dragonborn", "Rock Gnome", "Half-Elf", "Half-Orc",
    "Tiefling",
)  # fmt: skip


def build_scores(**scores):
    return dict.fromkeys(("str", "dex", "con", "int", "wis", "cha"), 10) | scores


def create_game(class_name=None, foes=(), **arguments):
    """The default race is Tiefling, which changes only Intelligence and Charisma."""
    return Game({"Ana": {"class": class_name, "race": "Tiefling", **arguments}}, foes)


def create_sheet(class_name=None, **arguments):
    return create_game(class_name, **arguments).get_sheet("Ana")


def update_sheet(game, **changes):
    game.state.ruleset.update_sheet(game.state, game["Ana"], changes)
    return game.get_sheet("Ana")


def index_attacks(sheet):
    return {attack["name"]: (attack["attack_bonus"], attack["damage"]) for attack in sheet["attacks"]}
