"""The step loop of one turn: request a response and execute its tool calls, until a response has none."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

import structlog

from rpd.errors import RpdError
from rpd.loop.agent import Agent
from rpd.loop.call_repair import is_repeated_call, repair_calls
from rpd.loop.compaction import Compactor
from rpd.loop.events import Block, ErrorInfo, MessageEvent, ModelResponseEvent, TurnEndedEvent, TurnStatus
from rpd.loop.hooks import ResponseHook, Step
from rpd.loop.log import SessionLog
from rpd.loop.model import AssistantMessage, AssistantText, ContextTooLong, LlmRequest, Model, OnDelta, ToolCall
from rpd.loop.prepare import build_note_block, prepare_step
from rpd.loop.response_buffer import ResponseBuffer
from rpd.loop.response_review import ResponseReviewer
from rpd.loop.tool_executor import RequestApproval, ToolExecutor, build_error_result
from rpd.loop.tools import render_json

logger = structlog.get_logger()

MAX_TEXT_TOOL_CALLS = 2
TEXT_TOOL_CALL_REMINDER = build_note_block(
    "Not delivered",
    "Your last message had a tool call written out as text. Nobody saw it and nothing ran. "
    "Make the call as a real tool call, then give your whole answer.",
    "the model printed a tool call",
)
LAST_STEP_REMINDER = build_note_block("Step limit", "Answer now, without calling a tool.", "the last step of the turn")


@dataclass(frozen=True)
class TurnRunner:
    """Runs the turn that is open in `log`."""

    log: SessionLog
    agent: Agent
    get_model: Callable[[], Awaitable[Model]]
    compactor: Compactor
    on_delta: OnDelta
    request_approval: RequestApproval
    get_time: Callable[[], datetime]

    @cached_property
    def _reviewer(self) -> ResponseReviewer:
        return ResponseReviewer(self.agent.list_hooks(ResponseHook), self.on_delta)

    async def run_turn(self, stop_event: asyncio.Event) -> None:
        """Run the turn, and append `TurnEndedEvent` for any outcome. Setting `stop_event` cancels the turn."""
        steps_task = asyncio.create_task(self._run_steps())
        stop_task = asyncio.create_task(stop_event.wait())
        try:
            await asyncio.wait([steps_task, stop_task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stop_task.cancel()
            steps_task.cancel()
            await asyncio.wait([steps_task])
        status, error_info = _get_turn_status(steps_task)
        await end_turn(self.log, status, error_info)
        logger.info("turn_ended", turn=self.log.state.turn, status=status, error=error_info and error_info.code)

    async def _run_steps(self) -> None:
        model = await self.get_model()
        await self._execute_attached_calls(model)
        # Calls are pending if the daemon restarted while one of them waited for user input.
        pending_calls = self.log.state.history.list_pending_calls()
        if await self._execute_calls(pending_calls, model):
            return
        reminders: list[Block] = []
        text_call_count = 0
        for step_number in range(1, self.agent.max_steps + 1):
            if step_number == self.agent.max_steps > 1:
                reminders.append(LAST_STEP_REMINDER)
            response = await self._run_step(model, reminders, is_first_step=step_number == 1 and not pending_calls)
            reminders = [TEXT_TOOL_CALL_REMINDER] if response.withheld else []
            text_call_count += response.withheld
            if text_call_count > MAX_TEXT_TOOL_CALLS:
                raise RpdError(
                    "tool_call_as_text",
                    "The model keeps writing tool calls as text. Turn on tool calling in its server, "
                    "or set tool_mode to two_phase.",
                )
            can_retry = step_number < self.agent.max_steps
            has_question = await self._execute_calls(response.message.calls, model, can_retry=can_retry)
            reminders += self._reviewer.corrections
            if has_question or self._reviewer.is_stopped or not (response.message.calls or reminders):
                return
        raise RpdError("step_limit", f"The model was still calling tools after {self.agent.max_steps} steps.")

    async def _execute_attached_calls(self, model: Model) -> None:
        while (messages := self.log.state.messages_with_calls) and (call := messages[0].call):
            # The id counts the remaining calls, so it is the same after a restart.
            call_id = f"attached-{self.log.state.turn}-{len(messages)}"
            executor = ToolExecutor(self.agent, self._build_step(model), self.request_approval, messages[0].seat)
            await executor.execute_calls([ToolCall(call_id, call.tool, render_json(call.arguments))])

    async def _run_step(self, model: Model, reminders: list[Block], *, is_first_step: bool) -> ModelResponseEvent:
        try:
            return await self._request_model_response(
                model, await self._prepare_request(model, reminders, is_first_step=is_first_step)
            )
        except ContextTooLong:
            if not await self.compactor.shrink_context_window(model):
                raise
            return await self._request_model_response(
                model, await self._prepare_request(model, [], is_first_step=is_first_step)
            )

    async def _prepare_request(self, model: Model, reminders: list[Block], *, is_first_step: bool) -> LlmRequest:
        attempt = 0
        while True:
            async with self.log.write_lock:
                step, context_window = self._build_step(model), self.compactor.get_context_window(model)
                step_event = await prepare_step(
                    self.agent, step, model.name, context_window, is_first_step=is_first_step, reminders=reminders
                )
                if self.compactor.can_fit_step(model, step_event):
                    await self.log.append_events(step_event)
                    return replace(
                        self.log.state.build_request(),
                        read_blob=self.log.read_blob,
                        is_repeated_call=partial(is_repeated_call, self.log.state, self.agent.tools),
                    )
            attempt += 1
            await self.compactor.compact_for_step(model, step_event, attempt)

    async def _request_model_response(self, model: Model, request: LlmRequest) -> ModelResponseEvent:
        await self._reviewer.start_review(self._build_step(model))
        buffer = ResponseBuffer(self.agent.tools, self._reviewer.add_delta)
        try:
            response = await self._reviewer.request_response(model, request, buffer.add_delta)
        except asyncio.CancelledError:
            if buffer.text.strip():
                event = ModelResponseEvent(AssistantMessage((AssistantText(buffer.text),)), model.name, truncated=True)
                await self.log.append_events(self._reviewer.review_response(event))
            raise
        response = replace(response, message=repair_calls(response.message, self.agent.tools))
        withheld = buffer.contains_tool_call(response.message.text)
        response_event = ModelResponseEvent(
            _deduplicate_call_ids(response.message), response.model, response.usage, response.truncated, withheld
        )
        await self.log.append_events(self._reviewer.review_response(response_event))
        return response_event

    async def _execute_calls(self, calls: list[ToolCall], model: Model, *, can_retry: bool = True) -> bool:
        """Execute `calls`, and return whether any of them asked the user a question."""
        questions = await ToolExecutor(self.agent, self._build_step(model), self.request_approval).execute_calls(calls)
        await self._reviewer.resolve_catch(self._build_step(model), can_retry=can_retry and not questions)
        question_events = [
            MessageEvent("assistant", question.text, choices=question.choices, addressee=question.addressee)
            for question in questions
        ]
        if question_events:
            await self.log.append_events(*question_events)
        return bool(question_events)

    def _build_step(self, model: Model) -> Step:
        available_tokens = self.agent.get_available_tokens(self.compactor.get_context_window(model))
        return Step(self.log, self.log.state.input, available_tokens, self.get_time())


async def end_turn(log: SessionLog, status: TurnStatus, error_info: ErrorInfo | None = None) -> None:
    """End the turn with an error result for each pending call.

    Providers reject a history with a call that has no result.
    """
    not_run_error = ErrorInfo(status, "The turn ended before this call ran.")
    error_results = [build_error_result(call, not_run_error) for call in log.state.history.list_pending_calls()]
    await log.append_events(*error_results, TurnEndedEvent(status, error_info))


def _get_turn_status(steps_task: asyncio.Task[None]) -> tuple[TurnStatus, ErrorInfo | None]:
    if steps_task.cancelled():
        return "cancelled", None
    error = steps_task.exception()
    if error is None:
        return "completed", None
    if isinstance(error, RpdError):
        return "failed", ErrorInfo.from_error(error)
    logger.error("turn_failed", exc_info=error)
    return "failed", ErrorInfo("internal_error", "The turn failed inside rpd. The daemon's log has the details.")


def _deduplicate_call_ids(message: AssistantMessage) -> AssistantMessage:
    """Make call ids unique. Some local servers give every call the same id, and results are matched by id."""
    ids = [call.id for call in message.calls]
    if len(set(ids)) == len(ids):
        return message
    parts = (
        replace(part, id=f"{part.id}_{index}") if isinstance(part, ToolCall) else part
        for index, part in enumerate(message.parts)
    )
    return AssistantMessage(tuple(parts))
