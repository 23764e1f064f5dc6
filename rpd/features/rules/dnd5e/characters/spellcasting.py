"""Spell slots, the limits on known and prepared spells, and each class's `Spellcasting`."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import zip_longest

from rpd.features.rules.dnd5e.characters.classes import compute_modifier, get_class, get_level_row
from rpd.features.rules.dnd5e.characters.pools import Pool, assign_selections
from rpd.features.rules.dnd5e.schema import Grant, Resource
from rpd.features.rules.dnd5e.sheet import CharacterSheet, ClassLevels
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import Spellcasting

SPELLBOOK = "Spellbook"
HALF_CASTERS = ("paladin", "ranger")
PREPARING_CLASSES = ("cleric", "druid", "paladin", "wizard")
RITUAL_CLASSES = ("bard", "cleric", "druid", "wizard")
MAGICAL_SECRETS_LEVELS = (10, 14, 18)
PREFERRED_SPELLS = (
    "eldritch-blast", "fire-bolt", "sacred-flame", "vicious-mockery", "produce-flame", "guidance", "mage-hand",
    "light", "ray-of-frost", "magic-missile", "healing-word", "cure-wounds", "hunters-mark", "shield", "bless",
    "guiding-bolt", "mage-armor", "sleep", "burning-hands", "hellish-rebuke", "thunderwave", "faerie-fire",
    "entangle", "shield-of-faith", "detect-magic", "scorching-ray", "spiritual-weapon", "hold-person", "misty-step",
    "shatter", "moonbeam", "lesser-restoration", "fireball", "spirit-guardians", "call-lightning", "counterspell",
    "revivify", "hypnotic-pattern", "haste", "dispel-magic", "ice-storm", "banishment", "greater-invisibility",
    "blight", "cone-of-cold", "flame-strike", "mass-cure-wounds", "hold-monster", "chain-lightning", "heal",
    "disintegrate", "finger-of-death", "fire-storm", "sunburst", "power-word-stun", "meteor-swarm", "mass-heal",
    "power-word-kill",
)  # fmt: skip
"""The spells that defaults select first."""


def list_casting_classes(sheet: CharacterSheet) -> list[ClassLevels]:
    return [entry for entry in sheet.classes if _get_class_slots(entry)]


def _get_class_slots(entry: ClassLevels) -> dict[int, int]:
    row = get_level_row(entry).get("spellcasting", {})
    return {level: count for level in range(1, 10) if (count := row.get(f"spell_slots_level_{level}"))}


def build_slot_grants(sheet: CharacterSheet) -> Iterator[Grant]:
    casters = [entry for entry in list_casting_classes(sheet) if entry.index != "warlock"]
    if len(casters) > 1:  # The multiclass table equals the wizard's.
        level = sum(entry.level // 2 if entry.index in HALF_CASTERS else entry.level for entry in casters)
        casters = [ClassLevels(index="wizard", level=level)]
    for entry in casters:
        slots = _get_class_slots(entry).items()
        yield Grant(
            "Spell Slots", resources=tuple(Resource(f"spell_slot_{level}", str(count)) for level, count in slots)
        )
    if warlock_level := sheet.get_class_level("warlock"):
        [(level, count)] = _get_class_slots(ClassLevels(index="warlock", level=warlock_level)).items()
        resource = Resource("pact_slot", str(count), "short_rest")
        yield Grant("Pact Magic", resources=(resource,), variables=(("PACT_LEVEL", level),))


@cache
def list_spell_options(class_index: str | None, min_level: int, max_level: int) -> tuple[str, ...]:
    """Return a class's spells (None selects all), alternating between spell levels so that any prefix is varied."""
    spells = load_table("spells")
    extra = [
        entry["spell"]["index"] for entry in load_table("subclasses")["fiend"]["spells"] if class_index == "warlock"
    ]
    indexes = [
        index
        for index in dict.fromkeys([*PREFERRED_SPELLS, *spells])
        if class_index is None
        or index in extra
        or any(entry["index"] == class_index for entry in spells[index]["classes"])
    ]
    by_level = (
        [index for index in indexes if spells[index]["level"] == level] for level in range(min_level, max_level + 1)
    )
    return tuple(index for row in zip_longest(*by_level) for index in row if index)


def list_known_pools(sheet: CharacterSheet) -> list[Pool]:
    """Return the pools of `sheet.known_spells`. The spellbook's count is the free spells, and is not a limit."""
    return [pool for entry in list_casting_classes(sheet) for pool in _build_known_pools(entry) if pool.count]


def _build_known_pools(entry: ClassLevels) -> Iterator[Pool]:
    row, name = get_level_row(entry)["spellcasting"], get_class(entry.index)["name"]
    max_level = max(_get_class_slots(entry))
    options = list_spell_options(entry.index, 1, max_level)
    yield Pool(f"{name} cantrips", entry.index, row.get("cantrips_known", 0), list_spell_options(entry.index, 0, 0))
    secret_count = 2 * sum(entry.level >= level for level in MAGICAL_SECRETS_LEVELS) if entry.index == "bard" else 0
    yield Pool(f"{name} spells", entry.index, row.get("spells_known", 0) - secret_count, options)
    if entry.index == "wizard":
        yield Pool(SPELLBOOK, entry.index, 4 + 2 * entry.level, options)
    if entry.subclass == "lore" and entry.level >= 6:
        any_spells = (*list_spell_options(None, 1, max_level), *list_spell_options(None, 0, 0))
        yield Pool("Magical Secrets", entry.index, secret_count + 2, any_spells)


def list_prepared_pools(sheet: CharacterSheet, scores: Mapping[str, int]) -> list[Pool]:
    pools = []
    for entry in list_casting_classes(sheet):
        if entry.index in PREPARING_CLASSES:
            level = entry.level // 2 if entry.index in HALF_CASTERS else entry.level
            count = max(1, level + compute_modifier(scores[_get_casting_ability(entry)]))
            options = list_spell_options(entry.index, 1, max(_get_class_slots(entry)))
            if entry.index == "wizard":
                options = tuple(index for index in options if index in sheet.known_spells)
            pools.append(Pool(f"{get_class(entry.index)['name']} prepared spells", entry.index, count, options))
    return pools


def _get_casting_ability(entry: ClassLevels) -> str:
    return str(get_class(entry.index)["spellcasting"]["spellcasting_ability"]["index"])


def derive_spellcasting(
    sheet: CharacterSheet, scores: Mapping[str, int], proficiency_bonus: int
) -> Iterator[Spellcasting]:
    """Yield one source for each class. A spell that fits no pool belongs to the first class."""
    known = assign_selections(sheet.known_spells, list_known_pools(sheet))
    prepared = assign_selections(sheet.prepared_spells, list_prepared_pools(sheet, scores))
    spellbook = list_spell_options("wizard", 1, 9) if sheet.get_class_level("wizard") else ()
    unassigned = [*(index for index in known.unassigned if index not in spellbook), *prepared.unassigned]
    selected = known.selected | prepared.selected
    for position, entry in enumerate(list_casting_classes(sheet)):
        pools = [pool for pool in selected if pool.source == entry.index and pool.name != SPELLBOOK]
        spells = [*(index for pool in pools for index in selected[pool]), *(unassigned if position == 0 else ())]
        readable = [*spells, *(index for index in sheet.known_spells if entry.index == "wizard" and index in spellbook)]
        rituals = [
            index for index in readable if entry.index in RITUAL_CLASSES and load_table("spells")[index]["ritual"]
        ]
        ability = _get_casting_ability(entry)
        bonus = proficiency_bonus + compute_modifier(scores[ability])
        yield Spellcasting(
            entry.index,
            ability,
            8 + bonus,
            bonus,
            sheet.level,
            tuple(dict.fromkeys(spells)),
            tuple(dict.fromkeys(rituals)),
        )
