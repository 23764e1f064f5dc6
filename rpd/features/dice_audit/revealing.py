"""Discloses dice secrets to the table. Closing a secret does not disclose it; only `reveal_secrets` does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from rpd.features.dice_audit.secret_index import DiceSecretIndex, hash_secret
from rpd.formats.bundle_manifest import BundleDiceSecret
from rpd.loop.events import BranchedEvent, Event, TurnEndedEvent, TurnStartedEvent, UserOperationEvent
from rpd.loop.log import SessionLog, run_shielded
from rpd.store import events, session_data

REVEAL_TOOL_NAME = "dice_reveal"
TURN_BOUNDARY_KINDS = (BranchedEvent.kind, TurnStartedEvent.kind, TurnEndedEvent.kind)


@dataclass(frozen=True)
class RevealedSecret:
    hash: str
    secret: str
    first_turn: int | None
    last_turn: int | None
    """Both turns are None if no event was logged while the secret was active."""


@dataclass(frozen=True)
class DiceCommitment:
    hash: str
    """SHA-256 of the active secret, in hex."""
    revealed: list[RevealedSecret]
    """Oldest first."""


async def read_dice_commitment(log: SessionLog) -> DiceCommitment:
    return DiceCommitment(hash_secret(log.dice_secret), await log.database.run_read(_read_reveal_history, log))


async def reveal_secrets(log: SessionLog) -> DiceCommitment:
    """Reveal the active secret, and any that a fork or an export closed earlier."""

    async def rotate_and_log() -> None:
        closed_hash = hash_secret(log.dice_secret)
        await log.rotate_dice_secret()
        await log.append_events(
            UserOperationEvent(REVEAL_TOOL_NAME, {"revealed": closed_hash, "hash": hash_secret(log.dice_secret)})
        )

    async with log.write_lock:
        await run_shielded(rotate_and_log())
    return await read_dice_commitment(log)


def read_events_with_ancestors(connection: Connection, log: SessionLog, kinds: Collection[str]) -> list[Event]:
    """Return the events inherited from the session's fork source, then its own events on every branch."""
    (first_event,) = events.read_session_events(connection, log.tree_id, log.id, first=1)
    inherited_events = events.read_branch_events(connection, log.tree_id, first_event.parent, kinds=kinds)
    own_events = events.read_session_events(connection, log.tree_id, log.id, kinds=kinds)
    return [Event.from_row(row) for row in (*inherited_events, *own_events)]


def read_revealed_secrets(
    connection: Connection, log: SessionLog, session_events: Sequence[Event]
) -> list[BundleDiceSecret]:
    operations = (event.body for event in session_events if isinstance(event.body, UserOperationEvent))
    revealed_hashes = {
        operation.value.get("revealed") for operation in operations if operation.tool == REVEAL_TOOL_NAME
    }
    if not revealed_hashes:
        return []
    inherited_events = session_data.read_inherited_events(connection, log.tree_id, log.id)
    rows = [
        *session_data.read_inherited_secrets(connection, log.tree_id, inherited_events),
        *session_data.read_closed_secrets(connection, log.id),
    ]
    closed_secrets = [BundleDiceSecret.model_validate(row) for row in rows]
    count = max(
        (position for position, entry in enumerate(closed_secrets, 1) if hash_secret(entry.secret) in revealed_hashes),
        default=0,
    )
    return closed_secrets[:count]


def _read_reveal_history(connection: Connection, log: SessionLog) -> list[RevealedSecret]:
    operations = read_events_with_ancestors(connection, log, (UserOperationEvent.kind,))
    secret_index = DiceSecretIndex(read_revealed_secrets(connection, log, operations))
    if not secret_index.secrets:
        return []
    turns: dict[bytes | None, list[int]] = {}
    for event in (*operations, *read_events_with_ancestors(connection, log, TURN_BOUNDARY_KINDS)):
        turns.setdefault(secret_index.find_secret(event.seq), []).append(event.turn)
    spans = ((secret, turns.get(secret, [])) for secret in secret_index.secrets)
    return [
        RevealedSecret(
            hash_secret(secret), secret.hex(), min(active_turns, default=None), max(active_turns, default=None)
        )
        for secret, active_turns in spans
    ]
