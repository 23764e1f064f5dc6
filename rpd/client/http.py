"""HTTP client for CLI commands. The daemon runs either in another process or in this one."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

lazy import aiohttp

from rpd.client.files import create_file_atomically
from rpd.errors import Invalid, NotFound, RpdError, Unauthorized
from rpd.text import fold_text

type Json = dict[str, Any]
type QueryParameters = Mapping[str, str | int | bool | None]
"""A parameter whose value is None is omitted."""
type DaemonConnector = Callable[[], AbstractAsyncContextManager[DaemonClient]]
"""A feature's command receives one as `typer.Context.obj`."""

SESSIONS_PATH = "/api/sessions"
SESSION_PAGE_SIZE = 500
MAX_LISTED_MATCHES = 5


@dataclass(frozen=True)
class DaemonAccess:
    url: str
    token: str = field(repr=False)


class DaemonClient:
    """Raises each error response as an `RpdError` with the daemon's error code and message."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http

    async def get_json(self, path: str, **query: str | int | bool | None) -> Any:
        return await self.request_json("GET", path, query=query)

    async def post_json(self, path: str, body: Any = None, **query: str | int | bool | None) -> Any:
        return await self.request_json("POST", path, {} if body is None else body, query=query)

    async def request_json(
        self, method: str, path: str, body: Any = None, *, query: QueryParameters | None = None
    ) -> Any:
        """Send `body` unchanged if it is bytes, and as JSON otherwise. Return the decoded JSON response."""
        async with self._send_request(method, path, body, query or {}) as response:
            return await response.json()

    @asynccontextmanager
    async def open_download(self, path: str, **query: str | int | bool | None) -> AsyncIterator[Download]:
        async with self._send_request("GET", path, None, query) as response:
            yield Download(response)

    @asynccontextmanager
    async def subscribe_updates(self, session_id: str) -> AsyncIterator[AsyncIterator[Json]]:
        """Yield an iterator of the updates from context entry until the daemon closes the session."""
        async with self.open_download(f"{SESSIONS_PATH}/{session_id}/events", terminal=True) as stream:
            yield _parse_updates(stream.iter_chunks())

    async def list_sessions(self, *, archived: bool = False, deleted: bool = False) -> list[Json]:
        """Fetch all pages of sessions, most recently played (or deleted) first."""
        sessions: list[Json] = []
        while True:
            page = await self.get_json(
                SESSIONS_PATH, archived=archived, deleted=deleted, offset=len(sessions), limit=SESSION_PAGE_SIZE
            )
            sessions += page["sessions"]
            if len(page["sessions"]) < SESSION_PAGE_SIZE:
                return sessions

    async def resolve_session_id(self, name: str, *, deleted: bool = False) -> str:
        """Return the session id for `name`, which is `last`, an id, a title or an id prefix."""
        folded_name, sessions = fold_text(name.strip()), await self.list_sessions(deleted=deleted)
        if folded_name == "last":
            matches = sessions[:1]
        else:
            sessions += [] if deleted else await self.list_sessions(archived=True)
            matches = (
                [session for session in sessions if session["id"] == folded_name]
                or [session for session in sessions if fold_text(session["title"]) == folded_name]
                or [session for session in sessions if session["id"].startswith(folded_name)]
            )
        if not (folded_name and matches):
            command = "rpd sessions --deleted" if deleted else "rpd sessions"
            raise NotFound("session_not_found", f"No session matches {name!r}. `{command}` lists them.")
        if len(matches) > 1:
            ids = ", ".join(session["id"] for session in matches[:MAX_LISTED_MATCHES])
            message = f"{len(matches)} sessions match {name!r}. Give an id. The latest are {ids}."
            raise Invalid("ambiguous_session", message)
        return str(matches[0]["id"])

    @asynccontextmanager
    async def _send_request(
        self, method: str, path: str, body: Any, query: QueryParameters
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        body_options: dict[str, Any] = {"data": BytesIO(body)} if isinstance(body, bytes) else {"json": body}
        params = {name: str(value) for name, value in query.items() if value is not None}
        try:
            async with self._http.request(method, path, params=params, **body_options) as response:
                if response.status == Unauthorized.status:
                    message = "The running daemon has another token. Set RPD_TOKEN as it was when it started."
                    raise Unauthorized("unauthorized", message)
                if not response.ok:
                    raise RpdError(**(await response.json())["error"])
                yield response
        except aiohttp.ClientError as error:
            raise create_connection_lost_error() from error


class Download:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.headers = response.headers

    @property
    def filename(self) -> str | None:
        """The filename from the Content-Disposition header."""
        disposition = self._response.content_disposition
        return disposition.filename if disposition else None

    def iter_chunks(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def save_file(self, path: Path) -> None:
        with create_file_atomically(path) as file:
            async for chunk in self.iter_chunks():
                await asyncio.to_thread(file.write, chunk)


def create_connection_lost_error() -> RpdError:
    return RpdError("connection_lost", "The daemon stopped answering. What it had acknowledged is saved.")


@asynccontextmanager
async def open_daemon_client(access: DaemonAccess) -> AsyncIterator[DaemonClient]:
    headers = {"Authorization": f"Bearer {access.token}"}
    no_timeout = aiohttp.ClientTimeout(total=None)
    async with aiohttp.ClientSession(access.url, headers=headers, timeout=no_timeout, trust_env=False) as http:
        yield DaemonClient(http)


async def _parse_updates(chunks: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """Parse SSE data lines. Splits lines manually, because one can exceed aiohttp's line length limit."""
    buffer = bytearray()
    async for chunk in chunks:
        buffer += chunk
        if b"\n" in chunk:
            *lines, buffer = buffer.split(b"\n")
            for line in lines:
                if line.startswith(b"data: "):
                    yield json.loads(line.removeprefix(b"data: "))
