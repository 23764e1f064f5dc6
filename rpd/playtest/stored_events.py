"""Events that a recording stores verbatim instead of replaying: edits, imports and summaries."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from rpd.errors import Invalid
from rpd.loop.blob_references import collect_blob_digests
from rpd.loop.events import CompactionEvent, CorrectionEvent, Event, EventPayload
from rpd.loop.log import SessionLog
from rpd.playtest.loading import read_bytes

type EventLocator = tuple[int, str, int]
"""`(turn, kind, index)`, where `index` counts the earlier events of that kind in the turn."""


@dataclass(frozen=True)
class RecordedEvent:
    body: Annotated[EventPayload, Field(discriminator="kind")]
    refers_to: EventLocator | Literal["summary"] | None = None
    """Replaces the referenced event's seq, which differs in a replay."""


EVENTS_ADAPTER = TypeAdapter(list[RecordedEvent])


def get_referenced_seq(body: EventPayload) -> int:
    """Return the seq of the event that `body` references, or 0."""
    if isinstance(body, CorrectionEvent):
        return body.target
    return body.from_seq if isinstance(body, CompactionEvent) else 0


async def append_recorded_events(log: SessionLog, path: Path) -> None:
    recorded_events, blobs = await asyncio.to_thread(_read_event_file, path)
    batch: list[EventPayload] = []
    async with log.write_lock:
        for recorded in recorded_events:
            if recorded.refers_to and batch:
                await log.append_events(*batch, blobs=blobs)
                batch = []
            batch.append(await _resolve_reference(recorded, log))
        if batch:
            await log.append_events(*batch, blobs=blobs)


def _read_event_file(path: Path) -> tuple[list[RecordedEvent], dict[str, bytes]]:
    """Return the events in `path` and their blobs, which are sibling files named by digest."""
    try:
        recorded_events = EVENTS_ADAPTER.validate_json(read_bytes(path))
    except ValidationError as error:
        raise Invalid("damaged_recording", f"{path} holds no events. Record the session again.") from error
    digests = collect_blob_digests((Event(0, 0, 0, "", 0, 0, recorded.body) for recorded in recorded_events), (), None)
    return recorded_events, {digest: read_bytes(path.parent / digest) for digest in digests}


async def _resolve_reference(recorded: RecordedEvent, log: SessionLog) -> EventPayload:
    body, compacted = recorded.body, log.state.history.past
    if recorded.refers_to is None:
        return body
    if recorded.refers_to == "summary":
        seq = compacted.summary_seq if compacted else 0
    else:
        turn, kind, index = recorded.refers_to
        candidates = await log.read_branch_events(turn=turn, kinds=(kind,))
        # A compaction may split at the response that is still being generated.
        seq = candidates[index].seq if 0 <= index < len(candidates) else log.state.head + 1
    if isinstance(body, CorrectionEvent):
        return replace(body, target=seq)
    return replace(body, from_seq=seq) if isinstance(body, CompactionEvent) else body
