"""Polymorph and the other spells that give a creature a monster's statistics."""

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.abilities import AbilityUse
from rpd.features.rules.dnd5e.forms import assume_form
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS
from rpd.features.rules.dnd5e.schema import EffectDefinition
from rpd.features.rules.dnd5e.sheet import is_monster_sheet
from rpd.features.rules.dnd5e.srd import Entry, get_entry, load_table
from rpd.features.rules.dnd5e.statistics import derive_statistics

DEFAULT_ENEMY_FORM = "frog"


@ABILITY_HANDLERS.register("spell_transform")
def transform_target(use: AbilityUse, target: Creature) -> None:
    if not target.is_active:
        use.state.report_line(f"{target.name} is unaffected by {use.ability.name}.")
        return
    form = frozendict(monster=_select_form(use, target)["index"])
    variables = {"SLOT": use.variables["SLOT"]}
    definition = EffectDefinition(use.ability.name)
    assume_form(use.state, target, form, definition, use.actor, variables=variables, is_sustained=True)


def _select_form(use: AbilityUse, target: Creature) -> Entry:
    """Return `options.form`, which defaults to a frog for an enemy and to the strongest legal form for an ally."""
    monsters = load_table("monsters")
    limit = use.variables.get("MAX_CHALLENGE") or (
        monsters[target.sheet["monster"]]["challenge_rating"]
        if is_monster_sheet(target.sheet)
        else derive_statistics(target.sheet).level
    )
    kind = "beast" if "beast_form" in use.ability.tags else ""
    forms = [entry for entry in monsters.values() if entry["challenge_rating"] <= limit and kind in ("", entry["type"])]
    forms.sort(key=lambda entry: -entry["challenge_rating"])
    name = use.action.options.get("form") if use.action else None
    if not name:
        return forms[0] if target.side == use.actor.side else monsters[DEFAULT_ENEMY_FORM]
    if (entry := get_entry("monsters", str(name), "form")) not in forms:
        message = f"The form of {target.name} must be a {kind or 'creature'} of challenge rating {limit} or lower."
        raise IllegalAction("invalid_form", message, [entry["name"] for entry in forms[:20]])
    return entry
