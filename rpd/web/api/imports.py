"""Routes that preview a file or library card, and import it into an existing or a new session."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from pydantic import Field, model_validator

from rpd.config.presets import DEFAULT_PRESET
from rpd.errors import Invalid
from rpd.formats.card_files import MAX_FILE_BYTES, validate_file_size
from rpd.formats.card_kind import CardKind
from rpd.formats.reader import ImportedFile
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.manager import Daemon
from rpd.sessions.session import Session
from rpd.transfer import importing
from rpd.web.routing import SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("imports")

MACRO_PREFIX = "macro."


@dataclass(frozen=True)
class CardSource(ExtensionBase):
    """Loads the card that an import's `card` parameter names."""

    load_card: Callable[[str], Awaitable[ImportedFile]]


class ImportSourceQuery(RequestModel):
    name: str = Field("", max_length=500)
    card: str = ""


class ImportQuery(ImportSourceQuery):
    kind: CardKind | None = None
    greeting: NonNegativeInt32 | None = None
    macros: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _collect_macros(cls, query: dict[str, str]) -> dict[str, Any]:
        """Collect the `macro.*` parameters. Drop blank values, which a form sends for unset fields."""
        parameters = {name: value for name, value in query.items() if value}
        macros = {
            name.removeprefix(MACRO_PREFIX): value
            for name, value in parameters.items()
            if name.startswith(MACRO_PREFIX)
        }
        return {**parameters, "macros": macros}

    @property
    def choices(self) -> importing.ImportOptions:
        return importing.ImportOptions(self.kind, self.greeting, self.macros)


class ImportStartQuery(ImportQuery):
    tidy: bool = True
    preset: str = DEFAULT_PRESET


@route("POST", "/api/import/preview", roles=SERVICES, is_upload=True)
async def preview_import(request: web.Request, daemon: Daemon, query: ImportSourceQuery) -> importing.ImportPreview:
    return importing.build_preview(await _read_source(request, daemon, query), daemon.config.settings.macros)


@route("POST", "/api/import/start", is_upload=True)
async def import_and_start(
    request: web.Request, daemon: Daemon, query: ImportStartQuery
) -> importing.ImportStartReport:
    imported = await _read_source(request, daemon, query)
    return await importing.import_and_start(daemon, imported, query.choices, tidy=query.tidy, preset=query.preset)


@route("POST", f"{SESSION_PATH}/import", roles=SERVICES, is_upload=True)
async def import_into(
    request: web.Request, daemon: Daemon, session: Session, query: ImportQuery
) -> importing.ImportReport:
    return await importing.import_into_session(session, await _read_source(request, daemon, query), query.choices)


@route("GET", f"{SESSION_PATH}/tidy", roles=SERVICES, operation_id="draft_tidying")
async def get_tidy_prompt(session: Session) -> dict[str, str]:
    return {"tidy_prompt": await importing.get_tidy_prompt(session)}


async def _read_source(request: web.Request, daemon: Daemon, source: ImportSourceQuery) -> ImportedFile:
    if source.card:
        return await daemon.services.registry.get_extension(CardSource).load_card(source.card)
    if request.content_type == "multipart/form-data":
        raise Invalid("invalid_request", "Send the file's bytes as the whole body, not as a form.")
    validate_file_size(request.content_length or 0)
    data = await request.clone(client_max_size=MAX_FILE_BYTES + 1).read()
    return await importing.read_upload(source.name, data)
