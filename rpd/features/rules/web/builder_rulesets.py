"""Selects the builder's form and limits by ruleset."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rpd.errors import Forbidden, Invalid
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.ruleset import DeclarativeRuleset
from rpd.features.rules.web import builder_toml
from rpd.features.rules.web.builder_form import Draft, Form
lazy from rpd.features.rules.dnd5e.characters.legality import iter_violations
lazy from rpd.features.rules.web.builder_dnd5e import build_character_form
lazy from rpd.features.rules.web.level_up import build_level_up_form


def build_form(state: GameState, draft: Draft, level_up_name: str = "") -> Form:
    """Return the form of a new character or, with `level_up_name`, of that character's level-up."""
    if level_up_name:
        return build_level_up_form(draft, state, require_leveled_character(state, level_up_name))
    if isinstance(state.ruleset, DeclarativeRuleset):
        return builder_toml.build_ratings_form(draft, state.ruleset.definition)
    return build_character_form(draft)


def require_leveled_character(state: GameState, name: str) -> Creature:
    if isinstance(state.ruleset, DeclarativeRuleset):
        raise Invalid("no_levels", f"The ruleset {state.ruleset.name} has no levels.")
    return require_player_character(state, name)


def require_player_character(state: GameState, name: str) -> Creature:
    """An error lists no foe, because `name` is matched among the player characters only."""
    characters = {creature.name: creature for creature in state.list_party() if creature.is_player}
    return GameState(state.ruleset, state.dice, characters).get_creature(name)


def compute_party_level(state: GameState) -> int:
    """Return the lowest level of the living player characters or, if all are dead, of the dead ones."""
    characters = [creature for creature in state.list_party() if creature.is_player]
    living = [creature for creature in characters if creature.status != "dead"]
    levels = (state.ruleset.describe_sheet(state, creature).get("level", 1) for creature in living or characters)
    return min(levels, default=1)


def check_player_character(state: GameState, creature: Creature, rolled_scores: Sequence[int]) -> None:
    """Raise `Forbidden` unless a player may add `creature` to the party in `state`."""
    if isinstance(state.ruleset, DeclarativeRuleset):
        violations = list(builder_toml.iter_violations(state.ruleset.definition, creature))
    else:
        violations = list(iter_violations(creature, compute_party_level(state), rolled_scores))
    if violations:
        raise Forbidden("illegal_character", f"Only the host can add this character: {'; '.join(violations)}.")


@cache
def load_ready_made_builds() -> dict[str, dict[str, dict[str, list[str]]]]:
    """Return the draft values by ruleset name and build key. This blocks."""
    return tomllib.loads(Path(__file__).with_name("builder_ready_made.toml").read_text("utf-8"))
