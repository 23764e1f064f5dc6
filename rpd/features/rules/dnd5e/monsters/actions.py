"""Converts the actions of an SRD stat block to abilities."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rpd.features.rules.dnd5e.combat.attacks import THROWN_SUFFIX
from rpd.features.rules.dnd5e.combat.grappling import ESCAPE_DC
from rpd.features.rules.dnd5e.monsters.prose import (
    DAMAGE,
    SAVE,
    Prose,
    attach_unparsed_text,
    build_damage,
    parse_outcome,
    parse_target_filter,
)
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Trigger
from rpd.features.rules.dnd5e.srd import Entry

LEGENDARY_ACTIONS = "Legendary Actions"
VARIANT = "variant"
"""The tag of an attack with alternative damage, which is named `ATTACK (LABEL)`. Tactics do not select it."""
WEAKENED_LABEL = "half hit points"

_VARIANT_LABELS = {
    r"if (?:used|wielded) with two hands(?: to make a melee attack)?": "two-handed",
    r"with shillelagh": "shillelagh",
    r"while enlarged": "enlarged",
    r"in Small or Medium form": "small form",
    r"if the swarm has half of its hit points or fewer": WEAKENED_LABEL,
    r"at range": "ranged",
}
_UNPARSED_ACTIONS = frozenset(
    {"Swallow", "Engulf", "Fling", "Roar", "Antennae", "Wall of Ice", "Create Whirlwind", "Ink Cloud", "Possession"}
    | {"Illusory Appearance", "Heart Sight", "Animate Chains", "Phantasms", "Nightmare Haunting", "Read Thoughts"}
)
"""Actions whose saving throw or damage does not apply on use. The DM resolves them."""
_INVISIBILITY = EffectDefinition(
    conditions=("invisible",),
    triggers=tuple(Trigger(hook, "Invisibility", ends_effect=True) for hook in ("attack_resolved", "spell_cast")),
)
_ONE_HOUR = 600


def is_attack(action: Entry) -> bool:
    return "Attack:" in action["desc"] and "attack_bonus" in action


def build_attacks(action: Entry, resource: str) -> Iterator[Ability]:
    """Yield the melee form, the ranged form, and one variant for each alternative damage."""
    header, _, description = action["desc"].partition("Hit:")
    prose = Prose(description)
    damage, alternatives = _parse_hit_damage(prose)
    grapple = prose.consume_phrase(r"Instead of dealing damage, the \w+ can grapple the target \(escape DC (\d+)\)")
    is_draining = prose.consume_phrase(r"hit point maximum is reduced [^.]* necrotic damage taken, [^.]*\.[^.]*\.[^.]*")
    rider = parse_outcome(action["name"], prose)
    has_rider = rider.save or rider.effect or rider.handler
    attack = Ability(
        action["name"],
        Cost("attack", resource),
        tags=("spell", "magical") if "Spell Attack" in header else ("weapon",),
        when=parse_target_filter(Prose(header)),
        attack=str(action["attack_bonus"]),
        damage=damage,
        handler="monster_blood_drain" if is_draining else "",
    )
    if rider.save:
        attack = replace(attack, riders=(attach_unparsed_text(rider, prose),))
    else:
        attack = attach_unparsed_text(replace(attack, riders=(rider,) if has_rider else ()), prose)
    ranged_damage = alternatives.pop("ranged", damage)
    if "Melee" in header:
        yield (melee := replace(attack, tags=(*attack.tags, "melee")))
        for label, variant_damage in alternatives.items():
            yield replace(melee, name=f"{melee.name} ({label})", tags=(*melee.tags, VARIANT), damage=variant_damage)
        if grapple:
            effect = EffectDefinition(melee.name, ("grappled",), variables=((ESCAPE_DC, int(grapple[1])),))
            yield replace(melee, name=f"{melee.name} (grapple)", tags=(*melee.tags, VARIANT), damage=(), effect=effect)
    if distances := re.search(r"range (\d+)(?:/(\d+))?", header):
        yield replace(
            attack,
            name=attack.name + (THROWN_SUFFIX if "Melee" in header else ""),
            range="ranged",
            range_feet=int(distances[1]),
            long_range_feet=int(distances[2]) if distances[2] else None,
            tags=(*attack.tags, "ranged"),
            damage=ranged_damage,
        )


def _parse_hit_damage(prose: Prose) -> tuple[tuple[Damage, ...], dict[str, tuple[Damage, ...]]]:
    """Return the default damage of a hit, and the alternatives by label."""
    first = prose.consume_phrase(rf"^{DAMAGE}(?: in melee)?")
    if not first:
        return (), {}
    alternatives: dict[str, tuple[Damage, ...]] = {
        label: (build_damage(match),)
        for pattern, label in _VARIANT_LABELS.items()
        if (match := prose.consume_phrase(rf"{DAMAGE} {pattern}"))
    }
    damage: tuple[Damage, ...] = (build_damage(first),)
    if extra := prose.consume_phrase(rf"plus {DAMAGE}"):
        alternatives = {label: (*parts, build_damage(extra)) for label, parts in alternatives.items()}
        return (*damage, build_damage(extra)), alternatives
    if choice := prose.consume_phrase(r"plus \d+ \((\w+)\) (\w+) or (\w+) damage \(\w+'s choice\)"):
        return (*damage, Damage(choice[1], choice[2])), {choice[3]: (*damage, Damage(choice[1], choice[3]))}
    return damage, alternatives


def build_abilities(action: Entry, resource: str) -> list[Ability]:
    """Return the ability of an action that is not an attack, or one for each of its breath options."""
    cost = Cost("action", resource)
    if "options" not in action:
        return [build_ability(action["name"], action["desc"], cost)]
    options = [line.partition(". ") for line in action["desc"].splitlines()[1:] if line]
    return [build_ability(name, description, cost) for name, _, description in options]


def build_ability(name: str, description: str, cost: Cost) -> Ability:
    prose = Prose(description)
    if name in _UNPARSED_ACTIONS:
        return Ability(name, cost, range="self", text=prose.text)
    if match := prose.consume_phrase(r"^.*? magically regains \d+ \(([^)]+)\) hit points"):
        healing = Ability(name, cost, affects="ally", range="melee" if "touches" in match[0] else "self")
        return attach_unparsed_text(replace(healing, healing=match[1].replace(" ", "")), prose)
    if prose.consume_phrase(r"^.*? (?:turns|become) invisible until \w+ attacks(?: or casts a spell)?"):
        prose.consume_phrase(r"until \w+ concentration ends \(as if concentrating on a spell\)")
        invisibility = Ability(name, cost, range="self", effect=_INVISIBILITY, concentration_rounds=_ONE_HOUR)
        return attach_unparsed_text(invisibility, prose)
    if not re.search(SAVE, prose.text):
        return Ability(name, cost, range="self", text=prose.text)
    ability = replace(parse_outcome(name, prose), cost=cost)
    return attach_unparsed_text(_parse_range(ability, prose), prose)


def _parse_range(ability: Ability, prose: Prose) -> Ability:
    """Set the range and the area of `ability`, and consume the phrases that describe them."""
    introduction = re.split(SAVE, prose.text)[0]
    distances = [int(feet) for feet in re.findall(r"(\d+)(?:-foot| feet)", introduction)]
    is_area = bool(re.search(r"(?:[Ee]ach|Every|Any) |one or more", introduction))
    is_triple = "three bolts" in introduction
    prose.consume_phrase(rf"^.{{{len(introduction)}}}")
    return replace(
        ability,
        range="ranged" if distances else "melee",
        range_feet=max(distances, default=None),
        is_area=is_area and not is_triple,
        repeats="3" if is_triple else "1",
    )


def build_legendary_action(action: Entry, known: Sequence[Ability]) -> Ability:
    """An action that refers to one of the abilities in `known` is a copy of it with the legendary cost."""
    name, _, suffix = action["name"].partition(" (Costs ")
    cost = Cost("legendary", LEGENDARY_ACTIONS, int(suffix[0]) if suffix else 1)
    label = f"{name} (Legendary)" if any(other.name == name and not other.attack for other in known) else name
    if re.match(r"The [\w ]+ (?:makes|uses) ", action["desc"]):
        description = action["desc"].lower()
        positions = {other: description.find(other.name.lower()) for other in known}
        if referenced := [other for other, position in positions.items() if position >= 0]:
            return replace(min(referenced, key=positions.__getitem__), name=label, cost=cost)
    return replace(build_ability(name, action["desc"], cost), name=label)
