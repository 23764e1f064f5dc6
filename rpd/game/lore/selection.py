"""Selects the entries that are sent to the model: constants for the system section, and those that a turn activates."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic
from rpd.game.lore.keys import ExpandMacros, LoreKey
from rpd.game.lore.section import LoreSection

MAX_RECURSION_DEPTH = 3

ActivationCause = Literal["constant", "input", "recent", "link", "recursion"]

# Among entries of equal `order`, those with an earlier cause in this tuple are allocated the budget first.
_CAUSE_PRIORITY: tuple[ActivationCause, ...] = ("input", "constant", "recent", "link", "recursion")


class ActivatedEntry(NamedTuple):
    id: str
    entry: LoreEntry
    cause: ActivationCause
    key: str = ""
    """The key that matched, or the link that was followed, as written."""
    source: str = ""
    """For a link or recursion, the title of the entry that activated this one."""


@dataclass(frozen=True, slots=True)
class LoreSelection:
    """Both lists are in descending order of priority. Entries are never truncated."""

    included: list[ActivatedEntry]
    omitted: list[ActivatedEntry]


def select_system_entries(book: WorldBook, token_budget: int) -> LoreSelection:
    """Select the constants that fit in `token_budget`. Omitted ones can still be activated by their keys or title."""
    index = book.index
    constants = [ActivatedEntry(id, index.sections[id].entry, "constant") for id in index.constant_ids]
    selection = _fit_to_budget(
        book, [activated for activated in constants if activated.entry.prob == 100], token_budget
    )
    unsampled = [activated for activated in constants if 0 < activated.entry.prob < 100][len(index.probabilistic_ids) :]
    return LoreSelection(selection.included, selection.omitted + unsampled)


def select_turn_entries(
    book: WorldBook,
    text: str,
    recent_messages: Sequence[str],
    *,
    token_budget: int,
    system_ids: Collection[str],
    expand: ExpandMacros,
    create_rng: Callable[[str], DeterministicRandom],
) -> LoreSelection:
    """Select the entries that the input `text` and `recent_messages` (oldest first) activate.

    `system_ids` are the entries in the system section. They are not selected again, but their links and recursion
    apply.
    """
    selector = _TurnLoreSelector(book, token_budget, system_ids, expand, create_rng)
    selector.scan_messages(text, recent_messages)
    selector.scan_recursively()
    selector.activate_links()
    selection = selector.fit_to_budget()
    return LoreSelection([activated for activated in selection.included if activated.entry.text], selection.omitted)


def _fit_to_budget(book: WorldBook, ranked: Iterable[ActivatedEntry], token_budget: int) -> LoreSelection:
    """Include entries in order while they fit.

    An oversized entry is omitted, and later, smaller ones may still be included.
    """
    selection = LoreSelection([], [])
    for activated in ranked:
        tokens = book.sections[activated.id].tokens if activated.entry.text else 0
        if tokens <= token_budget:
            token_budget -= tokens
            selection.included.append(activated)
        else:
            selection.omitted.append(activated)
    return selection


class _TurnLoreSelector:
    def __init__(
        self,
        book: WorldBook,
        token_budget: int,
        system_ids: Collection[str],
        expand: ExpandMacros,
        create_rng: Callable[[str], DeterministicRandom],
    ) -> None:
        self._book = book
        self._index = book.index
        self._token_budget = token_budget
        self._system_ids = sorted(self._index.sections.keys() & system_ids, key=self._index.positions.__getitem__)
        self._expand = expand
        self._create_rng = create_rng
        self._scan = self._index.scanner.bind_macros(expand)
        self._matched_keys: set[LoreKey] = set()
        self._evaluated_ids = set(system_ids)
        self._activated: list[tuple[ActivatedEntry, int]] = []

    def scan_messages(self, text: str, recent_messages: Sequence[str]) -> None:
        messages = [self._scan(message) for message in (text, *reversed(recent_messages))]
        self._matched_keys.update(*messages)
        for age, matched_keys in enumerate(messages):
            for id, entry, key in self._iter_matching_entries(matched_keys):
                if entry.constant or not entry.only_recursion:
                    self._activate_entry(ActivatedEntry(id, entry, "recent" if age else "input", key), age)
        for id in self._index.probabilistic_ids:
            self._activate_entry(ActivatedEntry(id, self._index.sections[id].entry, "constant"))

    def scan_recursively(self) -> None:
        """Scan the text of the included recursive entries.

        Only text within the budget is scanned, which bounds the cost.
        """
        scanned_ids: set[str] = set()
        for depth in range(MAX_RECURSION_DEPTH):
            sources = {
                id: entry for id, entry in self._list_included_entries() if entry.recursive and id not in scanned_ids
            }
            if not sources:
                return
            scanned_ids.update(sources)
            texts = [(source.title, self._scan(self._expand(source.text))) for source in sources.values()]
            self._matched_keys.update(*(matched_keys for _, matched_keys in texts))
            for title, matched_keys in texts:
                for id, entry, key in self._iter_matching_entries(matched_keys):
                    if not entry.no_recursion:
                        self._activate_entry(ActivatedEntry(id, entry, "recursion", key, title), depth)

    def activate_links(self) -> None:
        for _, source in self._list_included_entries():
            for link in source.links:
                for id in self._index.ids_by_link[link]:
                    if section := self._index.sections.get(id):
                        self._activate_entry(ActivatedEntry(id, section.entry, "link", link, source.title))

    def fit_to_budget(self) -> LoreSelection:
        self._activated.sort(key=lambda pair: self._get_sort_key(*pair))
        return _fit_to_budget(self._book, (activated for activated, _ in self._activated), self._token_budget)

    def _get_sort_key(self, activated: ActivatedEntry, distance: int) -> tuple[int, ...]:
        cause_priority = _CAUSE_PRIORITY.index(activated.cause)
        return (
            not activated.entry.constant,
            -activated.entry.order,
            cause_priority,
            distance,
            self._index.positions[activated.id],
        )

    def _list_included_entries(self) -> list[tuple[str, LoreEntry]]:
        ids = [activated.id for activated in self.fit_to_budget().included] + self._system_ids
        return [(id, self._index.sections[id].entry) for id in ids]

    def _iter_matching_entries(self, matched_keys: set[LoreKey]) -> Iterator[tuple[str, LoreEntry, str]]:
        ids = {id for key in matched_keys for id in self._index.ids_by_key.get(key, ())}
        for id in ids - self._evaluated_ids:
            section = self._index.sections[id]
            if self._is_secondary_satisfied(section):
                yield id, section.entry, next(key[0] for key in section.triggers if key in matched_keys)

    def _is_secondary_satisfied(self, section: LoreSection) -> bool:
        if not section.secondary or section.entry.constant:
            return True
        matches = [key in self._matched_keys for key in section.secondary]
        return {
            SecondaryKeyLogic.ANY: any(matches),
            SecondaryKeyLogic.NOT_ALL: not all(matches),
            SecondaryKeyLogic.NONE: not any(matches),
            SecondaryKeyLogic.ALL: all(matches),
        }[section.entry.logic]

    def _activate_entry(self, activated: ActivatedEntry, distance: int = 0) -> None:
        """Sample the entry's `prob` at most once per turn, however many causes trigger it."""
        if activated.id in self._evaluated_ids:
            return
        self._evaluated_ids.add(activated.id)
        entry = activated.entry
        if entry.prob == 100 or self._create_rng(entry.title).randbelow(100) < entry.prob:
            self._activated.append((activated, distance))
