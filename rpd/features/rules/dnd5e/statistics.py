"""The derived statistics that both a character sheet and a monster produce."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from rpd.features.rules.core.dice import Variables
from rpd.features.rules.core.records import Creature, Sheet
from rpd.features.rules.dnd5e.schema import Ability, Grant, Modifier, Resource, Trigger
from rpd.features.rules.dnd5e.sheet import is_monster_sheet, parse_character_sheet
lazy from rpd.features.rules.dnd5e.characters.derivation import derive_character_statistics
lazy from rpd.features.rules.dnd5e.class_features.wild_shape import derive_form_statistics
lazy from rpd.features.rules.dnd5e.monsters.derivation import derive_monster_statistics
lazy from rpd.features.rules.dnd5e.spells.reactions import add_reaction_spells

ABILITY_NAMES = frozendict(
    str="Strength", dex="Dexterity", con="Constitution", int="Intelligence", wis="Wisdom", cha="Charisma"
)
THIEVES_TOOLS = "thieves-tools"
SKILL_ABILITIES = frozendict(
    (skill, ability)
    for ability, skills in {
        "str": ("athletics",),
        "dex": ("acrobatics", "sleight-of-hand", "stealth"),
        "int": ("arcana", "history", "investigation", "nature", "religion"),
        "wis": ("animal-handling", "insight", "medicine", "perception", "survival"),
        "cha": ("deception", "intimidation", "performance", "persuasion"),
    }.items()
    for skill in skills
)
CHECK_ABILITIES = frozendict({**SKILL_ABILITIES, THIEVES_TOOLS: "dex"})
"""The default ability of each skill and tool."""


@dataclass(frozen=True, slots=True)
class Spellcasting:
    """One source of spells: a class, a race or a monster's trait."""

    source: str
    ability: str
    save_dc: int
    attack_bonus: int
    caster_level: int
    spells: tuple[str, ...] = ()
    """The SRD indexes that can be cast now, including cantrips."""
    rituals: tuple[str, ...] = ()
    innate_resources: Mapping[str, str] = frozendict()
    """For a spell that needs no slot, the resource that it spends. An empty name is at will."""
    innate_levels: Mapping[str, int] = frozendict()
    """For a spell of `innate_resources`, the level at which it is cast if that exceeds its own."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """Values before modifiers. `modifiers.compute_value` returns the effective ones."""

    scores: Mapping[str, int]
    max_hit_points: int
    armor_class: int
    proficiency_bonus: int = 2
    level: int = 1
    speed: int = 30
    size: str = "medium"
    save_proficiencies: Mapping[str, int] = frozendict()
    """The amount added to the ability modifier, by ability."""
    skill_proficiencies: Mapping[str, int] = frozendict()
    """The amount added to the ability modifier, by skill."""
    tags: frozenset[str] = frozenset()
    """The creature type and equipment state, such as `undead`, `armor`, `heavy_armor` and `shield`."""
    attacks: tuple[Ability, ...] = ()
    spellcasting: tuple[Spellcasting, ...] = ()
    grants: tuple[Grant, ...] = ()
    base_variables: Variables = field(default_factory=frozendict)

    def add_grants(self, grants: Iterable[Grant]) -> Statistics:
        return replace(self, grants=(*self.grants, *grants))

    @cached_property
    def variables(self) -> dict[str, int]:
        """`STR` to `CHA` (modifiers), `PROF`, `LEVEL`, `base_variables` and the variables of `grants`."""
        variables = {ability.upper(): (score - 10) // 2 for ability, score in self.scores.items()}
        variables |= {"PROF": self.proficiency_bonus, "LEVEL": self.level, **self.base_variables}
        return variables | {name: value for grant in self.grants for name, value in grant.variables}

    @cached_property
    def abilities(self) -> dict[str, Ability]:
        return {ability.name: ability for grant in self.grants for ability in grant.abilities}

    @cached_property
    def resources(self) -> dict[str, Resource]:
        return {resource.name: resource for grant in self.grants for resource in grant.resources}

    @cached_property
    def observed_hooks(self) -> frozenset[str]:
        """The hooks with a trigger that another creature's event fires."""
        return frozenset(trigger.hook for grant in self.grants for trigger in grant.triggers if trigger.scope != "self")

    @cached_property
    def index(self) -> GrantIndex:
        return index_grants(self.grants)


@dataclass(frozen=True, slots=True)
class GrantIndex:
    modifiers: dict[str, list[Modifier]]
    """By `Modifier.on`. Each has a label."""
    triggers: dict[str, list[Trigger]]
    """By `Trigger.hook`."""


def index_grants(grants: Iterable[Grant]) -> GrantIndex:
    index = GrantIndex({}, {})
    for grant in grants:
        for modifier in grant.modifiers:
            index.modifiers.setdefault(modifier.on, []).append(replace(modifier, label=modifier.label or grant.name))
        for trigger in grant.triggers:
            index.triggers.setdefault(trigger.hook, []).append(trigger)
    return index


_MAX_CACHED_SHEETS = 1024
_statistics_by_sheet_id: dict[int, tuple[Sheet, Statistics]] = {}
"""Each entry holds its sheet, so that the id is not reused."""


def get_statistics(creature: Creature) -> Statistics:
    """Cached by identity, because each batch loads new sheets, which `derive_statistics` must compare by value."""
    sheet = creature.form or creature.sheet
    entry = _statistics_by_sheet_id.get(id(sheet))
    if entry is None:
        if len(_statistics_by_sheet_id) >= _MAX_CACHED_SHEETS:
            _statistics_by_sheet_id.clear()
        entry = _statistics_by_sheet_id[id(sheet)] = sheet, derive_statistics(sheet)
    return entry[1]


@lru_cache(maxsize=1024)
def derive_statistics(sheet: Sheet) -> Statistics:
    if "druid" in sheet:
        return derive_form_statistics(sheet)
    if is_monster_sheet(sheet):
        return add_reaction_spells(derive_monster_statistics(sheet))
    return add_reaction_spells(derive_character_statistics(parse_character_sheet(sheet)))
