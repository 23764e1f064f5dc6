"""Initiative, and what happens at the boundaries of a turn."""

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import compile_effect, is_incapacitated
from rpd.features.rules.dnd5e.d20 import roll_check, roll_save
from rpd.features.rules.dnd5e.damage import roll_death_save
from rpd.features.rules.dnd5e.economy import recharge_resources
from rpd.features.rules.dnd5e.effects import remove_effect
from rpd.features.rules.dnd5e.events import Event, get_variables
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.triggers import fire_hook


def roll_initiative(state: GameState, creature: Creature) -> float:
    """The Dexterity score breaks ties."""
    total = roll_check(state, creature, "dex", tags=("initiative",)).total
    fire_hook("initiative", Event(state, creature))
    return total + get_statistics(creature).scores["dex"] / 100


def start_turn(state: GameState, creature: Creature) -> None:
    recharge_resources(creature, "turn")
    if creature.status == "dying":
        roll_death_save(state, creature)
    if creature.is_present:
        fire_hook("turn_start", Event(state, creature))


def finish_turn(state: GameState, creature: Creature) -> None:
    fire_hook("turn_end", Event(state, creature))
    for effect in tuple(creature.effects):
        definition = compile_effect(effect.definition).definition
        if (save := definition.repeat_save) and creature.is_present and effect in creature.effects:
            dc = evaluate_formula(save.dc, get_variables(creature, effect))
            source = state.creatures.get(effect.source or "")
            tags = (effect.name, *definition.conditions, *(("spell",) if "SLOT" in effect.variables else ()))
            if roll_save(state, creature, save.ability, dc, other=source, tags=tags).is_success:
                remove_effect(state, creature, effect)


def can_act(state: GameState, creature: Creature) -> bool:
    return not is_incapacitated(creature)
