"""Named functions that data refers to. `ruleset.load_ruleset` imports every module, which registers them."""

from collections.abc import Callable, Iterable

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.dnd5e.abilities import AbilityUse
lazy from rpd.features.rules.dnd5e.coverage import CoverageRow
lazy from rpd.features.rules.dnd5e.events import Activation, Event


class Registry[T](dict[str, T]):
    def register(self, name: str) -> Callable[[T], T]:
        def add_entry(entry: T) -> T:
            if name in self:
                raise ValueError(f"{name!r} is already registered.")
            self[name] = entry
            return entry

        return add_entry


type ActionHandler = Callable[[GameState, Action], None]
type LegalActionProvider = Callable[[GameState, Creature], Iterable[LegalAction]]
type Predicate = Callable[[Event], bool]
type TriggerHandler = Callable[[Event, Activation], None]
type AbilityHandler = Callable[[AbilityUse, Creature], None]

ACTION_HANDLERS: Registry[ActionHandler] = Registry()
"""By `Action.type`."""
FEATURE_HANDLERS: Registry[ActionHandler] = Registry()
"""By `Ability.name`. Replaces the default `use` handler, including its validation and payment."""
LEGAL_ACTION_PROVIDERS: Registry[LegalActionProvider] = Registry()
PREDICATES: Registry[Predicate] = Registry()
"""By the name that a `when` clause uses."""
TRIGGER_HANDLERS: Registry[TriggerHandler] = Registry()
"""By `Trigger.handler`."""
ABILITY_HANDLERS: Registry[AbilityHandler] = Registry()
"""By `Ability.handler`. Called once for each affected target."""
COVERAGE_PROVIDERS: Registry[Callable[[], Iterable[CoverageRow]]] = Registry()
"""By the category heading of the coverage table."""
