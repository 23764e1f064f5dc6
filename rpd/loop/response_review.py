"""Applies the agent's `ResponseHook` to the responses of one turn, and decides what follows a catch."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from rpd.loop.events import Block, Catch, CatchEvent, MessageEvent, ModelResponseEvent, WarningEvent
from rpd.loop.hooks import ResponseHook, SentenceChecker, Step
from rpd.loop.model import AssistantMessage, AssistantText, Delta, LlmRequest, LlmResponse, Model, OnDelta
from rpd.loop.prepare import build_note_block, report_hook_error
from rpd.loop.sentence_gate import SentenceGate

MAX_CAUGHT_RESPONSES = 2
CORRECTION_TITLE = "Stopped before it was shown"
CORRECTION_TEXT = (
    "Your last message was stopped at: {text}\n{explanation}\n"
    "Nobody saw that part or what followed it. {resumption} Do not mention this note."
)


class ResponseReviewer:
    """For each response, call `start_review`, `request_response` and `review_response`, run its calls, then call
    `resolve_catch`.
    """

    def __init__(self, hooks: list[ResponseHook], on_delta: OnDelta) -> None:
        self._hook, self._on_delta = hooks[0] if hooks else None, on_delta
        self._gate: SentenceGate | None = None
        self._is_enforced = False
        self._caught_count = 0
        self._shown_sentences: list[str] = []
        self._response = AssistantMessage(())
        self.corrections: list[Block] = []
        """The notes for the next request. If there is one, the turn must continue."""
        self.is_stopped = False

    async def start_review(self, step: Step) -> None:
        self._is_enforced = bool(self._hook and self._hook.is_enforced())
        self._gate = await self._create_gate(step, self._on_delta if self._is_enforced else _discard_delta)

    def add_delta(self, delta: Delta) -> None:
        (self._gate.add_delta if self._gate and self._is_enforced else self._on_delta)(delta)

    async def request_response(self, model: Model, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        """Return the model's response, or the text received so far if the gate aborts the request."""
        if (gate := self._gate) is None:
            return await model.complete(request, on_delta)
        try:
            async with asyncio.timeout(None) as deadline:

                def abort_request() -> None:
                    with suppress(RuntimeError):  # The deadline has already expired.
                        deadline.reschedule(0)

                gate.abort_request = abort_request
                return await model.complete(request, on_delta)
        except TimeoutError:
            if not deadline.expired():
                raise
            return LlmResponse(AssistantMessage((AssistantText(gate.received_text),)), model.name)
        finally:
            gate.cancel_timer()

    def review_response(self, event: ModelResponseEvent) -> ModelResponseEvent:
        """Return `event` with the part of its text that users may read."""
        gate, self._response = self._gate, event.message
        if gate is None or event.withheld:
            self._gate = None
            return event
        gate.finish_text(text := event.message.text)
        if not self._is_enforced or gate.visible_text == text:
            return event
        if gate.catch and not event.message.calls:
            # The history omits the unchecked remainder, so that the model continues from the caught sentence.
            parts = [part for part in event.message.parts if not isinstance(part, AssistantText)]
            message = AssistantMessage((*parts, AssistantText(text[: gate.checked_length])))
            event = replace(event, message=message, truncated=False)
        return replace(event, visible_text=gate.visible_text)

    async def resolve_catch(self, step: Step, *, can_retry: bool) -> None:
        """Log the response's catch, and either prepare a correction or stop the turn."""
        gate, self._gate, self.corrections = self._gate, None, []
        if gate and gate.catch and self._response.calls:
            gate = await self._recheck_response(step, gate)
        if not (self._hook and gate and (catch := gate.catch)):
            self._shown_sentences = [] if gate and gate.visible_text else self._shown_sentences
            return
        if not self._is_enforced:
            await step.log.append_events(CatchEvent(self._hook.name, catch, "reported"))
            return
        self._caught_count += 1
        self._shown_sentences = [*self._shown_sentences, *map(str.strip, gate.released_sentences)]
        self.is_stopped = self._caught_count >= MAX_CAUGHT_RESPONSES or not can_retry
        if self.is_stopped:
            fallback = MessageEvent("assistant", catch.fallback_text)
            await step.log.append_events(fallback, CatchEvent(self._hook.name, catch, "stopped"))
        else:
            self.corrections = [self._build_correction(catch)]
            await step.log.append_events(CatchEvent(self._hook.name, catch, "retried"))

    async def _recheck_response(self, step: Step, first_gate: SentenceGate) -> SentenceGate:
        """Check the text against the results of the response's own calls, and show the part that now passes."""
        if (gate := await self._create_gate(step, _discard_delta)) is None:
            return first_gate
        gate.finish_text(self._response.text)
        if self._is_enforced and (text := gate.visible_text[len(first_gate.visible_text) :].strip()):
            await step.log.append_events(MessageEvent("assistant", text, is_in_history=False))
        return gate

    async def _create_gate(self, step: Step, on_delta: OnDelta) -> SentenceGate | None:
        if self._hook is None:
            return None
        try:
            create_checker: Callable[[], SentenceChecker] | None = await self._hook.prepare(step)
            return SentenceGate(create_checker, on_delta, self._shown_sentences) if create_checker else None
        except Exception as error:
            await step.log.append_events(WarningEvent(report_hook_error(self._hook.name, error)))
            return None

    def _build_correction(self, catch: Catch) -> Block:
        last_sentence = next(filter(None, reversed(self._shown_sentences)), "")
        resumption = f"Continue after: {last_sentence}\n" if last_sentence else "Start your answer again."
        text = CORRECTION_TEXT.format(text=catch.text, explanation=catch.explanation, resumption=resumption)
        return build_note_block(CORRECTION_TITLE, text.replace("\n ", "\n"), f"a check caught: {catch.category}")


def _discard_delta(_delta: Delta) -> None:
    return None
