"""Lookup tables that are built once per book, so that a turn's cost depends only on the entries that it activates."""

from collections.abc import Mapping

from rpd.game.lore.keys import LoreKey, get_scanner
from rpd.game.lore.section import LoreSection
from rpd.text import fold_text

MAX_PROBABILISTIC_CONSTANTS = 64
"""The maximum number of constants with a `prob` that are sampled every turn. Others activate only by key or title."""


class LoreIndex:
    def __init__(self, sections: Mapping[str, LoreSection]) -> None:
        self.sections = {id: section for id, section in sections.items() if not section.entry.disabled}
        self.positions = {id: position for position, id in enumerate(self.sections)}
        self.ids_by_key: dict[LoreKey, list[str]] = {}
        for id, section in self.sections.items():
            for key in section.triggers:
                self.ids_by_key.setdefault(key, []).append(id)
        secondary = [key for section in self.sections.values() for key in section.secondary]
        self.scanner = get_scanner(frozenset(self.ids_by_key).union(secondary))
        self.constant_ids = sorted(
            (id for id, section in self.sections.items() if section.entry.constant and section.entry.text),
            key=lambda id: -sections[id].entry.order,
        )
        self.probabilistic_ids = [id for id in self.constant_ids if 0 < sections[id].entry.prob < 100][
            :MAX_PROBABILISTIC_CONSTANTS
        ]
        self.ids_by_link = _resolve_links(sections)


def _resolve_links(sections: Mapping[str, LoreSection]) -> dict[str, list[str]]:
    """Map each link to the ids of the entries with that title or, if there are none, with that key."""
    links = {link for section in sections.values() for link in section.entry.links}
    if not links:
        return {}
    ids_by_title: dict[str, list[str]] = {}
    ids_by_key: dict[str, list[str]] = {}
    for id, section in sections.items():
        ids_by_title.setdefault(section.folded_title, []).append(id)
        for key in section.entry.keys:
            ids_by_key.setdefault(fold_text(key), []).append(id)
    return {link: ids_by_title.get(fold_text(link)) or ids_by_key.get(fold_text(link), []) for link in links}
