"""The secrets from which a session's rolls are derived. Only the newest is active."""

import secrets

from sqlalchemy import Connection, select

from rpd.store.tables import dice_secrets


def get_active_secret(connection: Connection, session_id: str) -> bytes:
    query = select(dice_secrets.c.secret).where(
        dice_secrets.c.session == session_id, dice_secrets.c.closed_after.is_(None)
    )
    return bytes(connection.execute(query).scalar_one())


def rotate_secret(connection: Connection, session_id: str, head: int) -> bytes:
    """Close the active secret, if any, at event `head`, and return a new active secret."""
    connection.execute(
        dice_secrets.update()
        .where(dice_secrets.c.session == session_id, dice_secrets.c.closed_after.is_(None))
        .values(closed_after=head)
    )
    secret = secrets.token_bytes(32)
    connection.execute(dice_secrets.insert(), {"session": session_id, "secret": secret})
    return secret
