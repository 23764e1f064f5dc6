"""Named references to events in a session's log. A rewind does not remove them."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from rpd.errors import Conflict, NotFound, TooMany
from rpd.store.locks import acquire_lock
from rpd.store.tables import save_points

MAX_SAVE_POINTS = 1_000


@dataclass(frozen=True)
class SavePoint:
    name: str
    seq: int
    turn: int
    at: float


def list_save_points(connection: Connection, session_id: str) -> list[SavePoint]:
    """Return the session's save points, newest first."""
    rows = connection.execute(
        select(save_points.c.name, save_points.c.seq, save_points.c.turn, save_points.c.at)
        .where(save_points.c.session == session_id)
        .order_by(save_points.c.at.desc(), save_points.c.name)
    )
    return [SavePoint(*row) for row in rows]


def add_save_point(connection: Connection, session_id: str, save_point: SavePoint) -> None:
    acquire_lock(connection, f"save points {session_id}")
    names = [other.name for other in list_save_points(connection, session_id)]
    if save_point.name in names:
        raise Conflict(
            "save_point_exists",
            f'There is a save point called "{save_point.name}". Delete it, or use another name.',
        )
    if len(names) >= MAX_SAVE_POINTS:
        raise TooMany("too_many_save_points", f"The limit is {MAX_SAVE_POINTS:,} save points. Delete some.")
    connection.execute(save_points.insert(), {"session": session_id, **asdict(save_point)})


def get_save_point(connection: Connection, session_id: str, name: str) -> SavePoint:
    for save_point in list_save_points(connection, session_id):
        if save_point.name == name:
            return save_point
    raise NotFound("save_point_not_found", f'There is no save point called "{name}".')


def remove_save_point(connection: Connection, session_id: str, name: str) -> None:
    get_save_point(connection, session_id, name)
    connection.execute(save_points.delete().where(save_points.c.session == session_id, save_points.c.name == name))
