"""Derives a monster's statistics from its stat block."""

import re
from collections.abc import Iterator

from rpd.features.rules.core.records import Sheet
from rpd.features.rules.dnd5e.monsters.actions import LEGENDARY_ACTIONS, WEAKENED_LABEL
from rpd.features.rules.dnd5e.monsters.prose import NOT_YET_SAVED
from rpd.features.rules.dnd5e.monsters.stat_block import StatBlock, load_stat_block
from rpd.features.rules.dnd5e.monsters.traits import build_trait_grant
from rpd.features.rules.dnd5e.schema import Ability, Grant, Modifier, ModifierKind, Resource, Trigger
from rpd.features.rules.dnd5e.srd import Entry, get_entry
from rpd.features.rules.dnd5e.statistics import SKILL_ABILITIES, Spellcasting, Statistics

MULTIATTACK = "Multiattack"
_PHRASE_CLAUSES = {
    "nonmagical": ("weapon", "!magical"),
    "from magic weapons": ("weapon", "magical"),
    "silvered": ("!silvered",),
    "adamantine": ("!adamantine",),
    "good creatures": ("other:good",),
    "stoneskin": ("self:Stoneskin",),
}


def derive_monster_statistics(sheet: Sheet) -> Statistics:
    block = load_stat_block(sheet)
    modifiers = {ability: (score - 10) // 2 for ability, score in block.abilities.items()}
    casters = [_build_spellcasting(block, trait) for trait in block.traits if "spellcasting" in trait]
    traits = [grant for trait in block.traits if (grant := build_trait_grant(trait))]
    return Statistics(
        scores=block.abilities,
        max_hit_points=block.hit_points,
        armor_class=block.armor_class,
        proficiency_bonus=block.proficiency_bonus,
        level=max((spellcasting.caster_level for spellcasting, _ in casters), default=1),
        speed=block.speed,
        size=block.size,
        save_proficiencies={ability: total - modifiers[ability] for ability, total in block.saves.items()},
        skill_proficiencies={skill: total - modifiers[SKILL_ABILITIES[skill]] for skill, total in block.skills.items()},
        tags=frozenset(filter(None, (block.type.lower(), block.subtype))),
        attacks=block.attacks,
        spellcasting=tuple(spellcasting for spellcasting, _ in casters),
        grants=(
            Grant("Stat block", tuple(_list_defenses(block)), abilities=block.actions, resources=block.resources),
            *_list_action_grants(block),
            *traits,
            *(grant for _, grant in casters),
        ),
    )


def _list_defenses(block: StatBlock) -> Iterator[Modifier]:
    phrases: dict[ModifierKind, tuple[str, ...]] = {
        "resistance": block.resistances,
        "immunity": block.immunities,
        "vulnerability": block.vulnerabilities,
    }
    for kind, entries in phrases.items():
        yield from (Modifier(kind, "damage_taken", when=_parse_damage_phrase(phrase.lower())) for phrase in entries)
    if block.condition_immunities:
        yield Modifier("immunity", "condition", when=("|".join(block.condition_immunities),))


def _parse_damage_phrase(phrase: str) -> tuple[str, ...]:
    """Return the clauses for a phrase such as `piercing and slashing from nonmagical weapons`."""
    if phrase == "damage from spells":
        return ("spell",)
    names = re.split(r",? and |, ", phrase.partition(" from ")[0])
    damage_types = "|".join(get_entry("damage_types", name, "damage_type")["index"] for name in names)
    return (damage_types, *(clause for key, added in _PHRASE_CLAUSES.items() if key in phrase for clause in added))


def _list_action_grants(block: StatBlock) -> Iterator[Grant]:
    if block.routines:
        trigger = Trigger("ability_used", MULTIATTACK, ("own_turn",), "monster_multiattack")
        limit = str(max(map(len, block.routines)))
        ability = Ability(MULTIATTACK, range="ranged", max_targets=limit, requires=("multiattack_reaches_other",))
        yield Grant(MULTIATTACK, triggers=(trigger,), abilities=(ability,))
    if block.recharges:
        yield Grant("Recharge", triggers=(Trigger("turn_start", "Recharge", handler="monster_recharge"),))
    if any(action.cost.action == "legendary" for action in block.actions):
        trigger = Trigger("turn_end", LEGENDARY_ACTIONS, handler="monster_legendary_action", scope="enemy")
        yield Grant(LEGENDARY_ACTIONS, triggers=(trigger,), resources=(Resource(LEGENDARY_ACTIONS, "3", "turn"),))
    if any(attack.name.endswith(f"({WEAKENED_LABEL})") for attack in block.attacks):
        yield Grant("Swarm", triggers=(Trigger("hit", "Swarm", handler="monster_swarm_damage"),))
    if any(NOT_YET_SAVED in action.when for action in block.actions) or any(
        "24 hours" in trait["desc"] for trait in block.traits
    ):
        trigger = Trigger("d20_rolled", "Immunity", ("save", "success"), "monster_record_save", scope="enemy")
        yield Grant("Immunity", triggers=(trigger,))


def _build_spellcasting(block: StatBlock, trait: Entry) -> tuple[Spellcasting, Grant]:
    """Return the spells of `trait`, and the grant of its slots and daily uses."""
    data = trait["spellcasting"]
    ability = data["ability"]["index"]
    save_dc = data.get("dc") or 8 + block.proficiency_bonus + (block.abilities[ability] - 10) // 2
    spells = {spell["url"].rpartition("/")[2]: spell for spell in data["spells"]}
    innate = {index: spell for index, spell in spells.items() if "usage" in spell or "slots" not in data}
    daily_uses = {spell["name"]: spell.get("usage", {}).get("times") for spell in innate.values()}
    resources = [Resource(f"spell_slot_{level}", str(count)) for level, count in data.get("slots", {}).items() if count]
    resources += [Resource(name, str(count)) for name, count in daily_uses.items() if count]
    spellcasting = Spellcasting(
        trait["name"],
        ability,
        save_dc,
        attack_bonus=data.get("modifier") or save_dc - 8,
        caster_level=data.get("level") or max(1, int(block.challenge_rating)),
        spells=tuple(spells),
        innate_resources={index: spell["name"] if daily_uses[spell["name"]] else "" for index, spell in innate.items()},
    )
    return spellcasting, Grant(trait["name"], resources=tuple(resources))
