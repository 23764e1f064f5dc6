"""Removing the last entry from a world book that may have been truncated inside that entry."""

from bisect import bisect_left
from itertools import accumulate

from rpd.game.lore.markdown import split_sections
from rpd.game.lore.section import get_section, normalize_source

# A shorter suffix can occur in the base text by chance.
MIN_SUFFIX_LENGTH = 16


def remove_truncated_entry(base: str, saved: str, *, lost_end_marker: bool) -> str:
    """Return `saved`, without its last entry if that is a shortened version of an entry in `base`."""
    base_sections = split_sections(base.replace("\r\n", "\n"))
    if remainder := _find_remainder(base_sections, saved.replace("\r\n", "\n").rstrip()):
        index, rest = remainder
        # `rest` closes any open fence or comment, so that earlier entries are split as in `base`.
        *sections, last = split_sections(saved.rstrip() + rest)
        if not sections and index == 0:
            return split_sections(base)[0]
        if sections and index > 0 and get_section(last).folded_title == get_section(base_sections[index]).folded_title:
            return "".join(sections)
    *sections, last = split_sections(saved)
    if not sections:
        return saved
    lengths = (
        len(normalize_source(source))
        for source in base_sections[1:]
        if get_section(source).folded_title == get_section(last).folded_title
    )
    is_shortened = lost_end_marker and len(normalize_source(last)) < min(lengths, default=0)
    ends_in_heading = "\n" not in last.lstrip()
    return "".join(sections) if is_shortened or ends_in_heading else saved


def _find_remainder(base_sections: list[str], saved: str) -> tuple[int, str] | None:
    """Find the longest suffix of `saved` in `base_sections`.

    If it ends inside a section, return that section's index and remaining text. Otherwise return None.
    """
    base, saved = "\n" + "".join(base_sections), "\n" + saved
    start = bisect_left(range(len(saved)), True, key=lambda offset: saved[offset:] in base)
    suffix = saved[start:]
    if len(suffix) < MIN_SUFFIX_LENGTH and "\n#" not in suffix and start > 0:
        return None
    offset = base.index(suffix) + len(suffix)
    section_ends = list(accumulate(map(len, base_sections), initial=1))[1:]
    index = bisect_left(section_ends, offset)
    rest = base[offset : section_ends[index]]
    return (index, rest) if rest.strip() else None
