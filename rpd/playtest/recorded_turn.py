"""Convert one played turn into the script steps that replay it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rpd.loop.blob_references import get_changes
from rpd.loop.events import (
    CompactionEvent,
    CorrectionEvent,
    Event,
    InputProvidedEvent,
    InputRequestedEvent,
    MessageEvent,
    ModelResponseEvent,
    StepStartedEvent,
    ToolAnswered,
    TurnEndedEvent,
    UserOperationEvent,
)
from rpd.loop.records import Change
from rpd.playtest.script import CONTEXT_TOO_LONG, MODEL_ERROR_CODES
from rpd.sessions.approvals import APPROVAL_TOPIC
from rpd.tools.roll_tools import is_roll

type Json = dict[str, Any]
OUT_OF_BAND_EVENTS = (UserOperationEvent, CorrectionEvent, CompactionEvent)
"""Event types that a user or a background task can append at any time."""
# The loop raises these errors again when it receives the same replies.
REPRODUCIBLE_ERROR_CODES = ("step_limit", "tool_call_as_text")
PLAYERS_BLOCK = "table:players"
SEAT_LINE_PATTERN = re.compile(r"(?:(?P<character>.+) \()?(?P<name>[^()]+?)\)?(?P<away> is away)?")
PRE_EXECUTION_ERROR_CODES = ("unknown_tool", "invalid_json", "denied", "not_approved")


@dataclass
class RecordedExchange:
    """A model request and the events that follow it, up to the next request."""

    request_event: Event
    response_event: Event | None = None
    tool_results: list[ToolAnswered] = field(default_factory=list)
    out_of_band_events: list[Event] = field(default_factory=list)


class RecordedTurn:
    def __init__(self, events: Sequence[Event]) -> None:
        """`events` spans the turn from its first event to its last."""
        self.events, self.number = events, events[0].turn
        self.player_messages: list[MessageEvent] = []
        self.leading_events: list[Event] = []
        """The out-of-band events that precede the first request."""
        self.exchanges: list[RecordedExchange] = []
        last_payload = events[-1].body
        self.turn_end = last_payload if isinstance(last_payload, TurnEndedEvent) else TurnEndedEvent("interrupted")
        for event in events:
            self._add_event(event)

    @property
    def is_replayable(self) -> bool:
        """Whether scripted replies can reproduce the turn. Otherwise its events are stored verbatim."""
        input_requests = (event.body for event in self.events if isinstance(event.body, InputRequestedEvent))
        if not (self.exchanges and self.player_messages) or any(
            message.pictures or message.call for message in self.player_messages
        ):
            return False
        if any(input_request.topic != APPROVAL_TOPIC for input_request in input_requests):
            return False
        last_exchange, code = self.exchanges[-1], self.turn_end.fault and self.turn_end.fault.code
        match self.turn_end.status:
            case "cancelled":
                return last_exchange.response_event is None or self._was_cancelled_while_streaming(last_exchange)
            case "failed":
                return code in REPRODUCIBLE_ERROR_CODES or (
                    last_exchange.response_event is None and code in MODEL_ERROR_CODES
                )
        return self.turn_end.status == "completed"

    @property
    def tool_results(self) -> list[ToolAnswered]:
        return [answer for exchange in self.exchanges for answer in exchange.tool_results]

    @property
    def leading_changes(self) -> list[Change]:
        return [change for event in self.leading_events for change in get_changes(event.body)]

    @property
    def roll_values(self) -> list[Json]:
        """The result values of the user's and the model's rolls, in replay order."""
        results: list[UserOperationEvent | ToolAnswered] = []
        for exchange in self.exchanges:
            results += [
                event.body for event in exchange.out_of_band_events if isinstance(event.body, UserOperationEvent)
            ]
            results += exchange.tool_results
        return [result.value for result in results if result.value and is_roll(result.tool, result.value)]

    def infer_seats(self, previous_seats: list[Json]) -> list[Json]:
        """Parse the seats from the players block, or return `previous_seats` if the request has none.

        Seats are not in the event log, but the model is sent that block whenever they change.
        """
        if not any(message.seat for message in self.player_messages):
            return []
        started = self.exchanges[0].request_event.body
        blocks = started.blocks if isinstance(started, StepStartedEvent) else ()
        block_text = next((block.text for block in blocks if block.name == PLAYERS_BLOCK), None)
        return previous_seats if block_text is None else list(map(_parse_seat, block_text.splitlines()))

    def build_steps(
        self, store_events: Callable[[list[Event]], str], get_dice_fields: Callable[[Event], Json]
    ) -> list[Json]:
        """Build the turn's script steps.

        `store_events` stores events and returns the file name. `get_dice_fields` returns a reply's dice fields.
        """
        lines = list(map(_build_player_message, self.player_messages))
        replies, summaries = [], []
        for exchange in self.exchanges:
            reply, out_of_band = self._build_reply(exchange), exchange.out_of_band_events
            if reply.get("error") == CONTEXT_TOO_LONG:  # The loop compacts automatically after this error.
                summaries += [
                    item.body.summary
                    for item in out_of_band
                    if isinstance(item.body, CompactionEvent) and item.body.summary
                ]
                out_of_band = [event for event in out_of_band if not isinstance(event.body, CompactionEvent)]
            reply |= {"meanwhile": store_events(out_of_band)} if out_of_band else {}
            replies.append(
                reply
                | (
                    get_dice_fields(exchange.response_event)
                    if exchange.response_event and exchange.tool_results
                    else {}
                )
            )
        step: Json = {"say": lines if len(lines) > 1 else lines[0], "model": replies}
        step |= {"whisper": True} if self.player_messages[0].audience else {}
        return [step | ({"summary": summaries} if summaries else {}), *self._build_approval_steps()]

    def _add_event(self, event: Event) -> None:
        match body := event.body:
            case MessageEvent(role="user"):
                self.player_messages.append(body)
            case StepStartedEvent():
                self.exchanges.append(RecordedExchange(event))
            case ModelResponseEvent() if self.exchanges:
                self.exchanges[-1].response_event = event
            case ToolAnswered() if self.exchanges:
                self.exchanges[-1].tool_results.append(body)
            case _ if isinstance(body, OUT_OF_BAND_EVENTS):
                (self.exchanges[-1].out_of_band_events if self.exchanges else self.leading_events).append(event)

    def _was_cancelled_while_streaming(self, exchange: RecordedExchange) -> bool:
        body = exchange.response_event and exchange.response_event.body
        is_cancelled = self.turn_end.status == "cancelled" and exchange is self.exchanges[-1]
        return is_cancelled and isinstance(body, ModelResponseEvent) and body.truncated and not body.message.calls

    def _build_reply(self, exchange: RecordedExchange) -> Json:
        body = exchange.response_event and exchange.response_event.body
        if not isinstance(body, ModelResponseEvent):
            if exchange is not self.exchanges[-1]:
                return {"error": CONTEXT_TOO_LONG}
            return {"error": self.turn_end.fault.code} if self.turn_end.fault else {"cancel": True}
        message = body.message
        if self._was_cancelled_while_streaming(exchange):
            return {"text": message.text, "cancel": True}
        calls = [{"call": call.name, "with": call.arguments, "id": call.id} for call in message.calls]
        reply = {
            "reasoning": message.reasoning,
            "text": message.text,
            "calls": calls,
            "truncated": body.truncated,
        }
        return {name: value for name, value in reply.items() if value} | {"tokens": body.usage.input_tokens}

    def _build_approval_steps(self) -> list[Json]:
        """Build the `approve` steps. A call denied because no client was connected has no input request in the log."""
        steps, was_prompted = [], False
        for body in (event.body for event in self.events):
            if isinstance(body, InputProvidedEvent):
                steps.append({"approve": body.answer == {"allow": True}})
                was_prompted = True
            elif isinstance(body, ToolAnswered):
                if body.fault and body.fault.code == "not_approved" and not was_prompted:
                    steps.append({"approve": False})
                was_prompted = False
        return steps


def _build_player_message(message: MessageEvent) -> Json | str:
    speaker = _parse_seat(message.speaker)["name"] if message.seat else message.speaker
    return {"as": speaker, "text": message.text} if speaker else message.text


def _parse_seat(line: str) -> Json:
    match = SEAT_LINE_PATTERN.fullmatch(line)
    parts = match.groupdict() if match else {"name": line}
    return {name: True if name == "away" else part for name, part in parts.items() if part}
