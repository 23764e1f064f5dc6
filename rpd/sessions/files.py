"""Removes a file from a session. A file deleted only from the working copy would be rewritten by the next sync."""

from rpd.errors import Invalid, NotFound
from rpd.loop.events import UserOperationEvent
from rpd.loop.records import Change
from rpd.sessions.session import Session
from rpd.workspace import FILES


async def remove_file(session: Session, path: str) -> None:
    if any(document.name == path for document in session.services.registry.get_documents(session.preset)):
        raise Invalid("not_removable", f"{path} is part of every such session. Remove its entries instead.")
    async with session.log.write_lock:
        await session.ingest_file_edits()
        if path not in session.log.state.records[FILES]:
            raise NotFound("file_not_found", f"This session has no file {path}. List its files with search.")
        notice = f"A person removed the file {path}"
        await session.log.append_events(
            UserOperationEvent("file", {"files": [path], "removed": True}, (Change(FILES, path),), notice)
        )
    await session.working_copy.wait_for_sync()
