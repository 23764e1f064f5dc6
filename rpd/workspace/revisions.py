"""Choosing the base text against which a saved world book is merged.

A revision is an event's sequence number and a checksum of the book at that event, so the log can render
any revision again. An editor that saves twice without reloading sends the same revision twice: the base of
its second save is its first save. Two saves that change disjoint sets of entries are attributed to two editors.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rpd.game.lore.markdown import split_sections
from rpd.game.lore.markers import END_MARKER, MarkedText
from rpd.game.lore.section import get_section, normalize_source
from rpd.store.blobs import compute_digest
from rpd.workspace.truncation import remove_truncated_entry

# A save that lacks entries added by the previous save of its revision either reverts them or comes from a
# second editor. Above this count it is assumed to be a second editor's.
MAX_REVERTED_ENTRIES = 3


@dataclass(frozen=True)
class MergePlan:
    base: str
    saved: str
    is_complete: bool
    """Whether an entry that is in `base` and not in `saved` may be deleted."""
    next_base: str
    """The base for the next save of the same buffer. It has an end marker if this save only appended."""
    concurrent_titles: Sequence[str] = ()
    """Entries that another program probably added or changed. Those changes are kept."""
    reverted_titles: Sequence[str] = ()
    """Entries in which `saved` reverts a change made by the previous save of its revision."""


def format_revision(seq: int, content: bytes) -> str:
    return f"{seq}-{compute_digest(content)[:8]}"


def parse_seq(revision: str) -> int:
    return int(revision.partition("-")[0])


def matches_revision(revision: str, content: bytes) -> bool:
    return revision == format_revision(parse_seq(revision), content)


def plan_merge(
    saved: MarkedText, last_written: MarkedText, loaded: str | None, previous_save: MarkedText | None
) -> MergePlan:
    """Plan the merge of `saved`.

    `loaded` is the text of `saved.revision`, if known. `previous_save` is that revision's last `next_base`.
    """
    if loaded is None:
        return _plan_against(last_written.text, saved, saved.has_end_marker and saved.revision is None)
    base, concurrent = _choose_base(loaded, previous_save, saved) if previous_save else (loaded, [])
    plan = _plan_against(base, saved, saved.has_end_marker)
    was_on_disk = last_written.revision == saved.revision or bool(previous_save and previous_save.tail)
    is_append = was_on_disk and saved.tail and normalize_source(saved.body) == normalize_source(loaded)
    next_base = f"{saved.body}{END_MARKER}\n{saved.tail}" if is_append else plan.next_base
    is_resave = previous_save is not None and base == previous_save.text
    reverted = _list_reverted_sources(loaded, base, saved.text) if is_resave else []
    return MergePlan(
        plan.base, plan.saved, plan.is_complete, next_base, _list_titles(concurrent), _list_titles(reverted)
    )


def _list_titles(sources: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(get_section(source).entry.title for source in sources))


def _list_changed_sources(old: str, new: str) -> list[str]:
    """Return the sources of the entries that are in only one of `old` and `new`."""
    old_sources, new_sources = (dict.fromkeys(map(normalize_source, split_sections(text)[1:])) for text in (old, new))
    return [source for source in new_sources | old_sources if (source in old_sources) != (source in new_sources)]


def _collect_identities(sources: Sequence[str]) -> set[str]:
    """Return the titles and texts of `sources`. An entry keeps its text when it is renamed."""
    return {key for section in map(get_section, sources) for key in (section.folded_title, section.entry.text) if key}


def _list_reverted_sources(loaded: str, previous: str, saved: str) -> list[str]:
    """Return the entries that `previous` changed, and in which `saved` has lines of `loaded` again."""
    versions = [_group_lines_by_title(text) for text in (loaded, previous, saved)]
    reverted = []
    for source in _list_changed_sources(loaded, previous):
        loaded_lines, previous_lines, saved_lines = (lines[get_section(source).folded_title] for lines in versions)
        if (loaded_lines - previous_lines) & saved_lines or previous_lines != saved_lines == loaded_lines:
            reverted.append(source)
    return reverted


def _group_lines_by_title(text: str) -> defaultdict[str, set[str]]:
    lines_by_title = defaultdict[str, set[str]](set)
    for source in split_sections(text)[1:]:
        lines_by_title[get_section(source).folded_title].update(filter(str.strip, source.splitlines()))
    return lines_by_title


def _choose_base(loaded: str, previous: MarkedText, saved: MarkedText) -> tuple[str, list[str]]:
    """Return the base and the sources of the entries in `previous` that are attributed to another program."""
    if saved.text.startswith(previous.text):
        return previous.text, []
    earlier_changes, changes = (_list_changed_sources(loaded, save.text) for save in (previous, saved))
    if earlier_changes and changes and _collect_identities(earlier_changes).isdisjoint(_collect_identities(changes)):
        return loaded, earlier_changes
    sources = split_sections(previous.text)[1:]
    added = _find_missing(sources, split_sections(loaded)[1:])
    dropped = added & _find_missing(sources, split_sections(saved.text)[1:])
    if not previous.tail and len(dropped) <= MAX_REVERTED_ENTRIES:
        return previous.text, []
    # The editor never saw the other program's changes to existing entries either.
    shared = [sources[index] for index in sorted(added - dropped)]
    return "\n".join([loaded, *shared]), [sources[index] for index in sorted(dropped)]


def _plan_against(base: str, saved: MarkedText, is_complete: bool) -> MergePlan:
    text = saved.text
    # The end marker says nothing about the text after it.
    if not is_complete or saved.tail.strip():
        lost_end_marker = saved.revision is not None and not saved.has_end_marker
        text = remove_truncated_entry(base, text, lost_end_marker=lost_end_marker)
    if is_complete and text == saved.text:
        return MergePlan(base, text, True, text)
    sources = split_sections(base)[1:]
    missing = [sources[index] for index in sorted(_find_missing(sources, split_sections(text)[1:]))]
    return MergePlan(base, text, False, "\n".join([text, *missing]))


def _find_missing(sources: Sequence[str], others: Sequence[str]) -> set[int]:
    """Return the indexes of `sources` that have no match in `others`, by source or else by title."""
    missing, unmatched = list(range(len(sources))), list(range(len(others)))
    keys: tuple[Callable[[str], str], ...] = (normalize_source, lambda source: get_section(source).folded_title)
    for key in keys:
        left = {index: key(sources[index]) for index in missing}
        right = {index: key(others[index]) for index in unmatched}
        missing, unmatched = _subtract_keys(left, right), _subtract_keys(right, left)
    return set(missing)


def _subtract_keys(left: dict[int, str], right: dict[int, str]) -> list[int]:
    """Return the indexes that remain in `left` when each key in `right` cancels one equal key."""
    counts = Counter(right.values())
    remaining = []
    for index, key in left.items():
        counts[key] -= 1
        if counts[key] < 0:
            remaining.append(index)
    return remaining
