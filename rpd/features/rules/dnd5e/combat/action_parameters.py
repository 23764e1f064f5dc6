"""Lists the fields that a player can choose for a legal action, such as a spell's slot or a feature's option."""

from collections.abc import Iterator

from rpd.features.rules.core.actions import Action, ActionParameter
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.class_features.divine import CURABLE_CONDITIONS, CURE_COST, PRESENCE_KINDS
from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.class_features.slots import list_creatable_levels
from rpd.features.rules.dnd5e.class_features.strikes import OPEN_HAND_TECHNIQUES
from rpd.features.rules.dnd5e.class_features.wild_shape import list_beast_forms
from rpd.features.rules.dnd5e.economy import count_remaining_resource
from rpd.features.rules.dnd5e.events import get_variables
from rpd.features.rules.dnd5e.spells.casting import build_spell_variables
from rpd.features.rules.dnd5e.spells.catalog import get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import iterate_castings, list_available_slots
from rpd.features.rules.dnd5e.srd import get_entry
from rpd.features.rules.dnd5e.targeting import compute_target_limit


def list_action_parameters(creature: Creature, action: Action) -> list[ActionParameter]:
    """Omits a parameter that has fewer than two values."""
    parameters = (
        _iter_spell_parameters(creature, action.spell)
        if action.spell
        else _iter_feature_parameters(creature, action.feature)
    )
    return [parameter for parameter in parameters if len(parameter.values) > 1]


def _iter_spell_parameters(creature: Creature, name: str) -> Iterator[ActionParameter]:
    spell = get_spell(get_entry("spells", name, "spell")["index"])
    limits_by_level = {
        casting.level: compute_target_limit(get_spell_ability(spell.index), build_spell_variables(creature, casting))
        for casting in iterate_castings(creature, spell, list_available_slots(creature))
    }
    yield ActionParameter("level", tuple(limits_by_level), tuple(limits_by_level.values()))
    yield ActionParameter("kind", spell.choices)


def _iter_feature_parameters(creature: Creature, name: str | None) -> Iterator[ActionParameter]:
    match name:
        case "Wild Shape":
            yield ActionParameter("kind", tuple(list_beast_forms(get_variables(creature)["DRUID_LEVEL"])))
        case "Flurry of Blows" if has_feature(creature, "Open Hand Technique"):
            yield ActionParameter("kind", OPEN_HAND_TECHNIQUES)
        case "Draconic Presence":
            yield ActionParameter("kind", PRESENCE_KINDS)
        case "Lay on Hands":
            points = count_remaining_resource(creature, name)
            yield ActionParameter("amount", (None, *range(1, points + 1)))
            yield ActionParameter("condition", (None, *CURABLE_CONDITIONS) if points >= CURE_COST else ())
        case "Create Spell Slot":
            yield ActionParameter("level", tuple(list_creatable_levels(creature)))
        case "Convert Spell Slot" | "Divine Smite" | "Primeval Awareness":
            yield ActionParameter("level", tuple(dict.fromkeys(level for level, _ in list_available_slots(creature))))
