"""Random tables from CSV files and Markdown documents."""

import csv
import io
import re
from collections.abc import Container, Iterator
from itertools import chain, count

lazy from markdown_it import MarkdownIt

from rpd.errors import Invalid, TooLarge
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.table_grid import GridLine, parse_grid_table, split_header
from rpd.game.tables import RandomTable, is_range, normalize_table_name

MAX_FILE_CHARS = 2_000_000
MAX_LINES = 50_000
MAX_TABLES = 500


def read_csv_tables(text: str, name: str, warnings: ImportWarnings) -> list[RandomTable]:
    """Parse the file's single table. It is named by its title row, or else by `name`."""
    title, header, lines = split_header(_parse_csv_lines(_normalize_text(text)), warnings)
    return [parse_grid_table(title or name, header, lines)]


def read_markdown_tables(text: str, name: str) -> list[RandomTable]:
    """Parse every table in `text`. Each is named by the heading above it, or else by `name`."""
    tables: dict[str, RandomTable] = {}
    for heading, (header, *lines) in _iter_markdown_grids(_normalize_text(text)):
        if len(tables) == MAX_TABLES:
            raise TooLarge("table_too_large", f"The file has over {MAX_TABLES} tables. Split it.")
        title = _make_unique_name(heading or name, tables)
        tables[normalize_table_name(title)] = parse_grid_table(
            title, header, [line for line in lines if line.nonempty_cells]
        )
    if not tables:
        raise Invalid("invalid_table", "The file has no Markdown table. Put |---|---| under each header row.")
    return list(tables.values())


def _make_unique_name(name: str, existing_keys: Container[str]) -> str:
    names = chain([name], (f"{name} {number}" for number in count(2)))
    return next(name for name in names if normalize_table_name(name) not in existing_keys)


def _normalize_text(text: str) -> str:
    if len(text) > MAX_FILE_CHARS or max(text.count("\n"), text.count("\r")) > MAX_LINES:
        limits = f"{MAX_FILE_CHARS:,} characters and {MAX_LINES:,} lines"
        raise TooLarge("table_too_large", f"A file of tables may have at most {limits}. Split it.")
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def _parse_csv_lines(text: str) -> list[GridLine]:
    # Excel's "sep=;" line is blanked, not removed, to preserve line numbers.
    text = re.sub(r"\Asep=.*", "", text)
    reader = csv.reader(io.StringIO(text), delimiter=_detect_delimiter(text), skipinitialspace=True, strict=True)
    try:
        lines = [GridLine(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Invalid(
            "invalid_table", f"Line {reader.line_num} is not valid CSV ({error}). Check its quotes."
        ) from error
    return [line for line in lines if line.nonempty_cells]


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that isolates ranges, or else splits most lines. A plain list is not split."""
    sample = [line for line in re.sub(r'"[^"]*"', _strip_delimiters, text[:50_000]).splitlines() if line]

    def score_delimiter(delimiter: str) -> tuple[bool, bool]:
        rows = [line.split(delimiter) for line in sample if delimiter in line]
        rows_with_ranges = [cells for cells in rows if any(map(is_range, cells))]
        return 2 * len(rows_with_ranges) >= len(sample), 2 * len(rows) > len(sample)

    return max("\t;,", key=score_delimiter)


def _strip_delimiters(quoted: re.Match[str]) -> str:
    return re.sub(r'["\t;,\n]', "", quoted[0])


def _iter_markdown_grids(text: str) -> Iterator[tuple[str, list[GridLine]]]:

    source = text.split("\n")
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    heading = ""
    lines: list[GridLine] = []
    for index, token in enumerate(tokens):
        match token.type:
            case "heading_open":
                heading = _strip_emphasis(tokens[index + 1].content)
            case "tr_open" if token.map:
                lines.append(GridLine(token.map[1], _split_markdown_row(source[token.map[0]])))
            case "table_close":
                yield heading, lines
                lines = []


def _split_markdown_row(row: str) -> list[str]:
    """Split `row` into cells. The Markdown parser would drop cells beyond the header's column count."""
    cells = re.split(r"(?<!\\)\|", row.lstrip("> \t").removeprefix("|"))
    return [_strip_emphasis(cell.replace("\\|", "|")) for cell in cells]


def _strip_emphasis(text: str) -> str:
    """Remove emphasis markers that enclose the whole cell or heading."""
    match = re.fullmatch(r"([*_`]{1,3})([^*_`]+)\1", text.strip())
    return match[2] if match else text.strip()
