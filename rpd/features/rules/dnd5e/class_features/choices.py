"""Resolves which features a character has, and validates the options that it selects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rpd.features.rules.core.errors import IllegalAction, match_name, match_prefix
from rpd.features.rules.dnd5e.characters.spellcasting import list_spell_options
from rpd.features.rules.dnd5e.class_features.catalog import (
    INVOCATIONS,
    RACES,
    Choice,
    Feature,
    get_scaled_value,
    list_features,
)
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.game.names import normalize_name

CHOICE_ALIASES = frozendict(
    {"invocations": INVOCATIONS, "eldritch invocation": INVOCATIONS, "additional fighting style": "Fighting Style"}
)


@dataclass(frozen=True, slots=True)
class FeatureChoice:
    name: str
    count: int
    options: tuple[str, ...]
    selected: tuple[str, ...]
    """The stored selections, followed by defaults up to `count`."""
    is_pending: bool
    """Whether `selected` includes a default."""


@dataclass(frozen=True, slots=True)
class CharacterFeatures:
    features: tuple[Feature, ...]
    """Class features and their selected options, then racial traits."""
    choices: Mapping[str, FeatureChoice]


def get_source_level(sheet: CharacterSheet, source: str) -> int:
    return sheet.level if source == RACES else sheet.get_class_level(source)


def resolve_features(sheet: CharacterSheet) -> CharacterFeatures:
    unlocked = list(_list_unlocked_features(sheet))
    held = [feature for feature in unlocked if not feature.option_of]
    choices: dict[str, FeatureChoice] = {}
    while offers := _find_next_offers(held, choices):
        choice = _resolve_choice(sheet, offers, unlocked, held)
        choices[choice.name] = choice
        options = {feature.name: feature for feature in unlocked if feature.option_of == choice.name}
        held += [options[name] for name in choice.selected if name in options]
    return CharacterFeatures(tuple(sorted(held, key=lambda feature: feature.source == RACES)), choices)


def _list_unlocked_features(sheet: CharacterSheet) -> Iterator[Feature]:
    for entry in sheet.classes:
        yield from (feature for feature in list_features(entry.index) if feature.level <= entry.level)
    origins = [load_table("races")[sheet.race]["traits"]]
    origins += [load_table("subraces")[sheet.subrace]["racial_traits"]] if sheet.subrace else []
    indexes = {trait["index"] for traits in origins for trait in traits}
    yield from (feature for feature in list_features(RACES) if feature.entry["index"] in indexes)


def _find_next_offers(held: Sequence[Feature], resolved: Mapping[str, FeatureChoice]) -> list[tuple[Feature, Choice]]:
    """Return the features that offer one unresolved choice. Invocations are last, because they can require a pact."""
    offers: dict[str, list[tuple[Feature, Choice]]] = {}
    for feature in held:
        if (choice := feature.mechanics.choice) and (name := choice.name or feature.name) not in resolved:
            offers.setdefault(name, []).append((feature, choice))
    return offers[min(offers, key=INVOCATIONS.__eq__)] if offers else []


def _resolve_choice(
    sheet: CharacterSheet, offers: list[tuple[Feature, Choice]], unlocked: Sequence[Feature], held: Sequence[Feature]
) -> FeatureChoice:
    first_feature, first_choice = offers[0]
    name = first_choice.name or first_feature.name
    count = sum(get_scaled_value(choice.counts, get_source_level(sheet, feature.source)) for feature, choice in offers)
    options = first_choice.options or _list_spell_names(first_choice) or _list_option_names(name, unlocked, held)
    stored = [option for option in sheet.choices.get(name, ()) if option in options]
    defaults = [option for _, choice in offers for option in choice.defaults if option in options]
    selected = tuple(dict.fromkeys([*stored, *defaults, *options]))[: max(count, len(stored) * sheet.homebrew)]
    return FeatureChoice(name, count, options, selected, len(stored) < count)


def _list_spell_names(choice: Choice) -> tuple[str, ...]:
    if not choice.spell_list:
        return ()
    class_index = None if choice.spell_list == "any" else choice.spell_list
    indexes = list_spell_options(class_index, min(choice.spell_levels), max(choice.spell_levels))
    return tuple(load_table("spells")[index]["name"] for index in indexes)


def _list_option_names(name: str, unlocked: Sequence[Feature], held: Sequence[Feature]) -> tuple[str, ...]:
    held_urls = {feature.entry["url"] for feature in held}
    names = (
        feature.name
        for feature in unlocked
        if feature.option_of == name
        and all(item["feature"] in held_urls for item in feature.entry["prerequisites"] if "feature" in item)
    )
    return tuple(dict.fromkeys(names))


def update_choices(sheet: CharacterSheet, requested: Mapping[str, str | Sequence[str]]) -> CharacterSheet:
    """Return `sheet` with `requested` stored under canonical names. Raises `IllegalAction` for an illegal selection."""
    keys = {key: CHOICE_ALIASES.get(normalize_name(key), key) for key in requested}
    collected: dict[str, list[str]] = {}
    for key in sorted(requested, key=lambda key: _compute_validation_rank(keys[key])):
        choices = resolve_features(sheet).choices
        choice = choices[match_name(keys[key], choices, "choice")]
        value = requested[key]
        selected = collected.setdefault(choice.name, [])
        selected += [_match_option(choice, option) for option in ([value] if isinstance(value, str) else value)]
        if len(set(selected)) < len(selected) or (len(selected) > choice.count and not sheet.homebrew):
            message = f"{choice.name} takes up to {choice.count} distinct options, not {selected}."
            raise IllegalAction("invalid_choice", message, choice.options)
        sheet = sheet.model_copy(update={"choices": {**sheet.choices, choice.name: tuple(selected)}})
    return sheet


def _compute_validation_rank(name: str) -> bool:
    """Other choices can depend on the pact boon, so it is validated first."""
    return normalize_name(name) != normalize_name("Pact Boon")


def _match_option(choice: FeatureChoice, option: str) -> str:
    """Accepts the SRD's full name (`Fighting Style: Dueling`), and a pact's last word."""
    name = option.rpartition(": ")[2]
    if choice.name == "Pact Boon" and " " not in name:
        name = f"Pact of the {name}"
    return match_prefix(name, choice.options, "option")
