"""The builder's form for a TOML ruleset, and the limits on a character that a player creates in it."""

from collections import Counter
from collections.abc import Callable, Iterator

from rpd.features.rules.core.records import Creature
from rpd.features.rules.declarative.descriptions import describe_sheet
from rpd.features.rules.declarative.schema import Definition, RatingGroup
from rpd.features.rules.declarative.sheets import create_character
from rpd.features.rules.declarative.statistics import Statistics
from rpd.features.rules.web.builder_form import Draft, Form, Step, build_number_field

MAX_OPTIONS = 100
"""A longer range of ratings is offered in equal intervals."""


def build_ratings_form(draft: Draft, definition: Definition) -> Form:
    def translate_text(text: str) -> str:
        return definition.translate_text(text).get(draft.t.language, text)

    t, steps, arguments = draft.t, [], {}
    for key, group in definition.rating_groups.items():
        arguments[key] = _read_ratings(draft, key, group)
        steps.append(_build_step(draft, key, group, arguments[key], translate_text))
    sheet = describe_sheet(Statistics(definition, create_character(definition, "Draft", arguments)))
    numbers = {translate_text(name): value["current"] for name, value in sheet["resources"].items()}
    rows = {translate_text(group.label): arguments[key] for key, group in definition.rating_groups.items()}
    rows[t("builder.step.equipment")] = {definition.equipment.currency: sheet["gold"], **sheet["inventory"]}
    details = {
        label: " · ".join(f"{translate_text(name)} {value}" for name, value in values.items())
        for label, values in rows.items()
    }
    return Form(steps, arguments, translate_text(definition.title), numbers, details)


def _count_remaining_points(group: RatingGroup, ratings: dict[str, int]) -> int | None:
    return None if group.budget is None else group.budget - sum(ratings.values()) + sum(group.defaults.values())


def _list_ratings(group: RatingGroup, ratings: dict[str, int], name: str) -> list[int]:
    """Return the ratings of `name` that fit the budget, given the other `ratings`."""
    remaining = _count_remaining_points(group, ratings)
    maximum = group.max if remaining is None else min(group.max, ratings[name] + remaining)
    interval = (group.max - group.min) // MAX_OPTIONS + 1
    return sorted({*range(group.min, maximum + 1, interval), ratings[name]})


def _read_ratings(draft: Draft, key: str, group: RatingGroup) -> dict[str, int]:
    """Filling assigns `picks` to the ratings that are at their defaults, as far as the budget allows."""
    options = range(group.min, group.max + 1)
    ratings = {name: draft.get_number(f"{key}.{name}", options, value) for name, value in group.defaults.items()}
    if (_count_remaining_points(group, ratings) or 0) < 0:
        ratings = dict(group.defaults)
    if draft.fills_pending:
        unchanged_names = [name for name, value in ratings.items() if value == group.defaults[name]]
        picks = group.picks[len(ratings) - len(unchanged_names) :]
        # Decreases come first, because they free points.
        for name, pick in sorted(
            zip(unchanged_names, picks, strict=False), key=lambda pair: pair[1] > ratings[pair[0]]
        ):
            ratings[name] = min(pick, _list_ratings(group, ratings, name)[-1])
    return ratings


def _build_step(
    draft: Draft, key: str, group: RatingGroup, ratings: dict[str, int], translate_text: Callable[[str], str]
) -> Step:
    fields = [
        build_number_field(f"{key}.{name}", translate_text(name), _list_ratings(group, ratings, name), value)
        for name, value in ratings.items()
    ]
    remaining = _count_remaining_points(group, ratings)
    hint = "" if remaining is None else draft.t("builder.points_left", count=remaining)
    return Step(key, translate_text(group.label), fields, hint)


def iter_violations(definition: Definition, creature: Creature) -> Iterator[str]:
    """Yield each reason why a player may not create `creature`. `create_sheet` has enforced the budgets."""
    if unlisted := creature.sheet["ratings"].keys() - definition.default_ratings.keys():
        yield f"skills has names that the ruleset does not list: {', '.join(sorted(unlisted))}"
    if creature.money > definition.equipment.money:
        yield f"gold exceeds {definition.equipment.money}"
    if extra_items := Counter(creature.inventory) - Counter(create_character(definition, "Draft", {}).inventory):
        yield f"equipment exceeds the starting items by {', '.join(extra_items)}"
