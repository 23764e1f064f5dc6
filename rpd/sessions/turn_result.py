"""Reads the result of a turn from the log."""

from dataclasses import dataclass

from rpd.errors import RpdError
from rpd.loop.events import ErrorInfo, TurnEndedEvent, TurnStatus
from rpd.loop.log import SessionLog
from rpd.sessions.updates import MESSAGE_KINDS, extract_messages

MAX_TURN_EVENTS = 1000


@dataclass(frozen=True)
class TurnResult:
    turn: int
    status: TurnStatus
    text: str
    choices: tuple[str, ...] = ()
    error: ErrorInfo | None = None
    audience: str = ""
    """The only seat that may read `text` and `choices`. Empty if they are public."""
    addressee: str = ""
    """The only seat that is offered `choices`. Empty if every seat is."""


async def read_turn_result(log: SessionLog, start_seq: int, failure: RpdError | None) -> TurnResult:
    """Read the turn that began at `start_seq`.

    If it has no end event, raise `failure`, the error that stopped the session.
    """
    later_events = await log.read_session_events(
        after=start_seq, kinds=(*MESSAGE_KINDS, TurnEndedEvent.kind), first=MAX_TURN_EVENTS
    )
    for index, event in enumerate(later_events):
        if isinstance(event.body, TurnEndedEvent):
            dm_messages = [
                message
                for message in extract_messages(later_events[:index], log.state.corrections)
                if message.role == "dm"
            ]
            text = "\n\n".join(message.text for message in dm_messages)
            choices, audience = (dm_messages[-1].choices, dm_messages[-1].audience) if dm_messages else ((), "")
            addressee = dm_messages[-1].addressee if dm_messages else ""
            return TurnResult(event.turn, event.body.status, text, choices, event.body.fault, audience, addressee)
    raise failure or RpdError("internal_error", "The turn did not finish. The daemon's log has the details.")
