"""The special abilities and reactions of monsters, as grants. `handlers.py` holds the code that they refer to."""

import re
from collections.abc import Callable
from dataclasses import replace

from rpd.features.rules.dnd5e.combat.standard_actions import STANDARD_ACTIONS
from rpd.features.rules.dnd5e.monsters.actions import build_ability
from rpd.features.rules.dnd5e.monsters.prose import DAMAGE, SAVE, build_damage
from rpd.features.rules.dnd5e.monsters.stat_block import build_resource
from rpd.features.rules.dnd5e.schema import Ability, Cost, EffectDefinition, Grant, Modifier, Save, Trigger
from rpd.features.rules.dnd5e.srd import Entry


def _build_save_advantage(*clauses: str) -> tuple[Modifier, ...]:
    return (Modifier("advantage", "save", when=clauses),)


_ALERT_HEADS = _build_save_advantage("blinded|charmed|deafened|frightened|stunned|unconscious")
_PERCEPTION_ADVANTAGE = (Modifier("advantage", "check", when=("perception",)),)
_MODIFIERS: dict[str, tuple[Modifier, ...]] = {
    "Pack Tactics": (Modifier("advantage", "attack", when=("ally_near_other",)),),
    "Blood Frenzy": (Modifier("advantage", "attack", when=("melee", "other_is_wounded")),),
    "Grappler": (Modifier("advantage", "attack", when=("other:grappled",)),),
    "Ambusher": (Modifier("advantage", "attack", when=("other_is_surprised",)),),
    "Magic Resistance": _build_save_advantage("magical|spell"),
    "Gnome Cunning": _build_save_advantage("magical|spell", "int|wis|cha"),
    "Duergar Resilience": _build_save_advantage("poison|poisoned|spell|charmed|paralyzed"),
    "Dark Devotion": _build_save_advantage("charmed|frightened"),
    "Brave": _build_save_advantage("frightened"),
    "Fey Ancestry": (
        *_build_save_advantage("charmed"),
        Modifier("immunity", "condition", when=("unconscious", "spell")),
    ),
    "Sure-Footed": _build_save_advantage("prone", "str|dex"),
    "Turn Resistance": _build_save_advantage("Turn Undead"),
    "Two Heads": (*_ALERT_HEADS, *_PERCEPTION_ADVANTAGE),
    "Two-Headed": (*_ALERT_HEADS, *_PERCEPTION_ADVANTAGE),
    "Multiple Heads": _ALERT_HEADS,
    "Flyby": (Modifier("flag", "disengaged"),),
    "Evasion": (Modifier("flag", "evasion", when=("dex",)),),
    "Swarm": (Modifier("flag", "cannot_heal"),),
}
_RECKLESS = EffectDefinition(
    modifiers=(Modifier("advantage", "attack", when=("melee", "own_turn")), Modifier("advantage", "attacked")), rounds=1
)
INCLUDED_TRAITS = frozenset(
    {"Magic Weapons", "Angelic Weapons", "Hellish Weapons", "Heated Weapons", "Brute"}
    | {"Spellcasting", "Innate Spellcasting"}
)
"""Traits whose mechanics are part of the attacks or the spellcasting."""
PARTIAL_TRAITS = frozenset(
    {"Multiple Heads", "Fire Form", "Corrosive Form", "Pounce", "Trampling Charge", "Death Throes", "Swarm"}
)
"""Traits with a grant that implements only a part of their description."""


def build_trait_grant(trait: Entry) -> Grant | None:
    """Return None if the trait has no mechanics in code."""
    name = trait["name"].partition(" (")[0]
    if name in _MODIFIERS or name.startswith("Keen "):
        return Grant(name, _MODIFIERS.get(name, _PERCEPTION_ADVANTAGE))
    grant = _BUILDERS[name](name, trait["desc"]) if name in _BUILDERS else None
    if "usage" not in trait or "spellcasting" in trait:
        return grant
    grant = grant or Grant(name, abilities=(Ability(name, Cost("free", name), range="self", text=trait["desc"]),))
    return replace(grant, resources=(build_resource(name, trait["usage"]),))


def _search_text(pattern: str, description: str) -> re.Match[str]:
    match = re.search(pattern, description)
    if match is None:
        raise ValueError(f"{pattern!r} does not match the trait description {description!r}.")
    return match


def _build_legendary_resistance(name: str, _description: str) -> Grant:
    trigger = Trigger("d20_rolled", name, ("save", "failure"), "force_success", cost=Cost("free", name))
    return Grant(name, triggers=(trigger,))


def _build_regeneration(name: str, description: str) -> Grant:
    triggers = [Trigger("turn_start", name, handler="monster_regeneration")]
    if match := re.search(r"takes (\w+)(?: or (\w+))? damage", description):
        damage_types = "|".join(filter(None, match.groups()))
        triggers.append(Trigger("damaged", name, (damage_types,), "monster_suppress_regeneration"))
    if "dies only if" in description:
        triggers.append(Trigger("zero_hit_points", name, handler="monster_defer_death"))
    amount = int(_search_text(r"regains (\d+)", description)[1])
    return Grant(name, triggers=tuple(triggers), variables=(("REGENERATION", amount),))


def _build_undead_fortitude(name: str, _description: str) -> Grant:
    return Grant(name, triggers=(Trigger("zero_hit_points", name, ("!radiant", "!critical"), "monster_fortitude"),))


def _build_relentless(name: str, description: str) -> Grant:
    trigger = Trigger(
        "zero_hit_points", name, ("within_relentless_limit",), "keep_one_hit_point", cost=Cost("free", name)
    )
    return Grant(name, triggers=(trigger,), variables=(("RELENTLESS", int(_search_text(r"\d+", description)[0])),))


def _build_parry(name: str, description: str) -> Grant:
    trigger = Trigger("before_hit", name, ("melee", "can_parry"), "monster_parry", cost=Cost("reaction"))
    return Grant(name, triggers=(trigger,), variables=(("PARRY", int(_search_text(r"\d+", description)[0])),))


def _build_precision_damage(name: str, description: str) -> Grant:
    clauses = {
        "Martial Advantage": ("ally_near_other",),
        "Sneak Attack": ("advantage|ally_near_other", "!disadvantage"),
    }
    trigger = Trigger("hit", name, ("weapon", *clauses[name]), "monster_precision_damage", is_once_per_turn=True)
    dice_count = int(_search_text(r"(\d+)d6", description)[1])
    return Grant(name, triggers=(trigger,), variables=(("PRECISION_DICE", dice_count),))


def _build_surprise_attack(name: str, description: str) -> Grant:
    return Grant(
        name, (Modifier("bonus", "damage", _search_text(r"\d+d\d+", description)[0], ("other_is_surprised",)),)
    )


def _build_charge(name: str, description: str) -> Grant:
    """A move between zones on the same turn counts as the run-up."""
    attack_name = _search_text(r"hits it with (?:an? |its )?(\w+)", description)[1].title()
    when = ("has_moved_this_turn", f"{attack_name}|{attack_name}s")
    extra_damage = re.search(r"extra \d+ \((\w+)\)", description)
    modifiers = (Modifier("bonus", "damage", extra_damage[1], when),) if extra_damage else ()
    save = re.search(SAVE, description)
    if not save:
        return Grant(name, modifiers)
    knockdown = Ability(name, save=Save(save[2].lower(), save[1]), effect=EffectDefinition("prone", ("prone",)))
    trigger = Trigger("attack_resolved", name, ("hit", *when), ability=knockdown, is_once_per_turn=True)
    return Grant(name, modifiers, (trigger,))


def _build_retaliation(name: str, description: str) -> Grant:
    ability = Ability(name, damage=(build_damage(_search_text(DAMAGE, description)),))
    triggers = [Trigger("damaged", name, ("melee", "hit", "same_zone"), ability=ability)]
    if "At the start of each" in description:
        triggers.append(Trigger("turn_start", name, handler="monster_damage_aura"))
    return Grant(name, triggers=tuple(triggers))


def _build_aura(name: str, description: str) -> Grant:
    ability = replace(build_ability(name, description, Cost("free")), is_area=False)
    trigger = Trigger("turn_start", name, ("is_exposed_to_aura", "!self:incapacitated"), ability=ability, scope="enemy")
    return Grant(name, triggers=(trigger,))


def _build_death_burst(name: str, _description: str) -> Grant:
    return Grant(name, triggers=(Trigger("zero_hit_points", name, ("!nonlethal",), "monster_death_burst"),))


def _build_absorption(name: str, _description: str) -> Grant:
    return Grant(name, triggers=(Trigger("before_damage", name, (name.split()[0].lower(),), "monster_absorb_damage"),))


def _build_reckless(name: str, _description: str) -> Grant:
    return Grant(name, abilities=(Ability(name, Cost("free"), range="self", effect=_RECKLESS),))


def _build_bonus_actions(name: str, description: str) -> Grant:
    actions = [ability for ability in STANDARD_ACTIONS.values() if ability.name in description]
    abilities = (replace(action, name=f"{name}: {action.name}", cost=Cost("bonus_action")) for action in actions)
    return Grant(name, abilities=tuple(abilities))


_BUILDERS: dict[str, Callable[[str, str], Grant]] = {
    "Legendary Resistance": _build_legendary_resistance,
    "Regeneration": _build_regeneration,
    "Undead Fortitude": _build_undead_fortitude,
    "Relentless": _build_relentless,
    "Parry": _build_parry,
    "Surprise Attack": _build_surprise_attack,
    **dict.fromkeys(("Nimble Escape", "Cunning Action"), _build_bonus_actions),
    "Reckless": _build_reckless,
    **dict.fromkeys(("Martial Advantage", "Sneak Attack"), _build_precision_damage),
    **dict.fromkeys(("Charge", "Pounce", "Trampling Charge"), _build_charge),
    **dict.fromkeys(("Heated Body", "Fire Aura", "Fire Form", "Corrosive Form"), _build_retaliation),
    **dict.fromkeys(("Stench", "Fear Aura"), _build_aura),
    **dict.fromkeys(("Death Burst", "Death Throes"), _build_death_burst),
    **dict.fromkeys(("Acid Absorption", "Fire Absorption", "Lightning Absorption"), _build_absorption),
}
