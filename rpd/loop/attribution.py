"""Sets `audience` and `named` on event payloads before they are stored."""

from collections.abc import Sequence
from dataclasses import replace

from rpd.loop.events import CatchEvent, EventPayload, MessageEvent, ModelResponseEvent, ToolAnswered


def apply_audience(payload: EventPayload, audience: str) -> EventPayload:
    """Restrict each message and tool result of a private turn to the `audience` of the turn's input."""
    if audience and isinstance(payload, MessageEvent | ModelResponseEvent | ToolAnswered | CatchEvent):
        return replace(payload, audience=audience)
    return payload


def mark_named_speakers(payloads: Sequence[EventPayload]) -> Sequence[EventPayload]:
    """Set `named` if either role has more than one speaker in `payloads`. An imported chat is one batch."""
    speakers = {
        (payload.role, payload.speaker) for payload in payloads if isinstance(payload, MessageEvent) and payload.speaker
    }
    if len(speakers) == len({role for role, _ in speakers}):
        return payloads
    return [
        replace(payload, named=True) if isinstance(payload, MessageEvent) and payload.speaker else payload
        for payload in payloads
    ]
