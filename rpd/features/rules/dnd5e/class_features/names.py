"""Maps the feature names that players and models type to abilities."""

import re
from collections.abc import Collection

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.class_features.choices import resolve_features
from rpd.features.rules.dnd5e.class_features.parameters import build_feature_key, find_variant
from rpd.features.rules.dnd5e.sheet import is_monster_sheet, parse_character_sheet

_SLOT_CONVERSIONS = ("Create Spell Slot", "Convert Spell Slot")
GROUPS = frozendict(
    {
        "channel divinity": ("Turn Undead", "Preserve Life", "Sacred Weapon", "Turn the Unholy"),
        "font of magic": _SLOT_CONVERSIONS,
        "flexible casting": _SLOT_CONVERSIONS,
    }
)
"""The abilities that `kind` selects among, by the key of their parent feature."""
ALIASES = frozendict(
    {
        "creating spell slots": "Create Spell Slot",
        "converting spell slot": "Convert Spell Slot",
        "create": "Create Spell Slot",
        "convert": "Convert Spell Slot",
        "smite": "Divine Smite",
        "revert": "Revert Form",
    }
)


def normalize_feature_name(action: Action, ability_names: Collection[str]) -> Action:
    """Return `action` with `feature` set to a member of `ability_names`, if its text identifies one.

    In `Wild Shape: Wolf` or `Wild Shape (Wolf)`, the suffix becomes `kind`.
    """
    text = action.feature or action.item or ""
    if text in ability_names:
        return action if action.feature else action.model_copy(update={"feature": text})
    names = {build_feature_key(name): name for name in ability_names}
    names |= {alias: name for alias, name in ALIASES.items() if name in ability_names}
    head, *tail = re.split(r"\s*(?:[:(]| - )\s*", text.removesuffix(")"), maxsplit=1)
    variant = tail[0] if tail else find_variant(action)
    for candidate in (text, f"{head}: {variant}", variant or ""):
        if name := names.get(build_feature_key(candidate)):
            is_named_by_variant = candidate == variant and build_feature_key(head) in names
            if not is_named_by_variant or name == "Revert Form":
                return action.model_copy(update={"feature": name})
    if name := names.get(build_feature_key(head)):
        return action.model_copy(update={"feature": name, "kind": variant})
    return action.model_copy(update={"feature": _select_group_member(head, variant, ability_names) or text})


def _select_group_member(group: str, variant: str | None, ability_names: Collection[str]) -> str | None:
    """With no `variant`, the first of the abilities named `GROUP: ...` is the default."""
    key = build_feature_key(group)
    if members := [name for name in GROUPS.get(key, ()) if name in ability_names]:
        return match_name(variant, members, "kind")
    by_suffix = {
        name.partition(": ")[2]: name for name in ability_names if build_feature_key(name).startswith(f"{key}:")
    }
    return by_suffix[match_name(variant or next(iter(by_suffix)), by_suffix, "kind")] if by_suffix else None


def report_passive_feature(state: GameState, creature: Creature, name: str) -> bool:
    """Skip a `use` of a feature that `creature` has but never activates. Return whether `name` is one."""
    if is_monster_sheet(creature.sheet):
        return False
    for feature in resolve_features(parse_character_sheet(creature.sheet)).features:
        mechanics = feature.mechanics
        if build_feature_key(feature.name) == build_feature_key(name) and (mechanics.modifiers or mechanics.triggers):
            state.report_line(f"Skipped: {feature.name} needs no use action. It applies when its conditions hold.")
            state.result.is_skipped = True
            return True
    return False
