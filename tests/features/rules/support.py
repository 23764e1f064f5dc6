"""Builds 5e games with scripted dice."""

import random
from collections import deque
from itertools import repeat

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.encounters import add_foes, start_encounter
from rpd.features.rules.core.resolver import resolve_actions
from rpd.features.rules.core.state import GameState
from rpd.features.rules.core.storage import dump_state, load_state
from rpd.features.rules.dnd5e.ruleset import load_ruleset

FIGHTER = {
    "class": "fighter",
    "race": "human",
    "abilities": {"str": 15, "dex": 13, "con": 14, "int": 8, "wis": 12, "cha": 10},
    "equipment": ["Longsword", "Chain Mail", "Shield"],
    "choices": {"Fighting Style": "Two-Weapon Fighting"},
}


class Game:
    """`party` maps names to `create_sheet` arguments. `foes` holds monster names or `monsters` entries.

    With foes, an encounter starts in the order given, party first. Foes play themselves only if `is_automatic`.
    Every reaction prompt is accepted. Dice that are not scripted come from `seed`.
    """

    def __init__(self, party, foes=(), *, zones=(), is_automatic=False, seed=0):
        self.random = random.Random(seed)
        self.faces = deque()
        self.state = state = GameState(load_ruleset(), Dice(self.draw_face), reaction_answers=repeat(True))
        for name, arguments in party.items():
            state.add_creature(state.ruleset.create_character(state, name, arguments))
        if foes:
            add_foes(state, [{"name": foe} if isinstance(foe, str) else foe for foe in foes])
            self.start_encounter(zones, is_automatic)

    def __getitem__(self, name):
        return self.state.get_creature(name)

    def start_encounter(self, zones, is_automatic):
        # Initiative is rolled in creature order, so replacing the totals fixes the order before the first turn.
        ruleset = self.state.ruleset
        roll_initiative = ruleset.roll_initiative
        ruleset.roll_initiative = lambda state, creature: roll_initiative(state, creature) * 0
        try:
            start_encounter(self.state, zones=zones, is_automatic=is_automatic)
        finally:
            del ruleset.roll_initiative

    def draw_face(self, sides):
        if not self.faces:
            return self.random.randrange(sides)
        face = self.faces.popleft()
        assert 1 <= face <= sides, f"The scripted face {face} is not on a d{sides}."
        return face - 1

    def resolve(self, action_type, actor=None, *, dice=None, **fields):
        """Resolve one action and return its JSON result. If `dice` is given, exactly those faces must be rolled."""
        self.faces = deque(dice or ())
        first_index = len(self.state.dice.history)
        try:
            result = resolve_actions(self.state, [Action(type=action_type, actor=actor, **fields)])[0]
        finally:
            self.faces.clear()
        rolled = self.state.dice.history[first_index:]
        assert dice is None or len(rolled) == len(dice), f"Scripted {dice}, but rolled (sides, face) {rolled}."
        return result.to_json()

    def skip_to_turn(self, name):
        """End turns until the next turn of `name` starts."""
        for _ in self.state.encounter.order:
            self.resolve("end_turn")
            if self.state.is_turn_of(self[name]):
                return
        raise AssertionError(f"{name} had no turn in a full round.")

    def get_sheet(self, name):
        return self.state.ruleset.describe_sheet(self.state, self[name])

    def list_legal_labels(self, name):
        return [legal.label for legal in self.state.ruleset.list_legal_actions(self.state, self[name])]

    def reload_state(self):
        """Round-trip the state through its stored records."""
        self.state = load_state(self.state.ruleset, dump_state(self.state), self.state.dice)
        self.state.reaction_answers = repeat(True)


def list_facts(result, kind):
    return [fact for fact in result["facts"] if fact["kind"] == kind]
