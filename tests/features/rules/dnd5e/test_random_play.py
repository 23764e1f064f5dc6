"""Plays seeded random legal and illegal actions through `run_transaction`, and checks invariants after each."""

import copy
import random
import re
from collections import Counter

import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.encounters import add_foes, is_decided, play_automatic_turns, start_encounter
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import PARTY
from rpd.features.rules.core.resolver import resolve_actions, run_transaction
from rpd.features.rules.core.storage import COLLECTIONS
from rpd.features.rules.dnd5e.conditions import CONDITIONS, has_condition
from rpd.features.rules.dnd5e.economy import compute_resource_maximum
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.ruleset import load_ruleset
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import get_statistics

SEED_COUNT = 12
STEP_COUNT = 30
ZONES = ["road", "bridge", "tower"]
PARTY_NAMES = ["Ana", "Bo", "Cy"]
_MEMBER = f"(?:{'|'.join(PARTY_NAMES)})"
PUBLIC_NUMBERS = re.compile(
    rf"\d+ (?:\w+ )?damage|regains \d+ hit points|level \d+|Round \d+|\d+/Day"
    rf"|^{_MEMBER} attacks .*?rolling -?\d+|attacks {_MEMBER} \D*against AC \d+|against DC -?\d+"
    rf"|^{_MEMBER} becomes .*"
)
"""The numbers that a public line about a foe may hold. The DC that a foe rolls against is not its own."""


class RandomGame:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.records = {collection: {} for collection in COLLECTIONS}
        self.class_index = sorted(load_table("classes"))[seed % 12]
        self.commit(self.run(self.create_encounter))

    def create_encounter(self, state):
        generator = random.Random(state.dice.roll_die(10**6))
        classes = [self.class_index, *generator.sample(sorted(load_table("classes")), 2)]
        for name, class_index in zip(PARTY_NAMES, classes, strict=True):
            race = generator.choice(sorted(load_table("races")))
            arguments = {"class": class_index, "race": race, "level": generator.randint(1, 20)}
            state.add_creature(state.ruleset.create_character(state, name, arguments))
        zones = ZONES[: generator.randint(1, 3)]
        monsters = generator.sample(sorted(load_table("monsters")), 3)
        add_foes(state, [{"name": index, "zone": generator.choice(zones)} for index in monsters])
        surprised = generator.choice([[], ["foes"], ["Bo"]])
        start_encounter(state, zones=zones, is_automatic=generator.random() < 0.6, surprised=surprised)
        play_automatic_turns(state)

    def run(self, operation):
        """Answer each reaction prompt at random, and return the final resolution without storing it."""
        seed, answers = self.random.random(), []
        while True:
            resolution = run_transaction(
                load_ruleset(), self.records, random.Random(seed).randrange, operation, answers
            )
            if not resolution.pending_reaction:
                assert_bounds(resolution.state)
                assert_privacy(resolution)
                return resolution
            assert resolution.changes == []
            answers.append(self.random.random() < 0.7)

    def resolve(self, *actions):
        return self.run(lambda state: resolve_actions(state, actions))

    def commit(self, resolution):
        self.state = resolution.state
        for collection, key, record in resolution.changes:
            self.records[collection][key] = record
            if record is None:
                del self.records[collection][key]

    def add_targets(self, legal):
        count = self.random.randint(1, max(1, min(legal.max_targets, len(legal.target_names))))
        targets = self.random.sample(legal.target_names, count) if legal.target_names else []
        zone = self.state.creatures[targets[0]].zone if targets else None
        targets = tuple(name for name in targets if self.state.creatures[name].zone == zone)
        return legal.action.model_copy(update={"targets": targets})

    def build_arbitrary_action(self):
        choose, names = self.random.choice, [*self.state.creatures, "Nobody"]
        return Action(
            type=choose([*self.state.ruleset.action_types, "damage", "heal", "add_condition"]),
            actor=choose([*names, *[self.state.encounter.current] * 5]),
            target=choose(names),
            zone=choose([None, *ZONES]),
            amount=choose([-1, 3, "4d10", 60]),
            condition=choose(list(CONDITIONS)),
            ability=choose([None, "dex"]),
            spell=choose([None, "Fire Bolt", "Cure Wounds"]),
        )


def assert_bounds(state):
    for creature in state.creatures.values():
        assert 0 <= creature.hit_points <= compute_max_hit_points(state, creature), creature
        assert creature.temporary_hit_points >= 0, creature
        is_regenerating = "REGENERATION" in get_statistics(creature).variables and has_condition(
            creature, "unconscious"
        )
        assert creature.status == "fled" or is_regenerating or creature.is_active == (creature.hit_points > 0), creature
        assert creature.status not in ("dying", "stable") or has_condition(creature, "unconscious"), creature
        for name in get_statistics(creature).resources:
            assert 0 <= creature.spent.get(name, 0) <= compute_resource_maximum(creature, name), (creature, name)


def assert_privacy(resolution):
    foe_names = [name for name, creature in resolution.state.creatures.items() if creature.side != PARTY]
    for result in resolution.results:
        public = result.to_json(is_public=True)
        assert not [roll for roll in public["rolls"] if roll["actor"] in foe_names]
        for line in public["lines"]:
            if any(name in line for name in foe_names):
                remainder = re.sub("|".join(map(re.escape, foe_names)), "Foe", line)
                assert not re.search(r"\d", PUBLIC_NUMBERS.sub("", remainder)), line
        for fact in public["facts"]:
            if fact.get("actor") in foe_names or fact.get("target") in foe_names:
                allowed_keys = {"amount", "level"} | ({"total"} if fact.get("actor") in PARTY_NAMES else set())
                assert {key for key, value in fact.items() if type(value) is int} <= allowed_keys, fact


@pytest.mark.parametrize("seed", [*range(SEED_COUNT), 18, 25])
def test_random_play_keeps_the_invariants(seed):
    game, counts = RandomGame(seed), Counter()
    for _ in range(STEP_COUNT):
        actor, ruleset = game.state.get_actor(None), game.state.ruleset
        legal_actions = ruleset.list_legal_actions(game.state, actor)
        unavailable = ruleset.list_unavailable_actions(game.state, actor)
        assert not {entry.label for entry in unavailable} & {legal.label for legal in legal_actions}
        actions = [game.add_targets(legal) for legal in legal_actions]
        resolutions = [game.resolve(action) for action in actions]
        snapshot = copy.deepcopy(game.records)
        try:
            resolutions.append(game.resolve(*actions[:1], game.build_arbitrary_action()))
        except IllegalAction:
            counts["illegal"] += 1
        assert game.records == snapshot
        if game.random.random() < 0.4:
            resolutions = []
        game.commit(game.random.choice(resolutions + resolutions[-1:] * 3 or [game.resolve(Action(type="end_turn"))]))
        if is_decided(game.state) and counts["illegal"]:
            break
    assert counts["illegal"]
