"""Listing and undoing edits."""

from typing import Annotated

from pydantic import Field

from rpd.sessions import undo
from rpd.sessions.session import Session
from rpd.web.routing import SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("undo")


class EditListQuery(RequestModel):
    before: NonNegativeInt32 | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


@route("GET", f"{SESSION_PATH}/edits", roles=SERVICES)
async def list_edits(session: Session, query: EditListQuery) -> dict[str, list[undo.UndoableEdit]]:
    async with session.log.write_lock:
        await session.ingest_file_edits()
    return {"edits": await undo.list_edits(session, query.before, query.limit)}


@route("POST", SESSION_PATH + "/edits/{edit_id}/undo", roles=SERVICES)
async def undo_edit(session: Session, edit_id: NonNegativeInt32) -> undo.UndoResult:
    return await undo.undo_edit(session, edit_id)
