"""The barbarian's rage and the features that depend on it."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.abilities import AbilityUse, use_ability
from rpd.features.rules.dnd5e.d20 import roll_save
from rpd.features.rules.dnd5e.economy import can_pay_cost
from rpd.features.rules.dnd5e.effects import add_condition, end_concentration, remove_condition
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.modifiers import has_flag
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.shared_handlers import keep_one_hit_point
from rpd.features.rules.dnd5e.statistics import get_statistics

RAGE_SUSTAINED = "rage_sustained"
"""The key in `Creature.counters` that is set by an attack or by damage since the end of the barbarian's last turn."""
RELENTLESS_RAGE_USES = "relentless_rage_uses"


@ABILITY_HANDLERS.register("rage_start")
def start_rage(use: AbilityUse, barbarian: Creature) -> None:
    end_concentration(use.state, barbarian)


@TRIGGER_HANDLERS.register("rage_sustain")
def sustain_rage(event: Event, activation: Activation) -> None:
    if event.state.encounter:
        event.creature.counters[RAGE_SUSTAINED] = 1


@TRIGGER_HANDLERS.register("rage_expire")
def expire_rage(event: Event, activation: Activation) -> None:
    if not event.creature.counters.pop(RAGE_SUSTAINED, 0) and not has_flag(event, "persistent_rage"):
        remove_condition(event.state, event.creature, "Rage")


@PREDICATES.register("can_rage")
def can_start_rage(event: Event) -> bool:
    return can_pay_cost(event.state, event.creature, get_statistics(event.creature).abilities["Rage"].cost)


@ABILITY_HANDLERS.register("frenzy_start")
def start_frenzy(use: AbilityUse, barbarian: Creature) -> None:
    if not barbarian.find_effect("Rage"):
        use_ability(use.state, barbarian, get_statistics(barbarian).abilities["Rage"], Action(type="use"))


@TRIGGER_HANDLERS.register("frenzy_end")
def end_frenzy(event: Event, activation: Activation) -> None:
    remove_condition(event.state, event.creature, "Frenzy")
    add_condition(event.state, event.creature, "exhaustion")


@TRIGGER_HANDLERS.register("relentless_rage")
def apply_relentless_rage(event: Event, activation: Activation) -> None:
    barbarian = event.creature
    use_count = barbarian.counters.get(RELENTLESS_RAGE_USES, 0)
    barbarian.counters[RELENTLESS_RAGE_USES] = use_count + 1
    if roll_save(event.state, barbarian, "con", 10 + 5 * use_count).is_success:
        event.state.report_line(f"{barbarian.name} uses Relentless Rage.")
        keep_one_hit_point(event, activation)


@TRIGGER_HANDLERS.register("relentless_rage_reset")
def reset_relentless_rage(event: Event, activation: Activation) -> None:
    event.creature.counters.pop(RELENTLESS_RAGE_USES, None)
