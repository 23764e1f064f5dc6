"""Save points: named positions in a session's log."""

import time

from rpd.errors import Invalid
from rpd.loop import branches
from rpd.sessions.session import Session
from rpd.store import save_points
from rpd.store.save_points import SavePoint

MAX_NAME_CHARS = 200


async def list_save_points(session: Session) -> list[SavePoint]:
    return await session.log.database.run_read(save_points.list_save_points, session.id)


async def create_save_point(session: Session, name: str) -> SavePoint:
    log, name = session.log, _validate_name(name)
    # Not the timeline's lock: the head does not move, so a running compaction can continue.
    async with session.scheduler.lock_between_turns():
        save_point = SavePoint(name, log.state.head, log.state.turn, time.time())
        await log.database.run_write(save_points.add_save_point, session.id, save_point)
    return save_point


async def load_save_point(session: Session, name: str) -> None:
    """Move to the save point. Like a rewind, this retains the user's later setting edits and the previous branch."""
    log = session.log
    save_point = await log.database.run_read(save_points.get_save_point, session.id, _validate_name(name))
    async with session.timeline.lock_between_turns():
        if save_point.seq != log.state.head:
            await branches.move_to_event(log, save_point.seq, session.timeline.get_patch_policy)


async def delete_save_point(session: Session, name: str) -> None:
    await session.log.database.run_write(save_points.remove_save_point, session.id, _validate_name(name))


def _validate_name(name: str) -> str:
    name = " ".join(name.split())
    if not 1 <= len(name) <= MAX_NAME_CHARS:
        raise Invalid("invalid_name", f"Give the save point a name of 1 to {MAX_NAME_CHARS} characters.")
    return name
