"""The trigger handlers that features, spells and monster traits share."""

from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS


@TRIGGER_HANDLERS.register("keep_one_hit_point")
def keep_one_hit_point(event: Event, _activation: Activation) -> None:
    creature = event.creature
    creature.hit_points = 1
    event.state.report_line(f"{creature.name} stays up", creature.conceal_text(" with 1 hit point"), ".")


@TRIGGER_HANDLERS.register("force_success")
def force_success(event: Event, _activation: Activation) -> None:
    if event.test:
        event.test.forced_outcome = True
