"""The identity of a requester: the owner, a program with a service token, or a player with a seat token."""

import hashlib
import secrets
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from rpd.errors import Unauthorized
from rpd.store import seats, service_tokens

ViewerRole = Literal["owner", "service", "player"]
HOST_SEAT_ID = "host"
"""The seat id of the table's host: the owner, or the service that created the session."""
DEFAULT_HOST_NAME = "Host"
SEAT_TOKEN_PREFIX, SERVICE_TOKEN_PREFIX = "rpd_seat_", "rpd_service_"


@dataclass(frozen=True)
class Viewer:
    role: ViewerRole
    seat: str = HOST_SEAT_ID
    session: str = ""
    """The only session that a player may access."""
    service: str = ""
    digest: str = field(default="", repr=False)

    @property
    def is_host(self) -> bool:
        return self.role != "player"


OWNER = Viewer("owner")


def generate_token(prefix: str) -> tuple[str, str]:
    """Return the token, which is displayed once, and its digest, which is stored."""
    token = prefix + secrets.token_urlsafe(24)
    return token, hash_token(token)


def hash_token(token: str) -> str:
    """A fast hash suffices, because tokens are long and random."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def find_viewer_by_digest(connection: Connection, digest: str) -> Viewer | None:
    if seat := seats.find_seat_by_digest(connection, digest):
        return Viewer("player", seat.id, seat.session, digest=digest)
    if service := service_tokens.find_token_by_digest(connection, digest):
        return Viewer("service", service=service.id, digest=digest)
    return None


def build_seat_closed_error() -> Unauthorized:
    return Unauthorized("seat_closed", "This link opens no seat. Ask the host for a new one.")
