"""The conditions and exhaustion as data, and the compiled form of an effect."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from pydantic import TypeAdapter

from rpd.features.rules.core.records import Creature, Effect, FrozenJson, freeze_json, thaw_json
from rpd.features.rules.dnd5e.schema import EffectDefinition, Grant, Modifier
from rpd.features.rules.dnd5e.statistics import GrantIndex, index_grants

_ADVANTAGE_TO_ATTACKERS = Modifier("advantage", "attacked")
_ATTACK_DISADVANTAGE = Modifier("disadvantage", "attack")
_ZERO_SPEED = Modifier("percent", "speed", "0")
_HELPLESS = (_ADVANTAGE_TO_ATTACKERS, _ZERO_SPEED, Modifier("fail", "save", when=("str|dex",)))
_ADJACENT_CRITICAL = Modifier("critical", "attacked", when=("within_5_feet",))

CONDITIONS: dict[str, tuple[Modifier, ...]] = {
    "blinded": (_ADVANTAGE_TO_ATTACKERS, _ATTACK_DISADVANTAGE, Modifier("fail", "check", when=("sight",))),
    "charmed": (
        Modifier("flag", "cannot_harm", when=("other_is_source",)),
        Modifier("advantage", "checked", when=("cha", "other_is_source")),
    ),
    "deafened": (Modifier("fail", "check", when=("hearing",)),),
    "exhaustion": (),
    "frightened": (
        Modifier("disadvantage", "attack", when=("source_present",)),
        Modifier("disadvantage", "check", when=("source_present",)),
    ),
    "grappled": (_ZERO_SPEED,),
    "incapacitated": (),
    "invisible": (
        Modifier("advantage", "attack", when=("!is_revealed",)),
        Modifier("disadvantage", "attacked", when=("!is_revealed",)),
    ),
    "paralyzed": (*_HELPLESS, _ADJACENT_CRITICAL),
    "petrified": (
        *_HELPLESS,
        Modifier("resistance", "damage_taken"),
        Modifier("immunity", "damage_taken", when=("poison",)),
        Modifier("immunity", "condition", when=("poisoned",)),
    ),
    "poisoned": (_ATTACK_DISADVANTAGE, Modifier("disadvantage", "check")),
    "prone": (
        _ATTACK_DISADVANTAGE,
        Modifier("advantage", "attacked", when=("within_5_feet",)),
        Modifier("disadvantage", "attacked", when=("!within_5_feet",)),
    ),
    "restrained": (
        _ZERO_SPEED,
        _ADVANTAGE_TO_ATTACKERS,
        _ATTACK_DISADVANTAGE,
        Modifier("disadvantage", "save", when=("dex",)),
    ),
    "stunned": _HELPLESS,
    "unconscious": (*_HELPLESS, _ADJACENT_CRITICAL),
}
INCAPACITATING_CONDITIONS = frozenset({"incapacitated", "paralyzed", "petrified", "stunned", "unconscious"})
EXHAUSTION_LEVELS: tuple[tuple[Modifier, ...], ...] = (
    (Modifier("disadvantage", "check"),),
    (Modifier("percent", "speed", "50"),),
    (_ATTACK_DISADVANTAGE, Modifier("disadvantage", "save")),
    (Modifier("percent", "max_hit_points", "50"),),
    (_ZERO_SPEED,),
    (),
)
"""The modifiers that each level adds. The last level is death."""

_DEFINITION_ADAPTER = TypeAdapter(EffectDefinition)


@dataclass(frozen=True, slots=True)
class CompiledEffect:
    definition: EffectDefinition
    index: GrantIndex


@lru_cache(maxsize=2048)
def serialize_definition(definition: EffectDefinition) -> FrozenJson:
    stored: FrozenJson = freeze_json(_DEFINITION_ADAPTER.dump_python(definition, exclude_defaults=True))
    return stored


@lru_cache(maxsize=2048)
def compile_effect(stored_definition: FrozenJson) -> CompiledEffect:
    definition = _DEFINITION_ADAPTER.validate_python(thaw_json(stored_definition))
    grants = [Grant(condition, CONDITIONS.get(condition, ())) for condition in definition.conditions]
    grants.append(Grant(definition.name, definition.modifiers, definition.triggers))
    return CompiledEffect(definition, index_grants(grants))


def list_conditions(creature: Creature) -> list[str]:
    names: Iterable[str] = (
        name for effect in creature.effects for name in compile_effect(effect.definition).definition.conditions
    )
    return list(dict.fromkeys(names)) if creature.effects else []


def list_condition_effects(creature: Creature, condition: str) -> list[Effect]:
    return [
        effect for effect in creature.effects if condition in compile_effect(effect.definition).definition.conditions
    ]


def has_condition(creature: Creature, condition: str) -> bool:
    return is_incapacitated(creature) if condition == "incapacitated" else condition in list_conditions(creature)


def is_incapacitated(creature: Creature) -> bool:
    return not creature.is_active or not INCAPACITATING_CONDITIONS.isdisjoint(list_conditions(creature))
