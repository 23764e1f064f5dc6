"""Plays TOML rulesets through the core's transactions, with scripted dice and a JSON round trip of every record."""

import json
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import pytest

from rpd.features.rules.catalog import SHIPPED_DIRECTORY, RulesetCatalog
from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.encounters import add_foes, play_automatic_turns, start_encounter
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.resolver import resolve_actions, run_transaction
from rpd.features.rules.core.storage import load_state
from rpd.features.rules.declarative.loader import load_ruleset

CATALOG = RulesetCatalog(SHIPPED_DIRECTORY)


class Campaign:
    def __init__(self, ruleset, randbelow=None):
        """`ruleset` is a shipped name or a path. Without `randbelow`, each call must consume exactly its `faces`."""
        self.ruleset = load_ruleset(ruleset) if isinstance(ruleset, Path) else CATALOG.get_ruleset(ruleset)
        self.records = defaultdict(dict)
        self.randbelow = randbelow

    def run_operation(self, operation, faces=(), reaction_answers=()):
        remaining_faces = list(faces)

        def pop_face(sides):
            assert 1 <= remaining_faces[0] <= sides
            return remaining_faces.pop(0) - 1

        resolution = run_transaction(
            self.ruleset, self.records, self.randbelow or pop_face, operation, reaction_answers
        )
        assert not remaining_faces
        for collection, key, record in resolution.changes:
            self.records[collection][key] = json.loads(json.dumps(record))
            if record is None:
                del self.records[collection][key]
        return resolution

    def load_state(self):
        return load_state(self.ruleset, self.records, Dice(None))

    def create_sheet(self, name, **arguments):
        self.run_operation(lambda state: state.add_creature(self.ruleset.create_character(state, name, arguments)))
        return self.get_sheet(name)

    def update_sheet(self, name, **arguments):
        self.run_operation(lambda state: self.ruleset.update_sheet(state, state.get_creature(name), arguments))
        return self.get_sheet(name)

    def get_sheet(self, name):
        state = self.load_state()
        return self.ruleset.describe_sheet(state, state.get_creature(name))

    def get_resource(self, name, resource):
        return self.get_sheet(name)["resources"][resource]["current"]

    def list_legal_actions(self, name):
        state = self.load_state()
        return self.ruleset.list_legal_actions(state, state.get_creature(name))

    def resolve_reference(self, name, reference):
        state = self.load_state()
        return self.ruleset.resolve_reference(state, state.get_creature(name), reference)

    def start_encounter(self, *monsters, faces=(), **options):
        def start(state):
            add_foes(state, monsters)
            start_encounter(state, **options)
            play_automatic_turns(state)

        return self.run_operation(start, faces).results[-1]

    def resolve_batch(self, *actions, faces=()):
        return self.run_operation(
            lambda state: resolve_actions(state, list(map(Action.model_validate, actions))), faces
        ).results

    def resolve_action(self, action_type, faces=(), **fields):
        return self.resolve_batch({"type": action_type, **fields}, faces=faces)[0]

    def enumerate_outcomes(self, **action):
        """Return the exact probability of each outcome of the check `action`, over every sequence of dice."""
        probabilities, prefixes = Counter(), [()]
        while prefixes:
            faces, side_counts = list(prefixes.pop()), []

            def choose_face(sides, faces=faces, side_counts=side_counts):
                if len(side_counts) == len(faces):
                    prefixes.extend((*faces, face) for face in range(1, sides))
                    faces.append(0)
                side_counts.append(sides)
                return faces[len(side_counts) - 1]

            state = load_state(self.ruleset, self.records, Dice(choose_face))
            [result] = resolve_actions(state, [Action(type="check", **action)])
            probability = Fraction(1)
            for sides in side_counts:
                probability /= sides
            probabilities[get_fact(result, "check")["outcome"]] += probability
        return dict(probabilities)


def get_fact(result, kind):
    return next(fact for fact in result.facts if fact["kind"] == kind)


def expect_illegal_action(code, function, *arguments, **keywords):
    with pytest.raises(IllegalAction) as raised:
        function(*arguments, **keywords)
    assert raised.value.code == code, raised.value.message
    return raised.value
