"""Random tables, in which every total of the dice has exactly one entry."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from pydantic import BaseModel

from rpd.errors import Invalid, TooLarge
from rpd.game import dice
from rpd.game.deterministic_random import DeterministicRandom
from rpd.text import fold_text, truncate_text

TABLES = "tables"
MAX_ENTRIES = 10_000
MAX_ENTRY_LENGTH = 10_000
MAX_NAME_LENGTH = 200

_NUMBER = r"[-+]?\d{1,9}"
_CLOSED_RANGE = re.compile(rf"({_NUMBER})(?:(?:-|~|to|\.\.)({_NUMBER}))?(?:\.0*)?")
_LOWER_BOUNDED_RANGE = re.compile(rf"({_NUMBER})(?:\+|ormore|orhigher)")
_UPPER_BOUNDED_RANGE = re.compile(rf"({_NUMBER})(?:-|orless|orlower)")
_DASHES = str.maketrans("‐‒–—−〜", "-----~")
# The colon of a time, as in "12:30, the bell rings", does not end a range.
_RANGE_THEN_TEXT = re.compile(r"([^:：]{1,30})[:：](?!\d\d\b)(.*)", re.DOTALL)


class RandomTableEntry(BaseModel, frozen=True):
    min: int
    max: int
    text: str

    @property
    def range(self) -> str:
        return _format_range(self.min, self.max)

    def __str__(self) -> str:
        return f"{self.range}: {self.text}"


class RandomTable(BaseModel, frozen=True):
    """Constructed by `build_table`, and stored as JSON."""

    name: str
    dice: str
    entries: tuple[RandomTableEntry, ...]

    @property
    def key(self) -> str:
        return normalize_table_name(self.name)

    def roll_entry(self, rng: DeterministicRandom) -> dict[str, Any]:
        """Return a dice roll, with the text of the matching entry as `result`."""
        roll = dice.roll_expression(dice.parse_expression(self.dice), rng)
        entry = self.entries[bisect_left(self.entries, roll["total"], key=lambda entry: entry.max)]
        return roll | {"result": entry.text, "text": f"{roll['text']}: {entry.text}"}


@dataclass(frozen=True)
class RawTableRow:
    """An entry before validation. Without a `range`, it gets the next possible total after the previous row."""

    text: str
    range: str | None = None

    @classmethod
    def from_line(cls, line: str) -> RawTableRow:
        """Parse `1-3: Goblins`, or `Goblins` without a range."""
        match = _RANGE_THEN_TEXT.fullmatch(line)
        return cls(match[2], match[1]) if match and is_range(match[1]) else cls(line)


def normalize_table_name(table_name: str) -> str:
    return fold_text(" ".join(table_name.split()))


def is_range(text: str) -> bool:
    return _parse_range(text, previous=0) is not None


def build_table(name: str, rows: Sequence[RawTableRow | str], notation: str | None = None) -> RandomTable:
    """Validate `rows` against the dice `notation`, which defaults to one die with as many sides as the rows need."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid("invalid_table", f"A table needs a name of 1 to {MAX_NAME_LENGTH} characters.")
    if not rows:
        raise _build_table_error(name, "has no entries. Give it at least one.")
    if len(rows) > MAX_ENTRIES:
        raise TooLarge("table_too_large", f"Table {name!r} has over {MAX_ENTRIES:,} entries. Split it.")
    raw_rows = [RawTableRow.from_line(row) if isinstance(row, str) else row for row in rows]
    if not notation:
        notation = f"1d{max(1, *(entry.max for entry in _assign_ranges(name, raw_rows, totals=[])))}"
    totals = dice.list_possible_totals(dice.parse_expression(notation))
    entries = sorted(_assign_ranges(name, raw_rows, totals), key=lambda entry: entry.min)
    table = RandomTable(name=name, dice=notation.strip(), entries=tuple(entries))
    _validate_ranges(table, totals)
    return table


def validate_table(table: RandomTable) -> None:
    """Validate a `table` from an untrusted source, which may not have come from `build_table`."""
    if len(table.entries) > MAX_ENTRIES or any(entry.min > entry.max for entry in table.entries):
        raise _build_table_error(table.name, "has too many entries, or a range that runs backwards.")
    _validate_ranges(table, dice.list_possible_totals(dice.parse_expression(table.dice)))


def _assign_ranges(table_name: str, rows: Sequence[RawTableRow], totals: Sequence[int]) -> list[RandomTableEntry]:
    """Assign a range to each of `rows`. `totals` is empty if the dice are not yet known."""
    entries = []
    previous = totals[0] - 1 if totals else 0
    for number, row in enumerate(rows, 1):
        text = row.text.strip()
        if not 0 < len(text) <= MAX_ENTRY_LENGTH:
            raise _build_table_error(
                table_name, f"needs 1 to {MAX_ENTRY_LENGTH:,} characters of text in entry {number}."
            )
        if row.range is None:
            index = bisect_right(totals, previous)
            low = high = totals[index] if index < len(totals) else previous + 1
        else:
            low, high = _resolve_bounds(table_name, row.range, previous, totals)
        entries.append(RandomTableEntry(min=low, max=high, text=text))
        previous = high
    return entries


def _resolve_bounds(table_name: str, text: str, previous: int, totals: Sequence[int]) -> tuple[int, int]:
    bounds = _parse_range(text, previous)
    if bounds is None or bounds[0] > bounds[1]:
        raise _build_table_error(
            table_name, f"has the range {truncate_text(text, 10)!r}. Write it low to high, like 4, 1-3 or 10+."
        )
    low, high = bounds
    if math.isinf(high - low) and not totals:
        raise _build_table_error(table_name, f"has the open range {text!r}, so it must name its dice.")
    if math.isinf(low):
        low = min(totals[0], high)
    if math.isinf(high):
        high = max(totals[-1], low)
    return int(low), int(high)


def _parse_range(text: str, previous: int) -> tuple[float, float] | None:
    text = "".join(fold_text(text).translate(_DASHES).split())
    if match := _LOWER_BOUNDED_RANGE.fullmatch(text):
        return int(match[1]), math.inf
    if match := _UPPER_BOUNDED_RANGE.fullmatch(text):
        return -math.inf, int(match[1])
    if not (match := _CLOSED_RANGE.fullmatch(text)):
        return None
    if match[2]:
        return int(match[1]), _parse_die_number(match[2], previous=int(match[1]))
    value = _parse_die_number(match[1], previous=previous)
    return value, value


def _parse_die_number(digits: str, previous: int) -> int:
    """Parse `digits`. After a positive `previous`, zeros are the top face: `96-00` ends at 100, and `9-0` at 10."""
    return int("1" + digits) if previous > 0 and not digits.strip("0") else int(digits)


def _validate_ranges(table: RandomTable, totals: Sequence[int]) -> None:
    _validate_no_overlaps(table)
    _validate_reachability(table, totals)
    _validate_no_gaps(table, totals)


def _validate_no_overlaps(table: RandomTable) -> None:
    for first, second in pairwise(table.entries):
        if second.min <= first.max:
            overlap = _format_range(second.min, min(first.max, second.max))
            cause = f"has an overlap at {overlap}, between {_quote_entry(first)} and {_quote_entry(second)}."
            raise _build_table_error(table.name, f"{cause} Give each result one entry.")


def _validate_reachability(table: RandomTable, totals: Sequence[int]) -> None:
    for entry in table.entries:
        has_no_total = bisect_left(totals, entry.min) == bisect_right(totals, entry.max)
        if has_no_total or entry.min < totals[0] or entry.max > totals[-1]:
            cause = f"has {_quote_entry(entry)}, out of reach of {table.dice} ({_format_range(totals[0], totals[-1])})."
            raise _build_table_error(table.name, f"{cause} Change the entry or the dice.")


def _validate_no_gaps(table: RandomTable, totals: Sequence[int]) -> None:
    uncovered_totals = set(totals)
    for entry in table.entries:
        uncovered_totals.difference_update(totals[bisect_left(totals, entry.min) : bisect_right(totals, entry.max)])
    if uncovered_totals:
        runs = [list(run) for _, run in groupby(enumerate(sorted(uncovered_totals)), lambda pair: pair[1] - pair[0])]
        gaps = truncate_text(", ".join(_format_range(run[0][1], run[-1][1]) for run in runs), 25)
        cause = f"has a gap: no entry for {gaps}, which {table.dice} can roll."
        raise _build_table_error(table.name, f"{cause} Add entries or change the dice.")


def _format_range(low: int, high: int) -> str:
    if low == high:
        return str(low)
    return f"{low}-{high}" if low >= 0 else f"{low} to {high}"


def _quote_entry(entry: RandomTableEntry) -> str:
    return repr(truncate_text(str(entry), 12))


def _build_table_error(table_name: str, cause: str) -> Invalid:
    return Invalid("invalid_table", f"Table {table_name!r} {cause}")
