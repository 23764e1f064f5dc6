"""The builder's fields for 5e ability scores and their improvements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import batched

from rpd.features.rules.dnd5e.characters.classes import count_improvements
from rpd.features.rules.dnd5e.characters.derivation import compute_natural_scores
from rpd.features.rules.dnd5e.characters.legality import is_point_buy
from rpd.features.rules.dnd5e.characters.scores import (
    MAX_SCORE,
    POINT_BUDGET,
    POINT_COSTS,
    STANDARD_ARRAY,
    list_priorities,
)
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES
from rpd.features.rules.web.builder_form import Draft, Field, Option, Step, build_number_field

PLAYER_METHODS = ("standard_array", "point_buy", "rolled")
MANUAL_SCORES = range(1, MAX_SCORE + 1)


def build_score_step(draft: Draft, class_index: str) -> tuple[Step, dict[str, int]]:
    """Return the step, and the scores before racial bonuses."""
    t, methods = draft.t, [*PLAYER_METHODS, *["manual"] * draft.is_host]
    method = draft.get_value("method", methods)
    if method == "rolled" and draft.fills_pending and not draft.rolled_scores:
        method = methods[0]
    needs_roll = method == "rolled" and not draft.rolled_scores
    pool = sorted(draft.rolled_scores if method == "rolled" and not needs_roll else STANDARD_ARRAY, reverse=True)
    # A change of class or method renames the fields, which restores the default assignment.
    names = {ability: f"score.{class_index}.{method}.{ability}" for ability in list_priorities(class_index)}
    defaults = dict(zip(names, pool, strict=True))
    scores = {ability: draft.get_number(name, MANUAL_SCORES, defaults[ability]) for ability, name in names.items()}
    points = POINT_BUDGET
    if method == "point_buy":
        scores = scores if is_point_buy(list(scores.values())) else defaults
        points -= sum(POINT_COSTS[score] for score in scores.values())
    elif method != "manual":
        scores = _assign_pool(scores, pool, sorted(names, key=lambda ability: names[ability] != draft.changed_name))
    hint = t("builder.points_left", count=points) if method == "point_buy" else t(f"builder.method_hint.{method}")
    options = [Option(name, t(f"builder.method.{name}")) for name in methods]
    fields = [Field("radio", "method", t("builder.method_label"), options, [method], hint=hint)]
    for ability, label in () if needs_roll else ABILITY_NAMES.items():
        legal_scores = _list_legal_scores(method, ability, scores, pool)
        fields.append(build_number_field(names[ability], t.translate_term(label), legal_scores, scores[ability]))
    return Step("scores", t("builder.step.scores"), fields, needs_roll=needs_roll), scores


def _assign_pool(requested: Mapping[str, int], pool: Sequence[int], order: Sequence[str]) -> dict[str, int]:
    """Use each value of `pool` once. An ability whose value is taken gets an unused one, which swaps two scores."""
    unused, scores = list(pool), {}
    for ability in order:
        if requested[ability] in unused:
            unused.remove(requested[ability])
            scores[ability] = requested[ability]
    return {ability: scores.get(ability) or unused.pop(0) for ability in requested}


def _list_legal_scores(method: str, ability: str, scores: dict[str, int], pool: Sequence[int]) -> Sequence[int]:
    if method == "point_buy":
        return [score for score in POINT_COSTS if is_point_buy(list((scores | {ability: score}).values()))]
    return MANUAL_SCORES if method == "manual" else sorted(set(pool))


def build_improvement_fields(draft: Draft, sheet: CharacterSheet) -> tuple[list[Field], list[dict[str, int]]]:
    """Return one field for each unspent point of `sheet`, and the improvements that have both of their points."""
    t, scores, fields = draft.t, dict(compute_natural_scores(sheet)), list[Field]()
    for index in range(2 * (count_improvements(sheet) - len(sheet.improvements))):
        abilities = [ability for ability in list_priorities(sheet.classes[0].index) if scores[ability] < MAX_SCORE]
        if not abilities:
            break
        name = f"improvement.{index}"
        value = draft.get_value(name, abilities, None if draft.fills_pending else "")
        options = [Option(ability, t.translate_term(ABILITY_NAMES[ability])) for ability in abilities]
        label = t("builder.improvement", number=index + 1)
        fields.append(Field("select", name, label, [Option("", "—"), *options], [value], int(not value)))
        if value:
            scores[value] += 1
    points = [entry.selected[0] for entry in fields if not entry.pending_count]
    return fields, [dict(Counter(pair)) for pair in batched(points, 2, strict=False) if len(pair) == 2]
