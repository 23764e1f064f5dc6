"""Converts a world book file that a user saved into changes to individual records."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import pairwise

from rpd.game.lore.fields import merge_sources
from rpd.game.lore.markdown import split_sections
from rpd.game.lore.section import (
    PREAMBLE_ID,
    LoreChanges,
    LoreRecord,
    LoreSection,
    generate_entry_id,
    get_section,
    normalize_source,
)
from rpd.text import BOM

type MatchKeyFunction = Callable[[LoreSection], Hashable]

# Keys that match two versions of an entry, most reliable first. A falsy key matches nothing.
_MATCH_KEY_FUNCTIONS: tuple[MatchKeyFunction, ...] = (
    lambda section: normalize_source(section.source),
    lambda section: (section.folded_title, section.entry.text),
    lambda section: (section.folded_title, section.entry.keys),
    lambda section: (section.folded_title,),
    lambda section: section.entry.text,
)


def merge_saved_file(records: Mapping[str, LoreRecord], base: str, saved: str) -> LoreChanges:
    """Three-way merge `saved` and `records` (in file order) against `base`, field by field."""
    base_preamble, *base_sources = split_sections(base)
    saved_preamble, *saved_sources = split_sections(saved)
    base_sections = dict(enumerate(map(get_section, base_sources)))
    theirs = dict(enumerate(map(get_section, saved_sources)))
    ours = {id: get_section(record["source"]) for id, record in records.items() if id != PREAMBLE_ID}

    id_by_base_index = _match_sections(base_sections, ours, _MATCH_KEY_FUNCTIONS)
    base_index_by_index = _match_sections(theirs, base_sections, _MATCH_KEY_FUNCTIONS)
    added_by_them = {index: section for index, section in theirs.items() if index not in base_index_by_index}
    matched_ids = set(id_by_base_index.values())
    added_by_us = {id: section for id, section in ours.items() if id not in matched_ids}
    added_by_both = _match_sections(added_by_them, added_by_us, _MATCH_KEY_FUNCTIONS[:1])

    sources: dict[str, str] = {}
    for index, section in theirs.items():
        base_index = base_index_by_index.get(index, -1)
        id = id_by_base_index.get(base_index) or added_by_both.get(index)
        base_source = base_sections[base_index].source if base_index in base_sections else ""
        our_source = ours[id].source if id else ""
        source = _select_version(base_source, our_source, section.source)
        if base_source and source == section.source:
            source = merge_sources(base_source, our_source, source)
        if source:
            sources[id or generate_entry_id(source, records, sources)] = source

    changes: LoreChanges = {id: None for id in id_by_base_index.values() if id not in sources}
    for (id, source), sort_order in zip(sources.items(), _assign_sort_orders(list(sources), records), strict=True):
        changes[id] = LoreRecord(source=source, place=sort_order)
    preamble = _select_version(
        base_preamble, records[PREAMBLE_ID]["source"] if PREAMBLE_ID in records else "", saved_preamble
    )
    changes[PREAMBLE_ID] = LoreRecord(source=preamble, place=0) if preamble else None
    return {id: record for id, record in changes.items() if record != records.get(id)}


def _select_version(base: str, ours: str, theirs: str) -> str:
    """Return `theirs`, unless only `ours` differs from `base` by more than surrounding whitespace and line endings."""
    base_text, our_text, their_text = (normalize_source(text.removeprefix(BOM)) for text in (base, ours, theirs))
    return ours if their_text == base_text != our_text else theirs


def _match_sections[Old](
    new: Mapping[int, LoreSection], old: Mapping[Old, LoreSection], key_functions: Sequence[MatchKeyFunction]
) -> dict[int, Old]:
    """Map each index of `new` to its counterpart in `old`, if any.

    Sections with equal keys are paired in file order.
    """
    pairs: dict[int, Old] = {}
    for get_key in key_functions:
        matched = set(pairs.values())
        candidates_by_key: defaultdict[Hashable, deque[Old]] = defaultdict(deque)
        for old_id, section in old.items():
            if old_id not in matched and (key := get_key(section)):
                candidates_by_key[key].append(old_id)
        for index, section in new.items():
            if index not in pairs and (candidates := candidates_by_key.get(get_key(section))):
                pairs[index] = candidates.popleft()
    return pairs


def _assign_sort_orders(ids: Sequence[str], records: Mapping[str, LoreRecord]) -> Sequence[float]:
    """Return ascending sort orders for `ids` that change as few of `records` as possible."""
    anchors = _find_increasing_subsequence(
        [(index, records[id]["place"]) for index, id in enumerate(ids) if id in records]
    )
    max_sort_order = max((record["place"] for record in records.values()), default=0)
    sort_orders: list[float] = []
    for index, sort_order in anchors:
        count = index - len(sort_orders)
        low = sort_orders[-1] if sort_orders else sort_order - count - 1
        sort_orders += [low + (sort_order - low) * step / (count + 1) for step in range(1, count + 1)]
        sort_orders.append(sort_order)
    sort_orders += [max_sort_order + step for step in range(1, len(ids) - len(sort_orders) + 1)]
    if all(first < second for first, second in pairwise(sort_orders)):
        return sort_orders
    # About fifty insertions at one position exhaust a float's precision, so renumber all records.
    return range(1 - len(ids), 1)


def _find_increasing_subsequence(points: Sequence[tuple[int, float]]) -> list[tuple[int, float]]:
    """Return the longest subsequence of `points` whose sort orders strictly increase."""
    tails: list[float] = []
    lengths = []
    for _, sort_order in points:
        length = bisect_left(tails, sort_order)
        tails[length : length + 1] = [sort_order]
        lengths.append(length + 1)
    subsequence: list[tuple[int, float]] = []
    for point, length in zip(reversed(points), reversed(lengths), strict=True):
        if length == len(tails) - len(subsequence):
            subsequence.append(point)
    return subsequence[::-1]
