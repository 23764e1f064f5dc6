"""The `read`, `write`, `edit` and `search` tools."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Conflict
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.tools.file_mount import MountedDirectory
from rpd.tools.file_search import render_search, search_files
from rpd.tools.file_text import replace_once, select_page, split_into_pages
from rpd.tools.file_view import FileView, compute_version
from rpd.workspace import Document, Workspace
from rpd.workspace.file_records import decode_text

FilePath = Annotated[str, Field(max_length=1_000), AfterValidator(lambda path: path.removeprefix("./"))]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$"), WithJsonSchema({"type": "string"})]
Page = Annotated[int, Field(ge=1)]


class ReadFileArguments(Arguments):
    path: FilePath
    page: Page = 1


class WriteFileArguments(Arguments):
    path: FilePath
    text: Text
    version: str = ""


class EditFileArguments(Arguments):
    path: FilePath
    old: str = Field(min_length=1)
    new: Text
    version: SkipJsonSchema[str] = ""


class SearchFilesArguments(Arguments):
    query: str = Field("", max_length=200)
    path: FilePath = ""
    page: Page = 1


def create_file_tools(
    workspace: Workspace, documents: Iterable[Document], find_mounts: Callable[[], dict[str, MountedDirectory]] = dict
) -> list[Tool[Any]]:
    by_name = {document.name: document for document in documents}

    def create_view(context: ToolContext) -> FileView:
        return FileView(workspace, by_name, context.log, find_mounts())

    def bind_view[A: Arguments](
        handler: Callable[[A, FileView], Awaitable[Outcome]],
    ) -> Callable[[A, ToolContext], Awaitable[Outcome]]:
        return lambda arguments, context: handler(arguments, create_view(context))

    return [
        Tool(
            "read", "Read a text file. modules/ is read-only.", ReadFileArguments, bind_view(_read_file), _render_page
        ),
        Tool(
            "write",
            "Save a whole file. Overwriting needs the version from read.",
            WriteFileArguments,
            bind_view(_write_file),
            _render_saved,
        ),
        Tool(
            "edit", "Replace text that occurs once in a file.", EditFileArguments, bind_view(_edit_file), _render_saved
        ),
        Tool(
            "search",
            "Find lines with all the query's words. No query lists files.",
            SearchFilesArguments,
            bind_view(_run_search),
            render_search,
        ),
    ]


async def _read_file(arguments: ReadFileArguments, view: FileView) -> Outcome:
    path, data = arguments.path, await view.read_file(arguments.path)
    pages, version = await asyncio.to_thread(lambda: (split_into_pages(path, data), compute_version(data)))
    text = select_page(pages, arguments.page)
    return Outcome({"path": path, "version": version, "page": arguments.page, "pages": len(pages), "text": text})


async def _write_file(arguments: WriteFileArguments, view: FileView) -> Outcome:
    path = arguments.path
    await view.validate_writable(path)
    data = await view.find_file(path) or b""
    if data and not arguments.version:
        raise Conflict("version_required", f"{path} exists. Read it and pass its version, or use edit.")
    return await asyncio.to_thread(_rewrite_file, view, path, data, arguments.version, lambda _: arguments.text)


async def _edit_file(arguments: EditFileArguments, view: FileView) -> Outcome:
    def replace_text(text: str) -> str:
        return replace_once(text, arguments.old, arguments.new)

    await view.validate_writable(arguments.path)
    data = await view.read_file(arguments.path)
    return await asyncio.to_thread(_rewrite_file, view, arguments.path, data, arguments.version, replace_text)


def _rewrite_file(view: FileView, path: str, data: bytes, version: str, transform: Callable[[str], str]) -> Outcome:
    text = decode_text(path, data)
    if version and version != compute_version(data):
        advice = "Read it again." if data else "It is now empty or gone, so give no version."
        raise Conflict("stale_version", f"{path} has changed since that version. {advice}")
    return view.save_file(path, text, transform(text))


async def _run_search(arguments: SearchFilesArguments, view: FileView) -> Outcome:
    path_prefix = "" if arguments.path == "." else arguments.path.removesuffix("/")
    return Outcome(await search_files(view, arguments.query, path_prefix, arguments.page))


def _render_page(value: ToolValue) -> str:
    return "{path} (version {version}, page {page} of {pages})\n{text}".format_map(value)


def _render_saved(value: ToolValue) -> str:
    return "Saved {path} (version {version}).".format_map(value)
