"""Every spell runs, and its classification agrees with its SRD text."""

import json
import re

import pytest

from rpd.features.rules.core.dice import compute_average
from rpd.features.rules.core.durations import advance_time
from rpd.features.rules.dnd5e.conditions import CONDITIONS
from rpd.features.rules.dnd5e.coverage import list_coverage
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.ruleset import load_ruleset
from rpd.features.rules.dnd5e.spells.catalog import get_spell, get_spell_ability, get_spell_part
from rpd.features.rules.dnd5e.spells.mechanics import load_mechanics
from rpd.features.rules.dnd5e.srd import get_attribution, load_table
from tests.features.rules.spell_support import add_idle_foes, build_caster, cast_without_slot
from tests.features.rules.support import FIGHTER, Game, list_facts

SPELLS = load_table("spells")
MECHANICAL_TEXT = re.compile(
    rf"\dd\d|regains? [^.]*hit points?|\b(dis)?advantage\b|bonus to|\bAC\b|\b({'|'.join(CONDITIONS)})\b", re.IGNORECASE
)
EXCEPTIONS = {
    "An object or a sensor is invisible, not a creature.": (
        "antimagic-field arcane-eye clairvoyance forcecage instant-summons magnificent-mansion rope-trick scrying "
        "wall-of-force"
    ),
    "The numbers are the statistics of a created object or servant.": "animate-objects unseen-servant wall-of-stone",
    "The dice measure time.": "control-weather time-stop",
    "Only an event that the DM decides causes the damage.": "meld-into-stone teleport",
    "The condition describes the caster's unattended body.": "astral-projection project-image",
    "It names a condition that another spell imposes.": "speak-with-plants",
    "The DM selects the effect.": "hallow wish",
}


def list_ability_variants(index):
    spell = get_spell(index)
    abilities = [get_spell_ability(index, choice) for choice in spell.choices or ("",)]
    return abilities + [get_spell_part(index, name, spell.level) for name in spell.mechanics.parts]


def play_casting(index, level, choice):
    """Cast the spell, then play a round of attacks, moves and granted abilities, and let the spell expire."""
    game = Game({"Mia": build_caster("wizard", 20), "Ana": FIGHTER | {"level": 20}}, seed=level)
    add_idle_foes(game, "Gladiator", "Mammoth")
    ability = get_spell_ability(index, choice)
    enemy = "Mammoth" if "beast" in str(ability.when) else "Gladiator"
    target = (
        "Mia" if ability.range == "self" or index == "mage-armor" else enemy if ability.affects != "ally" else "Ana"
    )
    has_long_casting_time = get_spell(index).casting_rounds > 0
    if not has_long_casting_time:
        game.start_encounter(["near", "far"], False)
    if "other_is_dead" in ability.requires:
        game.resolve("damage", target="Ana", amount=1000)
    result = cast_without_slot(game, index, level, target=target, options={"choice": choice})
    if has_long_casting_time:
        game.start_encounter(["near", "far"], False)
    game.reload_state()
    for _ in range(5):
        game.resolve("end_turn")
        actor = game.state.get_actor(None)
        legal_actions = [legal for legal in load_ruleset().list_legal_actions(game.state, actor) if legal.target_names]
        granted = [legal for legal in legal_actions if legal.action.type == "use" and legal.label in str(actor.effects)]
        for legal in (granted or [legal for legal in legal_actions if legal.action.type == "attack"])[:1]:
            game.resolve(
                legal.action.type, **legal.action.model_dump(exclude={"type", "target"}), target=legal.target_names[0]
            )
    advance_time(game.state, 1_000_000)
    return game, result


@pytest.mark.parametrize("level", range(10))
def test_every_spell_runs_at_its_level_and_upcast(level):
    for index in (index for index, entry in SPELLS.items() if entry["level"] == level):
        first_choice, *other_choices = get_spell(index).choices or ("",)
        cases = [(level, first_choice), *([(9, first_choice)] if 0 < level < 9 else [])]
        for slot_level, choice in cases + [(level, choice) for choice in other_choices]:
            game, result = play_casting(index, slot_level, choice)
            expected = {"kind": "cast", "actor": "Mia", "name": SPELLS[index]["name"], "level": slot_level}
            assert list_facts(result, "cast") == [expected]
            effects = [effect for creature in game.state.creatures.values() for effect in creature.effects]
            assert not any(effect.is_sustained for effect in effects), index


def test_spell_with_mechanical_text_is_enforced_or_a_listed_exception():
    unenforced = {
        index
        for index, entry in SPELLS.items()
        if MECHANICAL_TEXT.search(" ".join(entry["desc"])) and not get_spell(index).is_enforced
    }
    assert unenforced == {index for indexes in EXCEPTIONS.values() for index in indexes.split()}


def test_damage_dice_of_each_spell_occur_in_its_text():
    for index in load_mechanics():
        text = " ".join(SPELLS[index]["desc"]).replace("d 10", "d10")
        formulas = [part.formula for ability in list_ability_variants(index) for part in ability.damage]
        for dice in re.findall(r"(?<![*/\d])\d+d\d+", " ".join(formulas)):
            assert dice in text or index == "spike-growth", (index, dice)


def test_scaled_damage_agrees_with_the_structured_fields():
    compared_count = 0
    for index, entry in SPELLS.items():
        ability = get_spell_ability(index)
        formula = "+".join(part.formula for part in ability.damage) or ability.healing
        table = entry.get("damage", {}).get("damage_at_slot_level") or entry.get("heal_at_slot_level", {})
        if not formula or ability.repeats != "1":
            continue
        for level, expected in table.items():
            variables = {"UPCAST": int(level) - entry["level"], "MOD": 3}
            assert compute_average(formula, variables) == compute_average(expected, variables), (index, level)
            compared_count += 1
    assert compared_count > 150


def test_mechanics_name_only_known_spells_handlers_and_predicates():
    load_ruleset()
    assert load_mechanics().keys() <= SPELLS.keys()
    source = json.dumps(load_mechanics())
    assert set(re.findall(r'"handler": "(\w+)"', source)) <= {*ABILITY_HANDLERS, *TRIGGER_HANDLERS}
    assert set(re.findall(r'["!|]((?:other|has|count|hunters)_\w+)', source)) <= PREDICATES.keys()


def test_spell_without_mechanics_returns_its_text_and_attribution():
    game = Game({"Mia": build_caster("wizard", 1, "Detect Magic")})
    text = "\n".join(game.resolve("cast", "Mia", spell="detect magic")["lines"])
    assert SPELLS["detect-magic"]["desc"][0] in text
    assert get_attribution() in text
    assert game["Mia"].find_effect("Concentrating on Detect Magic").rounds == 100
    assert game["Mia"].spent == {"spell_slot_1": 1}


def test_coverage_has_a_row_for_each_spell():
    load_ruleset()
    rows = {row.name: row for row in list_coverage()["Spells"]}
    assert len(rows) == 319
    assert (rows["Fireball"].level, rows["Fireball"].note) == ("enforced", "")
    assert "push" in rows["Thunderwave"].note
    assert rows["Wish"].level == "counted"
