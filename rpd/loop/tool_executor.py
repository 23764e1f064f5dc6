"""Executes a model's tool calls: validation, guards, the tool itself, result hooks and storage."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import structlog

from rpd.errors import Forbidden, Invalid, RpdError
from rpd.loop.agent import Agent
from rpd.loop.events import ErrorInfo, ToolAnswered
from rpd.loop.hooks import ALLOW, Guard, ResultHook, Step, ToolUse, Verdict
from rpd.loop.model import ToolCall
from rpd.loop.prepare import report_hook_error
from rpd.loop.session_state import parse_call_arguments
from rpd.loop.tools import Outcome, Question, Tool, ToolContext, get_tool

logger = structlog.get_logger()

type RequestApproval = Callable[[ToolUse, str], Awaitable[bool]]
"""Requests the owner's approval, given the call and the guards' reason. Returns False on denial or timeout."""


@dataclass(frozen=True)
class AuthorizedCall:
    tool: Tool[Any]
    arguments: Any
    use: ToolUse


@dataclass(frozen=True)
class ToolExecutor:
    """Stores exactly one result per call. An error is stored as a result, so that the model can retry."""

    agent: Agent
    step: Step
    request_approval: RequestApproval
    sender: str | None = None
    """The value of `ToolAnswered.sender`."""
    _hook_errors: defaultdict[str, list[ErrorInfo]] = field(default_factory=lambda: defaultdict(list))
    """The errors that hooks raised, by call id."""

    async def execute_calls(self, calls: Sequence[ToolCall]) -> list[Question]:
        """Execute `calls`, and return the questions with which tools ended the turn."""
        outcomes: list[Outcome | None] = []
        for is_concurrent, adjacent_calls in groupby(calls, self._can_run_concurrently):
            for batch in [list(adjacent_calls)] if is_concurrent else ([call] for call in adjacent_calls):
                outcomes += await self._execute_batch(batch, is_concurrent=is_concurrent)
        return [outcome.question for outcome in outcomes if outcome and outcome.question]

    def _can_run_concurrently(self, call: ToolCall) -> bool:
        return call.name in self.agent.tools and self.agent.tools[call.name].overlaps

    async def _execute_batch(self, calls: Sequence[ToolCall], *, is_concurrent: bool) -> list[Outcome | None]:
        authorizations = [await self._authorize_call(call) for call in calls]
        async with nullcontext() if is_concurrent else self.step.log.write_lock:
            tasks = [asyncio.create_task(self._run_tool(*pair)) for pair in zip(calls, authorizations, strict=True)]
            try:
                return [await self._store_result(*await task) for task in tasks]
            finally:
                for task in tasks:
                    task.cancel()

    async def _authorize_call(self, call: ToolCall) -> AuthorizedCall | ErrorInfo:
        try:
            tool, raw_arguments = get_tool(self.agent.tools, call.name), parse_call_arguments(call)
            if raw_arguments is None:
                raise Invalid("invalid_json", "The arguments were not one JSON object. Call again.")
            arguments = tool.parse_arguments(raw_arguments)
            json_arguments = arguments.model_dump(mode="json", exclude_unset=True)
            use = ToolUse(self.step, call.id, tool.name, json_arguments, tool.is_owner_only(arguments), tool.is_builtin)
            await self._enforce_guards(use)
        except RpdError as error:
            return ErrorInfo.from_error(error)
        return AuthorizedCall(tool, arguments, use)

    async def _enforce_guards(self, use: ToolUse) -> None:
        verdicts: list[Verdict] = []
        for guard in sorted(self.agent.list_hooks(Guard), key=lambda guard: guard.waits_for_user):
            if not (guard.waits_for_user and any(verdict.decision == "deny" for verdict in verdicts)):
                verdicts.append(await self._run_guard(guard, use))
        if denials := [verdict.reason for verdict in verdicts if verdict.decision == "deny"]:
            raise Forbidden("denied", " ".join(denials))
        approval_reasons = [verdict.reason for verdict in verdicts if verdict.decision == "ask"]
        if approval_reasons and not await self.request_approval(use, " ".join(approval_reasons)):
            raise Forbidden("not_approved", "This needs the owner's approval, and did not get it. Do not retry.")

    async def _run_guard(self, guard: Guard, use: ToolUse) -> Verdict:
        try:
            return await guard.judge(use)
        except Exception as error:
            self._hook_errors[use.call_id].append(error_info := report_hook_error(guard.name, error))
            return ALLOW if guard.fails_open else Verdict("deny", error_info.message)

    async def _run_tool(
        self, call: ToolCall, authorized: AuthorizedCall | ErrorInfo
    ) -> tuple[ToolAnswered, Outcome | None]:
        if isinstance(authorized, ErrorInfo):
            return build_error_result(call, authorized), None
        try:
            context = ToolContext(self.step.log, "model", call_id=call.id)
            outcome = await authorized.tool.run(authorized.arguments, context)
            text = authorized.tool.render(outcome.value)
        except RpdError as error:
            return build_error_result(call, ErrorInfo.from_error(error)), None
        except Exception:
            logger.exception("tool_failed", tool=call.name)
            return build_error_result(
                call, ErrorInfo("tool_failed", "The tool failed inside rpd. Go on without it.")
            ), None
        changes = tuple(outcome.changes)
        result = ToolAnswered(call.id, call.name, text, outcome.value, changes, pictures=outcome.pictures)
        return await self._run_result_hooks(authorized.use, result), outcome

    async def _run_result_hooks(self, use: ToolUse, result: ToolAnswered) -> ToolAnswered:
        for hook in self.agent.list_hooks(ResultHook):
            try:
                result = await hook.review(use, result)
            except Exception as error:
                self._hook_errors[use.call_id].append(report_hook_error(hook.name, error))
        return result

    async def _store_result(self, result: ToolAnswered, outcome: Outcome | None) -> Outcome | None:
        result = replace(result, faults=tuple(self._hook_errors[result.call_id]), sender=self.sender)
        await self.step.log.append_events(result, blobs=outcome.blobs if outcome else None)
        return outcome


def build_error_result(call: ToolCall, error_info: ErrorInfo) -> ToolAnswered:
    return ToolAnswered(call.id, call.name, f"Error ({error_info.code}): {error_info.message}", fault=error_info)
