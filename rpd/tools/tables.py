"""The `rp_table` tool: store random tables and roll on them."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from rpd.errors import Invalid, NotFound
from rpd.game import dice
from rpd.game.dice.limits import validate_throw_count
from rpd.game.tables import (
    MAX_NAME_LENGTH,
    TABLES,
    RandomTable,
    RandomTableEntry,
    RawTableRow,
    build_table,
    normalize_table_name,
)
from rpd.loop.records import Change
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.text import truncate_text
from rpd.tools.rolling import Count, RollArguments, Seed, make_rolls, render_rolls

MAX_LISTING_TOKENS = 2_000


class EntryArguments(Arguments):
    """An entry as an object, so that what `list` gives can be sent back to `set`."""

    text: str
    range: str | None = None
    min: int | None = None
    max: int | None = None

    def to_row(self) -> RawTableRow:
        bounds = [str(bound) for bound in (self.range, self.min, self.max) if bound is not None]
        return RawTableRow(self.text, " to ".join(bounds) or None)


class TableArguments(RollArguments):
    actions_by_field = frozendict(entries="set", dice="set", count="roll", seed="roll")

    action: Literal["list", "set", "remove", "roll"]
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    dice: str | None = Field(None, description="Default 1dN")
    entries: list[Annotated[str | EntryArguments, WithJsonSchema({"type": "string"})]] = Field(
        [], description='"Rain", or with a range "1-3: Rain"'
    )
    count: Count = 1
    seed: Seed = None


def build_table_change(table: RandomTable) -> Change:
    """Return a change that sets every field, since entries applied on another branch need their own `dice`."""
    return Change(TABLES, table.key, table.model_dump(mode="json"), tuple(RandomTable.model_fields))


async def _run_tool(arguments: TableArguments, context: ToolContext) -> Outcome:
    if arguments.action == "set":
        return await _set_table(arguments, context)
    if arguments.entries or arguments.dice:
        raise Invalid("invalid_arguments", 'Only "set" takes entries and dice. Call again without them.')
    if arguments.action == "list" and arguments.name is None:
        return Outcome({"tables": [_summarize_table(record) for record in context.records[TABLES].values()]})
    table = _get_table(arguments.name, context)
    if arguments.action == "list":
        return Outcome(table.model_dump(mode="json"))
    if arguments.action == "remove":
        return _build_edit_outcome({"removed": table.name}, Change(TABLES, table.key, None))
    validate_throw_count(dice.parse_expression(table.dice).expected_throws * arguments.count)
    return make_rolls(table.roll_entry, arguments.count, arguments.seed, context, {"table": table.name})


async def _set_table(arguments: TableArguments, context: ToolContext) -> Outcome:
    rows = [entry if isinstance(entry, str) else entry.to_row() for entry in arguments.entries]
    table = await asyncio.to_thread(build_table, arguments.name or "", rows, arguments.dice)
    change = build_table_change(table)
    return _build_edit_outcome(
        _summarize_table(change.value) | {"replaced": table.key in context.records[TABLES]}, change
    )


def _get_table(name: str | None, context: ToolContext) -> RandomTable:
    tables = context.records[TABLES]
    if name and (record := tables.get(normalize_table_name(name))):
        return RandomTable.model_validate(record)
    names = truncate_text(", ".join(record["name"] for record in tables.values()), 200)
    advice = f"The tables are: {names}." if names else 'There are none yet. Make one with "set".'
    if not name:
        raise Invalid("invalid_arguments", f"Give the table's name. {advice}")
    raise NotFound("table_not_found", f"No table is named {name!r}. {advice}")


def _build_edit_outcome(value: ToolValue, change: Change) -> Outcome:
    return Outcome(value, [change], notice=f"A player edited the random tables. {_render_result(value)}")


def _summarize_table(record: ToolValue) -> ToolValue:
    return {"name": record["name"], "dice": record["dice"], "size": len(record["entries"])}


def _render_result(value: ToolValue) -> str:
    match value:
        case {"table": _}:
            return render_rolls(value)
        case {"removed": name}:
            return f"Removed {name}."
        case {"replaced": replaced}:
            return f"{'Replaced' if replaced else 'Saved'} {_format_summary(value)}."
        case {"entries": entries}:
            lines = [_format_summary(_summarize_table(value)), *(str(RandomTableEntry(**entry)) for entry in entries)]
        case _:
            lines = [_format_summary(summary) for summary in value["tables"]] or ["There are no tables."]
    return truncate_text("\n".join(lines), MAX_LISTING_TOKENS, "… (the rest is too long to list)")


def _format_summary(summary: ToolValue) -> str:
    return f"{summary['name']} ({summary['dice']}, entries: {summary['size']})"


TABLE_TOOL = Tool(
    "rp_table",
    "Keep random tables and roll on them. list with a name shows its entries.",
    TableArguments,
    _run_tool,
    _render_result,
    listed_parameters=("action", "name"),
)
