"""Invites players, sets their names and characters, and revokes their seats."""

import secrets
import time
import unicodedata
from dataclasses import replace

from sqlalchemy import Connection

from rpd.errors import Conflict, Invalid, NotFound, TooMany
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.macros import MACROS
from rpd.game.names import normalize_name
from rpd.game.setting import HOST_CHARACTER, SETTING
from rpd.game.state.facts import Fact
from rpd.sessions.multiplayer.viewer import DEFAULT_HOST_NAME, HOST_SEAT_ID, SEAT_TOKEN_PREFIX, generate_token
from rpd.sessions.session import Session
from rpd.store import seats
from rpd.store.seats import Seat
from rpd.tools.quoting import quote_player_text
from rpd.tools.state import build_game_state

MAX_SEATS = 50
MAX_NAME_CHARS = 40
NAME_PUNCTUATION = " .'’-_·"
RESERVED_NAMES = frozenset(
    {"dm", "gm", "game master", "dungeon master", "narrator", "system", "assistant", "rpd", "you", "owner"}
    | {"host", "主持人", "系统", "旁白", "房主", "你"}
)


async def invite_player(session: Session, name: str) -> tuple[Seat, str]:
    """Return the new seat and its token."""
    token, digest = generate_token(SEAT_TOKEN_PREFIX)
    seat = Seat(session.id, secrets.token_hex(4), digest, name and validate_seat_name(name), time.time())
    host_name = " ".join(session.log.state.records[MACROS].get("user", DEFAULT_HOST_NAME).split())[:MAX_NAME_CHARS]
    host_character = session.log.state.records[SETTING].get(HOST_CHARACTER, "")
    return await session.table.apply_write(_insert_seat, seat, host_name, host_character), token


async def rotate_seat_token(session: Session, seat_id: str) -> tuple[Seat, str]:
    """Replace the seat's token, invalidating the old one. Its name, character and whispers are retained."""
    token, digest = generate_token(SEAT_TOKEN_PREFIX)
    seat = _get_player_seat(session, seat_id)
    await session.table.apply_write(seats.update_seat, seat.id, digest=digest)
    return seat, token


async def revoke_seat(session: Session, seat_id: str) -> None:
    await session.table.apply_write(seats.remove_seat, _get_player_seat(session, seat_id).id)


def list_available_characters(session: Session, requesting_seat: Seat) -> list[str]:
    """Return the player characters that are unassigned, not hidden, and not named like another seat."""
    state = build_game_state(session.log.state.project_records(requesting_seat.id))
    assigned_ids = {
        state.roster.resolve_name(seat.character)[0] for seat in session.table.seats.values() if seat.character
    }
    other_name_keys = _collect_name_keys(
        [seat for seat in session.table.seats.values() if seat.id != requesting_seat.id]
    )
    return [
        character.name
        for character in state.roster.by_id.values()
        if character.player
        and character.id not in assigned_ids
        and _normalize_name(character.name) not in other_name_keys
        if not state.is_hidden(Fact("party", character_id=character.id))
    ]


async def join_table(session: Session, seat: Seat, name: str, character: str, description: str) -> None:
    """Set the name and character of `seat`.

    A player can set each only once, so that the DM and the table can rely on them.
    """
    name = seat.name if name in ("", seat.name) else validate_seat_name(name)
    character = character or seat.character
    if seat.id != HOST_SEAT_ID and ((seat.joined and name != seat.name) or seat.character not in ("", character)):
        raise Conflict("already_joined", "Your name and character are chosen. Ask the host for a new seat.")
    available_names = {
        normalize_name(available_name): available_name for available_name in list_available_characters(session, seat)
    }
    is_new = character != seat.character and normalize_name(character) not in available_names
    if is_new:
        character = _validate_new_character_name(session, character)
    updated_seat = replace(seat, name=name, character=available_names.get(normalize_name(character), character))
    await session.table.apply_write(_mark_seat_joined, updated_seat)
    if is_new:
        quoted_description = description.strip() and f"In the player's words: {quote_player_text(description)}"
        await session.run_tool(
            "rp_character", action="set", name=character, player=True, description=quoted_description
        )
    if character != seat.character and "rp_state" in session.tools:
        # Party membership creates the character sheet.
        await session.run_tool("rp_state", action="set", party=[{"character": updated_seat.character}])


def validate_seat_name(raw_name: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", raw_name).split())
    has_valid_chars = all(unicodedata.category(c)[0] in "LMN" or c in NAME_PUNCTUATION for c in name)
    if not (has_valid_chars and _normalize_name(name) and len(name) <= MAX_NAME_CHARS):
        message = f"A name has 1 to {MAX_NAME_CHARS} letters, digits, spaces, dots, dashes or apostrophes."
        raise Invalid("invalid_name", message)
    if _normalize_name(name) in map(_normalize_name, RESERVED_NAMES):
        raise _build_name_conflict()
    return name


def _validate_new_character_name(session: Session, raw_name: str) -> str:
    if not {"rp_character", "rp_state"} <= session.tools.keys():
        raise Invalid("no_characters", "This session has no characters. Join with a name alone.")
    name, records = validate_seat_name(raw_name), session.log.state.records
    # A character without a card can also have facts, which may be hidden.
    fact_owner_keys = {normalize_name(fact.whose) for fact in build_game_state(records).facts.values()}
    if Roster.from_records(records[CHARACTERS]).find_character(name) or normalize_name(name) in fact_owner_keys:
        raise _build_name_conflict()
    return name


def _get_player_seat(session: Session, seat_id: str) -> Seat:
    if seat_id == HOST_SEAT_ID or seat_id not in session.table.seats:
        raise NotFound("seat_not_found", "No player has this seat.")
    return session.table.seats[seat_id]


def _insert_seat(connection: Connection, session_id: str, seat: Seat, host_name: str, host_character: str) -> Seat:
    others = seats.lock_seats(connection, session_id)
    if not others:
        is_free = _normalize_name(host_name) not in ("", _normalize_name(seat.name))
        name = host_name if is_free else DEFAULT_HOST_NAME
        others = [Seat(session_id, HOST_SEAT_ID, "", name, seat.created_at, host_character, joined=True)]
        seats.add_seat(connection, others[0])
    if len(others) >= MAX_SEATS:
        raise TooMany("table_full", f"A table has up to {MAX_SEATS} seats. Close one first.")
    default_names = (f"Player {number}" for number in range(len(others), 3 * MAX_SEATS))
    seat = replace(
        seat,
        name=seat.name
        or next(
            candidate for candidate in default_names if _normalize_name(candidate) not in _collect_name_keys(others)
        ),
    )
    if _normalize_name(seat.name) in _collect_name_keys(others):
        raise _build_name_conflict()
    seats.add_seat(connection, seat)
    return seat


def _mark_seat_joined(connection: Connection, session_id: str, seat: Seat) -> None:
    others = [other for other in seats.lock_seats(connection, session_id) if other.id != seat.id]
    if _collect_name_keys([seat]) & _collect_name_keys(others):
        raise _build_name_conflict()
    seats.update_seat(connection, session_id, seat.id, name=seat.name, character=seat.character, joined=True)


def _collect_name_keys(table_seats: list[Seat]) -> set[str]:
    return {_normalize_name(name) for seat in table_seats for name in (seat.name, seat.character) if name}


def _normalize_name(name: str) -> str:
    """Return a comparison key that ignores case, punctuation and invisible characters."""
    return "".join(filter(str.isalnum, normalize_name(name)))


def _build_name_conflict() -> Conflict:
    return Conflict("name_unavailable", "That name cannot be used at this table. Choose another.")
