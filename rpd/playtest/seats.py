"""Create seats for a script's players. A seat's id is the player's name, so that runs are deterministic."""

from collections.abc import Sequence

from sqlalchemy import Connection

from rpd.playtest.script import ScriptSeat
from rpd.store import seats


def replace_seats(connection: Connection, session_id: str, players: Sequence[ScriptSeat]) -> None:
    for seat in seats.lock_seats(connection, session_id):
        seats.remove_seat(connection, session_id, seat.id)
    for index, player in enumerate(players):
        seat = seats.Seat(
            session_id, player.name, "", player.name, index, player.character, joined=True, away=player.away
        )
        seats.add_seat(connection, seat)
