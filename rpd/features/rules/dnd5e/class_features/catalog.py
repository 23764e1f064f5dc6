"""Joins the SRD's lists of features and traits with their mechanics in `data/`."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, with_config

from rpd.features.rules.dnd5e.schema import Ability, Cost, Modifier, Resource, Trigger
from rpd.features.rules.dnd5e.srd import Entry, load_table

type Recharge = Literal["at_will", "short_rest", "long_rest"]

BONUS_ACTION = Cost("bonus_action")
RACES = "races"
INVOCATIONS = "Eldritch Invocations"
_NON_CHOICE_PREFIXES = ("Channel Divinity", "Flexible Casting")
_reject_unknown_fields = with_config(ConfigDict(extra="forbid"))


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class GrantedSpell:
    index: str
    level: int = 1
    """The character level that unlocks it."""
    recharge: Recharge | None = "at_will"
    """None makes it an ordinary known spell."""
    needs_slot: bool = False
    slot_level: int = 0
    """The level at which it is cast with no slot, if that exceeds its own."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Choice:
    counts: Mapping[int, int]
    """The number of selections, by the level that it applies from."""
    name: str = ""
    """The key in `CharacterSheet.choices`. Defaults to the feature's name."""
    options: tuple[str, ...] = ()
    """Defaults to the spells of `spell_list`, or to the feature's options in the SRD."""
    defaults: tuple[str, ...] = ()
    spell_list: str = ""
    """A class index or `any`."""
    spell_levels: tuple[int, ...] = ()
    recharge: Recharge | None = None
    """Set if the selected spells need no slot."""


@_reject_unknown_fields
@dataclass(frozen=True, slots=True)
class Mechanics:
    modifiers: tuple[Modifier, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    abilities: tuple[Ability, ...] = ()
    resources: tuple[Resource, ...] = ()
    scaling: Mapping[str, Mapping[int, int]] = frozendict()
    """Formula variables, each by the level that its value applies from. Across classes, the highest value applies."""
    unlimited_level: int = 21
    """The level from which `abilities` spend no resource."""
    standard_actions: tuple[str, ...] = ()
    """The action types that can also be taken for `standard_action_cost`."""
    standard_action_cost: Cost = BONUS_ACTION
    saves: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    spells: tuple[GrantedSpell, ...] = ()
    spell_ability: str = ""
    """Defaults to the spellcasting ability of the class."""
    choice: Choice | None = None
    transform: str = ""
    """A key of `transforms.TRANSFORMS`."""
    is_enforced_elsewhere: bool = False
    """Whether the character builder or the code of another feature enforces it."""
    note: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Feature:
    source: str
    """A class index, or `RACES`."""
    name: str
    level: int
    option_of: str
    """The feature that offers this one as an option, or empty."""
    entry: Entry
    mechanics: Mechanics


def get_scaled_value(values: Mapping[int, int], level: int) -> int:
    return max((value for first_level, value in values.items() if first_level <= level), default=0)


@cache
def load_mechanics(source: str) -> Mapping[str, Mechanics]:
    text = (files(__package__) / "data" / f"{source}.toml").read_text(encoding="utf-8")
    return _get_adapter().validate_python(tomllib.loads(text))


@cache
def _get_adapter() -> TypeAdapter[dict[str, Mechanics]]:
    return TypeAdapter(dict[str, Mechanics])


@cache
def list_features(source: str) -> tuple[Feature, ...]:
    """Return each feature of a class and its subclass once, at its first level, or every racial trait."""
    mechanics = {**load_mechanics("common"), **load_mechanics(source)}
    features: dict[str, Feature] = {}
    for entry in _list_entries(source):
        option_of, name = _parse_name(entry["name"])
        features.setdefault(
            name, Feature(source, name, entry.get("level", 1), option_of, entry, mechanics.get(name, Mechanics()))
        )
    return tuple(features.values())


def _list_entries(source: str) -> Iterator[Entry]:
    if source == RACES:
        yield from (entry for entry in load_table("traits").values() if "parent" not in entry)
        return
    selectors = {subclass["subclass_flavor"] for subclass in load_table("subclasses").values()}
    for entry in sorted(load_table("features").values(), key=lambda entry: entry["level"]):
        name = entry["name"]
        is_placeholder = name in selectors or name.endswith(" feature") or name.startswith("Dragon Ancestor:")
        if entry["class"]["index"] == source and not is_placeholder:
            yield entry


def _parse_name(srd_name: str) -> tuple[str, str]:
    """Return the feature that offers `srd_name` as an option, and the name without its level-dependent suffix."""
    if srd_name.startswith("Pact of the"):
        return "Pact Boon", srd_name
    name = srd_name if srd_name.startswith("Mystic Arcanum") else re.sub(r" \(.*\)", "", srd_name)
    prefix, _, suffix = name.partition(": ")
    if not suffix or prefix == "Spellcasting":
        return "", prefix
    if prefix in _NON_CHOICE_PREFIXES:
        return "", suffix
    return INVOCATIONS if prefix == "Eldritch Invocation" else prefix, suffix
