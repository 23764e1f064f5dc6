"""The `rp_lore` tool: read and edit the world book."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Invalid, NotFound
from rpd.game.lore.book import LORE, WORLD_BOOK_FILE_NAME, WorldBook
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic
from rpd.game.lore.search import build_excerpt, search_entries
from rpd.game.lore.section import LoreChanges, get_section
from rpd.game.lore.settings import SETTING_DEFAULTS, parse_setting_value
from rpd.loop.records import build_changes
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue

PAGE_ENTRIES = 20
PAGE_CHARACTERS = 8000
EXCERPT_CHARACTERS = 120
MAX_KEYS_PER_ROW = 8

TEMPLATE = """\
# World book

## The Salt Road
<!-- keys: salt road, caravan | order: 120 | links: Tollhouse -->
Sent when a key comes up in play. Links bring other entries along.

## Tollhouse
Without keys, the title is the key.

## Laws of magic
<!-- constant -->
Always in force.

## Sandstorm
<!-- keys: desert, /dunes?/i | prob: 25 -->
Sent on a quarter of the turns that name a key.
"""


def _split_words(raw_value: Any) -> Any:
    return parse_setting_value("keys", raw_value) if isinstance(raw_value, str) else raw_value


Words = Annotated[tuple[str, ...], BeforeValidator(_split_words)]


class LoreArguments(Arguments):
    actions_by_field = frozendict(content="set", keys="set", constant="set", order="set", links="set", query="find")

    action: Literal["list", "find", "get", "set", "remove", "template"]
    title: str | None = None
    id: str | None = Field(None, description="With title, set renames")
    content: str | None = None
    keys: Words | None = Field(None, description="Trigger words; default the title")
    constant: bool | None = Field(None, description="Always sent")
    order: int | None = Field(None, description="Higher wins; default 100")
    links: Words | None = Field(None, description="Titles sent along")
    query: str = ""
    page: int = 1
    prob: SkipJsonSchema[Annotated[int, Field(ge=0, le=100)] | None] = None
    secondary: SkipJsonSchema[Words | None] = None
    logic: SkipJsonSchema[SecondaryKeyLogic | None] = None
    disabled: SkipJsonSchema[bool | None] = None
    case_sensitive: SkipJsonSchema[bool | None] = None
    whole_words: SkipJsonSchema[bool | None] = None
    recursive: SkipJsonSchema[bool | None] = None
    no_recursion: SkipJsonSchema[bool | None] = None
    only_recursion: SkipJsonSchema[bool | None] = None


async def _run_tool(arguments: LoreArguments, context: ToolContext) -> Outcome:
    if arguments.action == "template":
        return Outcome({"file": WORLD_BOOK_FILE_NAME, "template": TEMPLATE})
    actions: dict[str, Callable[[WorldBook, LoreArguments], Outcome]] = {
        "list": _list_entries,
        "find": _search_entries,
        "get": partial(_get_entry, paginate=context.actor == "model"),
        "set": _set_entry,
        "remove": _remove_entry,
    }
    collection = context.records[LORE]
    return await asyncio.to_thread(lambda: actions[arguments.action](WorldBook.from_records(collection), arguments))


def _list_entries(book: WorldBook, arguments: LoreArguments) -> Outcome:
    return _build_listing(book, list(book.sections), "", arguments.page)


def _search_entries(book: WorldBook, arguments: LoreArguments) -> Outcome:
    query = arguments.query.strip() or arguments.title
    if not query:
        raise Invalid("invalid_arguments", "find needs `query`: words to look for in titles, keys and text.")
    return _build_listing(book, search_entries(book, query), query, arguments.page)


def _build_listing(book: WorldBook, ids: Sequence[str], query: str, page: int) -> Outcome:
    page_slice, paging = _compute_page_slice(len(ids), PAGE_ENTRIES, page)
    return Outcome({"entries": [_build_row(book, id, query) for id in ids[page_slice]], "total": len(ids), **paging})


def _build_row(book: WorldBook, id: str, query: str) -> ToolValue:
    entry = book.get_section(id).entry
    row = _summarize_entry(id, entry, book.list_problems(id))
    if len(entry.keys) > MAX_KEYS_PER_ROW:
        row |= {"keys": list(entry.keys[:MAX_KEYS_PER_ROW]), "more_keys": len(entry.keys) - MAX_KEYS_PER_ROW}
    return row | {"excerpt": build_excerpt(entry.text, query, EXCERPT_CHARACTERS)}


def _get_entry(book: WorldBook, arguments: LoreArguments, *, paginate: bool) -> Outcome:
    id = _require_entry_id(book, arguments)
    entry = book.get_section(id).entry
    value = _summarize_entry(id, entry, book.list_problems(id))
    if not paginate or len(entry.text) <= PAGE_CHARACTERS:
        return Outcome(value | {"content": entry.text})
    page_slice, paging = _compute_page_slice(len(entry.text), PAGE_CHARACTERS, arguments.page)
    return Outcome(value | {"content": entry.text[page_slice], **paging})


def _set_entry(book: WorldBook, arguments: LoreArguments) -> Outcome:
    raw_fields = {field: getattr(arguments, field) for field in SETTING_DEFAULTS} | {"text": arguments.content}
    fields: dict[str, Any] = {field: value for field, value in raw_fields.items() if value is not None}
    title = (arguments.title or "").strip()
    id = _find_entry_id(book, arguments)
    if id:
        changes = book.update_entry(id, **fields, **({"title": title} if arguments.id and title else {}))
        status = "updated" if changes else "unchanged"
    elif arguments.content is None:
        raise _build_title_error(book, title, "To create it, give `content` too.")
    else:
        changes = book.add_entry(LoreEntry(title, **fields))
        [id], status = changes, "created"
    record = changes.get(id)
    section = get_section(record["source"]) if record else book.get_section(id)
    return _build_outcome({"status": status, **_summarize_entry(id, section.entry, section.problems)}, changes)


def _remove_entry(book: WorldBook, arguments: LoreArguments) -> Outcome:
    id = _require_entry_id(book, arguments)
    return _build_outcome(
        {"status": "removed", "id": id, "title": book.get_section(id).entry.title}, book.remove_entry(id)
    )


def _build_outcome(value: ToolValue, changes: LoreChanges) -> Outcome:
    return Outcome(value, build_changes(LORE, changes))


def _find_entry_id(book: WorldBook, arguments: LoreArguments) -> str | None:
    """Return `arguments.id`, or the id of the entry titled `arguments.title`, or None if there is none."""
    if arguments.id:
        return arguments.id
    if not (title := (arguments.title or "").strip()):
        raise Invalid("invalid_arguments", f"{arguments.action} needs the entry's `title` or `id`.")
    ids = book.find_ids_by_title(title)
    if len(ids) > 1:
        choices = "; ".join(
            f"{id} ({build_excerpt(book.get_section(id).entry.text, '', 40)})" for id in ids[:PAGE_ENTRIES]
        )
        raise Invalid("ambiguous_title", f'{len(ids)} entries are titled "{title}". Call again with `id`: {choices}')
    return ids[0] if ids else None


def _require_entry_id(book: WorldBook, arguments: LoreArguments) -> str:
    if id := _find_entry_id(book, arguments):
        return id
    raise _build_title_error(book, arguments.title or "", "Use action find to search the book.")


def _build_title_error(book: WorldBook, title: str, advice: str) -> NotFound:
    similar_titles = ", ".join(f'"{book.get_section(id).entry.title}"' for id in search_entries(book, title)[:3])
    hint = f" Nearest: {similar_titles}." if similar_titles else ""
    return NotFound("lore_not_found", f'No lore entry is titled "{title}".{hint} {advice}')


def _summarize_entry(id: str, entry: LoreEntry, problems: Sequence[str]) -> ToolValue:
    """Return the id, title, non-default settings and `problems` of `entry`."""
    settings: Mapping[str, Any] = {
        field: list(value) if isinstance(value, tuple) else value
        for field, value in asdict(entry).items()
        if value != SETTING_DEFAULTS.get(field, value)
    }
    return {"id": id, "title": entry.title, **settings, **({"problems": list(problems)} if problems else {})}


def _compute_page_slice(length: int, page_size: int, page: int) -> tuple[slice, ToolValue]:
    page_count = max(1, (length + page_size - 1) // page_size)
    if not 1 <= page <= page_count:
        raise Invalid("no_such_page", f"There is no page {page}. Call again with `page` from 1 to {page_count}.")
    return slice((page - 1) * page_size, page * page_size), {"page": page, "pages": page_count}


LORE_TOOL = Tool(
    "rp_lore",
    "The world book: lasting facts, sent to you when their keys come up in play. "
    "Name an entry by title or id. set creates it or changes only the given fields.",
    LoreArguments,
    _run_tool,
)
