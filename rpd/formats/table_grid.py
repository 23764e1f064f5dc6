"""Finds the title, header, ranges and entries of a random table in a grid of cells."""

import re
from dataclasses import dataclass

from rpd.errors import Invalid, TooLarge
from rpd.formats.import_warnings import ImportWarnings
from rpd.game.tables import RandomTable, RawTableRow, build_table, is_range
from rpd.text import fold_text, truncate_text

MAX_COLUMNS = 100
MAX_HEADER_LINES = 10  # The number of leading lines searched for a title and header.

ROLL_HEADINGS = {"roll", "range", "dice", "die", "#", "点数", "骰值", "范围"}
TEXT_HEADINGS = {"result", "results", "entry", "entries", "text", "name", "description", "结果"}
_DIE = r"\d{0,4}d(?:\d|%|f\b)[0-9a-z]*"
_DICE = re.compile(rf"(?<![0-9a-z]){_DIE}(?: ?[-+*×] ?(?:{_DIE}|\d+))*")
_TITLE_LABEL = re.compile(r"(title|table|(table )?name|标题|名称) ?[:：,;] *", re.IGNORECASE)
_FILE_METADATA = re.compile(
    r"(author|source|date|version|licen[cs]e|notes?|作者|来源|日期|版本) ?[:：,;]"
    r"|(exported|generated|created|(last )?updated)( ?[:,;]| (on|at|by|from|with)\b| \d)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class GridLine:
    number: int
    cells: list[str]

    @property
    def nonempty_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


NO_HEADER = GridLine(0, [])


def split_header(lines: list[GridLine], warnings: ImportWarnings) -> tuple[str, GridLine, list[GridLine]]:
    """Split `lines` into title, header and entries. The title and the header are optional."""
    start = _find_first_entry_index(lines)
    leading_lines = lines[:start]
    header = (
        leading_lines.pop()
        if leading_lines and (len(leading_lines[-1].nonempty_cells) > 1 or _is_header(leading_lines[-1], []))
        else NO_HEADER
    )
    title = ""
    for line in leading_lines:
        if not title and (title := _extract_title(line)):
            continue
        warnings.add_warning("text_outside_entries", ", ".join(line.nonempty_cells))
    return title, header, lines[start:]


def _extract_title(line: GridLine) -> str:
    """Return a single-cell or labelled title, or "". "Author,Ann" and "Date: 1 May" are file metadata."""
    text = ": ".join(cell.rstrip(":：") for cell in line.nonempty_cells).lstrip("# ")
    if label_match := _TITLE_LABEL.match(text):
        return text[label_match.end() :]
    return "" if len(line.nonempty_cells) > 1 or _FILE_METADATA.match(text) else text


def _find_first_entry_index(lines: list[GridLine]) -> int:
    """Return the index of the first entry after any title and header."""
    leading_lines = lines[:MAX_HEADER_LINES]
    for index, line in enumerate(leading_lines):
        below = leading_lines[index + 1 :]
        # A title may look like a header too, as "Results" does.
        if _is_header(line, below) and not (below and _is_header(below[0], below[1:])):
            return index + 1
        if len(line.nonempty_cells) > 1 and is_range(line.nonempty_cells[0]):
            return index if _find_range_column(NO_HEADER, lines[index:]) is not None else 0
    return 0


def _is_header(line: GridLine, below: list[GridLine]) -> bool:
    if any(map(is_range, line.nonempty_cells)):
        return False
    if any(fold_text(cell) in TEXT_HEADINGS for cell in line.nonempty_cells):
        return True
    if len(line.nonempty_cells) == 1:
        return line.number == 1 and _is_roll_heading(line.nonempty_cells[0])
    return _find_roll_heading_column(line, below) is not None


def _is_roll_heading(heading: str) -> bool:
    """True of "d20", "Roll" and "Roll (2d6)", but not of the entry "2d6 goblins"."""
    rest = _DICE.sub("", fold_text(heading)).strip(" ():")
    return rest in ROLL_HEADINGS or (not rest and _find_dice_notation(heading) is not None)


def parse_grid_table(name: str, header: GridLine, lines: list[GridLine]) -> RandomTable:
    if oversized_line := next((line for line in [header, *lines] if any(line.cells[MAX_COLUMNS:])), None):
        raise TooLarge("table_too_large", f"Line {oversized_line.number} has over {MAX_COLUMNS} columns. Remove some.")
    column = _find_range_column(header, lines)
    if column is None:
        texts = [_format_entry_text(header, line, range(MAX_COLUMNS)) for line in lines]
        return build_table(
            name, texts, _find_dice_notation(header.get_cell(0)) if _is_roll_heading(header.get_cell(0)) else None
        )
    rows = [
        _parse_row(name, header, line, start, text_columns)
        for start, text_columns in _split_column_blocks(header, column)
        for line in lines
        if line.get_cell(start) or _format_entry_text(header, line, text_columns)
    ]
    notation = _find_dice_notation(header.get_cell(column)) or _find_dice_notation(name)
    if notation in ("d66", "1d66") and rows and (rows[0].range or "").startswith("11"):
        notation = "1d6*10+1d6"
    return build_table(name, rows, notation)


def _find_range_column(header: GridLine, lines: list[GridLine]) -> int | None:
    """Return the column with a roll heading, or else the first column if at least half of its cells are ranges."""
    if (column := _find_roll_heading_column(header, lines)) is not None:
        return column
    first_column = min((line.cells.index(line.nonempty_cells[0]) for line in lines), default=0)
    range_count = sum(is_range(line.get_cell(first_column)) and len(line.nonempty_cells) > 1 for line in lines)
    return first_column if 2 * range_count >= len(lines) else None


def _find_roll_heading_column(header: GridLine, lines: list[GridLine]) -> int | None:
    for column, heading in enumerate(header.cells):
        if _is_roll_heading(heading) and any(is_range(line.get_cell(column)) for line in lines[:MAX_HEADER_LINES]):
            return column
    return None


def _split_column_blocks(header: GridLine, column: int) -> list[tuple[int, range]]:
    """Return each range column with its text columns. Books print a long table as side-by-side blocks."""
    starts = [
        cell_index for cell_index, heading in enumerate(header.cells) if heading and heading == header.get_cell(column)
    ]
    starts = starts or [column]
    edges = [0, *starts[1:], MAX_COLUMNS]
    return [(start, range(edges[index], edges[index + 1])) for index, start in enumerate(starts)]


def _parse_row(name: str, header: GridLine, line: GridLine, column: int, columns: range) -> RawTableRow:
    if not is_range(line.get_cell(column)):
        raise Invalid(
            "invalid_table",
            f"Line {line.number}, in table {name!r}, has "
            f"{truncate_text(line.get_cell(column), 10)!r} in place of a range "
            "like 4 or 1-3. If a spreadsheet made it a date, format the column as text and type it again.",
        )
    return RawTableRow(_format_entry_text(header, line, columns, excluded_column=column), line.get_cell(column))


def _format_entry_text(header: GridLine, line: GridLine, columns: range, excluded_column: int | None = None) -> str:
    """Join the line's cells into one entry, prefixing each with its heading if there are several headings."""
    included_columns = [column for column in columns[: len(line.cells)] if column != excluded_column]
    nonempty_columns = [column for column in included_columns if line.get_cell(column)]
    if sum(bool(header.get_cell(column)) for column in included_columns) < 2:
        return ", ".join(map(line.get_cell, nonempty_columns))
    return "; ".join(
        ": ".join(filter(None, [header.get_cell(cell_index), line.get_cell(cell_index)]))
        for cell_index in nonempty_columns
    )


def _find_dice_notation(heading: str) -> str | None:
    match = _DICE.search(fold_text(heading))
    return match[0] if match else None
