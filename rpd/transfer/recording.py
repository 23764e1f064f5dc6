"""Collects the data needed to replay a session's current branch in another home."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from rpd.config.presets import Preset
from rpd.loop.blob_references import collect_blob_digests
from rpd.loop.events import Event, TurnStartedEvent, UserOperationEvent
from rpd.loop.log import run_shielded
from rpd.loop.model import ToolSpec
from rpd.sessions.session import Session
from rpd.store import session_data


@dataclass(frozen=True)
class RecordedSecret:
    closed_after: int
    hex: str


@dataclass(frozen=True)
class RecordedTool:
    spec: ToolSpec
    guidance: str
    listed_parameters: tuple[str, ...] | None = None


class Recording(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    title: str
    preset: Preset
    events: list[Event]
    secrets: list[RecordedSecret]
    """Oldest first."""
    clocks: dict[int, str]
    """The local time at which each turn began."""
    tools: dict[str, RecordedTool]
    blobs: dict[str, bytes]


async def record_session(session: Session) -> Recording:
    """Rotate the session's dice secret first, because an active secret must never leave the home."""
    log = session.log
    async with session.scheduler.lock_between_turns():
        await run_shielded(log.rotate_dice_secret())
        head = log.state.head
        secrets = await log.database.run_read(_read_closed_secrets, log.tree_id, log.id)
    events = await log.read_branch_events(head)
    user_blob_digests = collect_blob_digests(
        (event for event in events if isinstance(event.body, UserOperationEvent)), (), None
    )
    return Recording.model_construct(
        title=session.row.title or session.row.caption,
        preset=session.preset,
        events=events,
        secrets=secrets,
        clocks={
            event.turn: _format_local_time(event.at) for event in events if isinstance(event.body, TurnStartedEvent)
        },
        tools={
            name: RecordedTool(tool.complete_spec, tool.guidance, tool.listed_parameters)
            for name, tool in session.tools.items()
        },
        blobs={digest: await log.read_blob(digest) for digest in user_blob_digests},
    )


def _read_closed_secrets(connection: Connection, tree_id: str, session_id: str) -> list[RecordedSecret]:
    inherited_events = session_data.read_inherited_events(connection, tree_id, session_id)
    rows = [
        *session_data.read_inherited_secrets(connection, tree_id, inherited_events),
        *session_data.read_closed_secrets(connection, session_id),
    ]
    secrets = (RecordedSecret(row["closed_after"], bytes(row["secret"]).hex()) for row in rows)
    return sorted(secrets, key=lambda secret: secret.closed_after)


def _format_local_time(timestamp: float) -> str:
    local_time = datetime.fromtimestamp(timestamp).astimezone()
    return f"{local_time.isoformat(timespec='seconds')}[{local_time:%Z}]"
