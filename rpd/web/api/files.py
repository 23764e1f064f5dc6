"""The route that deletes a session file. The file tools provide all other file operations."""

from pydantic import Field

from rpd.sessions.files import remove_file
from rpd.sessions.session import Session
from rpd.web.routing import SERVICES, SESSION_PATH, RequestModel, RouteTable

route = RouteTable("files")


class FilePathQuery(RequestModel):
    path: str = Field(min_length=1, max_length=1_000)


@route("DELETE", f"{SESSION_PATH}/files", roles=SERVICES)
async def delete_file(session: Session, query: FilePathQuery) -> None:
    await remove_file(session, query.path)
