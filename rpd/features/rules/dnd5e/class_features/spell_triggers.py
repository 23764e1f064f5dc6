"""Features that alter a spell while it is cast. A `spell_cast` handler changes `event.use`."""

from dataclasses import replace

from rpd.features.rules.core.errors import match_name
from rpd.features.rules.dnd5e.class_features.catalog import load_mechanics
from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.class_features.spell_options import maximize_formula
from rpd.features.rules.dnd5e.class_features.transforms import get_dragon_traits
from rpd.features.rules.dnd5e.combat.movement import set_zone
from rpd.features.rules.dnd5e.damage import DamagePart, deal_damage, heal_creature
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import PREDICATES, TRIGGER_HANDLERS

OVERCHANNEL_USES = "overchannel_uses"


@PREDICATES.register("heals")
def is_healing(event: Event) -> bool:
    return event.use is not None and event.use.ability.healing is not None and "revive" not in event.tags


@PREDICATES.register("is_first_damage_roll")
def is_first_damage_roll(event: Event) -> bool:
    return event.use is not None and not event.use.damage_dealt


@PREDICATES.register("deals_ancestor_damage")
def deals_ancestor_damage(event: Event) -> bool:
    choice = load_mechanics("sorcerer")["Dragon Ancestor"].choice
    damage_types = [part.type for part in event.use.ability.damage] if event.use else []
    return any(
        has_feature(event.creature, f"Dragon Ancestor: {color}")
        and get_dragon_traits(color)["damage_type"]["index"] in damage_types
        for color in (choice.options if choice else ())
    )


@TRIGGER_HANDLERS.register("disciple_of_life")
def add_healing_bonus(event: Event, activation: Activation) -> None:
    if use := event.use:
        use.ability = replace(use.ability, healing=f"{use.ability.healing}+2+SLOT")


@TRIGGER_HANDLERS.register("supreme_healing")
def maximize_healing(event: Event, activation: Activation) -> None:
    if use := event.use:
        use.ability = replace(use.ability, healing=maximize_formula(use.ability.healing or "0"))


@TRIGGER_HANDLERS.register("blessed_healer")
def heal_caster(event: Event, activation: Activation) -> None:
    if (use := event.use) and any(target is not use.actor for target in use.targets):
        heal_creature(event.state, use.actor, 2 + use.variables["SLOT"])


@TRIGGER_HANDLERS.register("potent_cantrip")
def halve_damage_on_save(event: Event, activation: Activation) -> None:
    if (use := event.use) and use.ability.save and use.ability.damage:
        use.ability = replace(use.ability, save=replace(use.ability.save, on_success="half"))


@TRIGGER_HANDLERS.register("repelling_blast")
def push_target(event: Event, activation: Activation) -> None:
    """Push the target to `Action.zone`, if that zone is adjacent to its own."""
    encounter, target, action = event.state.encounter, event.other, event.use.action if event.use else None
    if encounter and target and target.is_present and action and action.zone:
        zone = match_name(action.zone, encounter.zones, "zone")
        if zone in encounter.zones[target.zone]:
            set_zone(event.state, target, zone)


@TRIGGER_HANDLERS.register("sculpt_spells")
def exclude_allies(event: Event, activation: Activation) -> None:
    if (use := event.use) and use.ability.save and use.ability.is_area:
        allies = [target for target in use.targets if target.side == use.actor.side and target is not use.actor]
        spared = allies[: 1 + use.variables["SLOT"]]
        use.targets = [target for target in use.targets if target not in spared]
        for ally in spared:
            event.state.report_line(f"{ally.name} is unharmed (Sculpt Spells).")


@TRIGGER_HANDLERS.register("careful_spell_select")
def select_careful_targets(event: Event, activation: Activation) -> None:
    if use := event.use:
        allies = [target for target in use.targets if target.side == use.actor.side]
        use.tags = {*use.tags, *(f"careful/{ally.name}" for ally in allies[: use.variables["CHA_MINIMUM_ONE"]])}


@PREDICATES.register("is_careful_spell_target")
def is_careful_spell_target(event: Event) -> bool:
    return "save" in event.tags and f"careful/{event.creature.name}" in event.tags


@TRIGGER_HANDLERS.register("heightened_spell_select")
def select_heightened_target(event: Event, activation: Activation) -> None:
    if (use := event.use) and use.targets:
        use.tags = {*use.tags, f"heightened/{use.targets[0].name}"}


@PREDICATES.register("is_heightened_spell_target")
def is_heightened_spell_target(event: Event) -> bool:
    return event.other is not None and f"heightened/{event.other.name}" in event.tags


@TRIGGER_HANDLERS.register("overchannel_backlash")
def deal_overchannel_damage(event: Event, activation: Activation) -> None:
    """The damage has no type, because it ignores resistance and immunity."""
    wizard = event.creature
    use_count = wizard.counters[OVERCHANNEL_USES] = wizard.counters.get(OVERCHANNEL_USES, 0) + 1
    if use_count > 1 and event.use:
        amount = event.state.dice.roll_formula(f"{use_count}*SLOTd12", event.use.variables)
        event.state.report_roll(wizard, "Overchannel", amount)
        deal_damage(event.state, wizard, [DamagePart(amount, "")])


@TRIGGER_HANDLERS.register("overchannel_reset")
def reset_overchannel(event: Event, activation: Activation) -> None:
    event.creature.counters.pop(OVERCHANNEL_USES, None)
