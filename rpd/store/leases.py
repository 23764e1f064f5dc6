"""Leases that let one node act on a session. PostgreSQL only; expiry uses only the database clock.

Each grant has a unique epoch, which is a fencing token: a write that checks it cannot commit after a later grant.
"""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, text

LeasePurpose = Literal["turn", "edit"]
LEASE_TTL_SECONDS = 5
_EXPIRY = f"clock_timestamp() + interval '{LEASE_TTL_SECONDS} seconds'"

RENEW_SQL = f"UPDATE leases SET expires_at = {_EXPIRY} WHERE epoch = ANY(%s) RETURNING epoch"
"""Executed directly on a driver connection, so that renewal never queues behind the node's other work."""

# Skip locked rows: their holder has a write in progress, which takes precedence.
_DELETE_EXPIRED = text("""
    DELETE FROM leases WHERE epoch IN (
        SELECT epoch FROM leases
        WHERE session = :session AND purpose = :purpose AND expires_at <= clock_timestamp()
        FOR UPDATE SKIP LOCKED
    )
""")
_GRANT = text(f"""
    INSERT INTO leases (session, purpose, expires_at) VALUES (:session, :purpose, {_EXPIRY})
    ON CONFLICT DO NOTHING RETURNING epoch
""")
_PIN = text("SELECT epoch FROM leases WHERE epoch = ANY(:epochs) FOR KEY SHARE")
_RELEASE = text("DELETE FROM leases WHERE epoch = :epoch")
_EXPIRE = text("UPDATE leases SET expires_at = clock_timestamp() WHERE epoch = :epoch")
# Input that waits for a round is handled by the nodes to which its players are connected.
_SELECT_ORPHANED = text("""
    SELECT id FROM sessions WHERE deleted_at IS NULL AND id IN (
        SELECT session FROM leases WHERE expires_at <= clock_timestamp()
        UNION (
            SELECT session FROM inbox WHERE claimed_by IS NULL
            EXCEPT SELECT session FROM leases EXCEPT SELECT session FROM table_rules WHERE rounds
        )
    )
""")


def acquire_lease(connection: Connection, session_id: str, purpose: LeasePurpose) -> int | None:
    """Return the new lease's epoch, or None if the lease is already held."""
    values = {"session": session_id, "purpose": purpose}
    connection.execute(_DELETE_EXPIRED, values)
    return connection.execute(_GRANT, values).scalar()


def pin_leases(connection: Connection, epochs: Collection[int]) -> set[int]:
    """Return the `epochs` that still exist. Until the transaction ends, they can be renewed but not deleted."""
    return set(connection.scalars(_PIN, {"epochs": list(epochs)}))


def release_lease(connection: Connection, epoch: int) -> None:
    connection.execute(_RELEASE, {"epoch": epoch})


def expire_lease(connection: Connection, epoch: int) -> None:
    """Expire a lease whose work is unfinished, so that any node can take over the session."""
    connection.execute(_EXPIRE, {"epoch": epoch})


def list_orphaned_sessions(connection: Connection) -> set[str]:
    """Return the ids of sessions that have an expired lease, or unclaimed input and no lease."""
    return set(connection.scalars(_SELECT_ORPHANED))
