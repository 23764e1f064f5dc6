"""The stat block of a monster: its SRD entry with the overrides of its sheet applied."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from rpd.features.rules.core.records import Creature, Sheet
from rpd.features.rules.dnd5e.monsters.actions import build_abilities, build_attacks, build_legendary_action, is_attack
from rpd.features.rules.dnd5e.monsters.custom import apply_overrides
from rpd.features.rules.dnd5e.monsters.experience import EXPERIENCE_BY_CHALLENGE
from rpd.features.rules.dnd5e.schema import Ability, Resource
from rpd.features.rules.dnd5e.sheet import is_monster_sheet
from rpd.features.rules.dnd5e.srd import Entry, load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES

type Routine = tuple[str, ...]
"""The action names of one multiattack option, in order."""

_SYMBOLIC_COUNTS = {"Number of Heads": 5, "1d4": 2}


@dataclass(frozen=True, slots=True)
class StatBlock:
    size: str
    type: str
    subtype: str
    hit_points: int
    armor_class: int
    speed: int
    challenge_rating: float
    xp: int
    proficiency_bonus: int
    abilities: Mapping[str, int]
    saves: Mapping[str, int]
    """Total bonuses, as are `skills`."""
    skills: Mapping[str, int]
    resistances: tuple[str, ...]
    immunities: tuple[str, ...]
    vulnerabilities: tuple[str, ...]
    condition_immunities: tuple[str, ...]
    attacks: tuple[Ability, ...]
    actions: tuple[Ability, ...]
    """Includes the legendary actions."""
    routines: tuple[Routine, ...]
    resources: tuple[Resource, ...]
    recharges: Mapping[str, int]
    """The lowest d6 face that restores each resource."""
    traits: tuple[Entry, ...]
    """The special abilities and reactions, each with `name` and `desc`."""


def find_stat_block(creature: Creature) -> StatBlock | None:
    sheet = creature.form or creature.sheet
    return load_stat_block(sheet) if is_monster_sheet(sheet) else None


def get_stat_block(creature: Creature) -> StatBlock:
    return load_stat_block(creature.form or creature.sheet)


@lru_cache(maxsize=1024)
def load_stat_block(sheet: Sheet) -> StatBlock:
    block = _convert_entry(load_table("monsters")[sheet["monster"]])
    return apply_overrides(block, sheet["overrides"]) if "overrides" in sheet else block


def _convert_entry(entry: Entry) -> StatBlock:
    totals = {item["proficiency"]["index"]: item["value"] for item in entry["proficiencies"]}
    attacks: list[Ability] = []
    actions: list[Ability] = []
    for action in entry.get("actions", ()):
        resource = action["name"] if "usage" in action else ""
        if is_attack(action):
            attacks += build_attacks(action, resource)
        elif "multiattack_type" not in action:
            actions += build_abilities(action, resource)
    if any(trait["name"].endswith(" Weapons") and "magical" in trait["desc"] for trait in _list_traits(entry)):
        attacks = [replace(attack, tags=(*attack.tags, "magical")) for attack in attacks]
    known = [*attacks, *actions]
    usages = {action["name"]: action["usage"] for action in entry.get("actions", ()) if "usage" in action}
    return StatBlock(
        size=entry["size"].lower(),
        type="swarm" if entry["type"].startswith("swarm") else entry["type"],
        subtype=entry.get("subtype", ""),
        hit_points=entry["hit_points"],
        armor_class=max(item["value"] for item in entry["armor_class"] if item["type"] not in ("spell", "condition")),
        speed=max(int(speed.split()[0]) for speed in entry["speed"].values() if isinstance(speed, str)),
        challenge_rating=entry["challenge_rating"],
        # Four entries list the experience of a lower challenge rating.
        xp=EXPERIENCE_BY_CHALLENGE[entry["challenge_rating"]] if entry["xp"] else 0,
        proficiency_bonus=entry["proficiency_bonus"],
        abilities={ability: entry[name.lower()] for ability, name in ABILITY_NAMES.items()},
        saves={key[-3:]: total for key, total in totals.items() if key.startswith("saving-throw-")},
        skills={key.removeprefix("skill-"): total for key, total in totals.items() if key.startswith("skill-")},
        resistances=tuple(entry["damage_resistances"]),
        immunities=tuple(entry["damage_immunities"]),
        vulnerabilities=tuple(entry["damage_vulnerabilities"]),
        condition_immunities=tuple(condition["index"] for condition in entry["condition_immunities"]),
        attacks=tuple(attacks),
        actions=(*actions, *(build_legendary_action(action, known) for action in entry.get("legendary_actions", ()))),
        routines=tuple(_list_routines(entry, {ability.name for ability in known})),
        resources=tuple(build_resource(name, usage) for name, usage in usages.items()),
        recharges={name: usage["min_value"] for name, usage in usages.items() if "min_value" in usage},
        traits=_list_traits(entry),
    )


def _list_traits(entry: Entry) -> tuple[Entry, ...]:
    return (*entry.get("special_abilities", ()), *entry.get("reactions", ()))


def build_resource(name: str, usage: Entry) -> Resource:
    return Resource(name, str(usage.get("times", 1)), "long_rest" if usage["type"] == "per day" else "short_rest")


def _list_routines(entry: Entry, known_names: set[str]) -> Iterator[Routine]:
    """Yield each multiattack option whose steps are all in `known_names`."""
    for action in entry.get("actions", ()):
        if "multiattack_type" not in action:
            continue
        options = action["action_options"]["from"]["options"] if "action_options" in action else ()
        for steps in [option.get("items", [option]) for option in options] or [action["actions"]]:
            routine = tuple(
                _match_action_name(step["action_name"], known_names)
                for step in steps
                for _ in range(int(_SYMBOLIC_COUNTS.get(step["count"], step["count"])))
            )
            if all(routine):
                yield routine


def _match_action_name(name: str, known_names: set[str]) -> str:
    """The data spells some steps with a different form qualifier or plural than the action that they refer to."""
    stem = name.partition(" (")[0].removesuffix("s")
    matches = sorted(known for known in known_names if known.partition(" (")[0].removesuffix("s") == stem)
    return name if name in known_names else next(iter(matches), "")
