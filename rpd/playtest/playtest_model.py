"""The chat model of a playtest. It returns scripted replies or, in a live run, delegates to a real model."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from rpd.loop import model
from rpd.loop.events import Event, StepStartedEvent
from rpd.loop.history import estimate_message_tokens
from rpd.loop.model import Delta, LlmRequest, Model, ModelError, OnDelta, Usage
from rpd.playtest.request_capture import CapturedRequest, RequestCapturer
from rpd.playtest.script import ResponseShorthand, ScriptResponse
from rpd.playtest.yaml_file import KeyPath
from rpd.providers.scripted import ScriptedModel, ScriptedReply, stream_reply

MISSING_REPLY_CODE = "missing_reply"


@dataclass(frozen=True)
class QueuedReply:
    reply: ScriptResponse
    key_path: KeyPath = ()


@dataclass
class PlaytestModel:
    live_model: Model | None = None
    window: int = 0
    name: str = "scripted"
    replies: deque[QueuedReply] = field(default_factory=deque)
    summaries: deque[QueuedReply] = field(default_factory=deque)
    default_summary: str | None = None
    requests: list[CapturedRequest] = field(default_factory=list)
    """The requests of turn steps. Summary requests are excluded."""
    usage: list[Usage] = field(default_factory=list)
    missing_kinds: list[str] = field(default_factory=list)
    """The kind, `model` or `summary`, of each request for which the script had no reply."""
    on_reply: Callable[[ScriptResponse], Awaitable[None]] | None = None
    """Applies a reply's side effects, such as concurrent events or cancellation, before it is streamed."""
    _capturer: RequestCapturer = field(default_factory=RequestCapturer)
    _step_started: bool = False

    def answer(self, *replies: str | dict[str, Any]) -> None:
        """Queue `replies`, given in script form."""
        self.replies += map(QueuedReply, TypeAdapter(list[ResponseShorthand]).validate_python(replies))

    def on_events(self, events: Sequence[Event]) -> None:
        self._step_started = isinstance(events[-1].body, StepStartedEvent)

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> model.LlmResponse:
        is_step, self._step_started = self._step_started, False
        if is_step:
            self.requests.append(self._capturer.capture_request(request))
        if self.live_model:
            response = await self.live_model.complete(request, on_delta)
            self.usage.append(response.usage)
            return response
        if is_step:
            return await self._stream_reply(self._pop_reply(self.replies, "model"), request, on_delta)
        default_text = None if self.summaries else self.default_summary
        summary = ScriptedReply(default_text or self._pop_reply(self.summaries, "summary").text)
        return await ScriptedModel(lambda _: summary).complete(request, on_delta)

    async def _stream_reply(self, reply: ScriptResponse, request: LlmRequest, on_delta: OnDelta) -> model.LlmResponse:
        if reply.cancel:
            on_delta(Delta("text", reply.text))
        if self.on_reply:
            await self.on_reply(reply)
        message = await stream_reply(reply.to_scripted_reply(), request, on_delta)
        tokens = self.requests[-1].tokens if reply.tokens is None else reply.tokens
        return model.LlmResponse(
            message, self.name, Usage(tokens, 0, estimate_message_tokens(message), 0.0), reply.truncated
        )

    def _pop_reply(self, queue: deque[QueuedReply], kind: str) -> ScriptResponse:
        if not queue:
            self.missing_kinds.append(kind)
            raise ModelError(MISSING_REPLY_CODE, f"The script has nothing left under `{kind}`.")
        return queue.popleft().reply
