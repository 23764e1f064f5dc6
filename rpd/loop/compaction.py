"""Keeps requests within the context window by summarising older turns, infrequently and in large batches."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import structlog

from rpd.errors import RpdError, TooLarge
from rpd.loop.events import CompactionEvent, ErrorInfo, StepStartedEvent, WarningEvent
from rpd.loop.history import History, build_blocks_message, estimate_message_tokens
from rpd.loop.log import SessionLog
from rpd.loop.model import Model
from rpd.loop.split_points import find_split_retaining_at_least, find_split_retaining_at_most
from rpd.loop.summary import summarize_history
from rpd.loop.token_budget import estimate_prefix_tokens, get_prompt_limit
from rpd.text import estimate_tokens

logger = structlog.get_logger()

# Fractions of the tokens that remain after the system prompt and tool definitions.
TRIGGER_FRACTION = 0.85
VERBATIM_FRACTION = 0.2
SUMMARY_FRACTION = 0.15
MAX_SUMMARY_TOKENS = 3000
RETRY_GROWTH_FRACTION = 0.05
MAX_SUMMARIES_PER_STEP = 3
# These errors fail every request, so dropping turns without a summary would not help.
OUTAGE_CODES = frozenset({"unreachable", "rate_limited", "bad_key", "no_credit", "unknown_model", "no_tool_calls"})
# After `ContextTooLong`, the context window is assumed to be this fraction of the rejected request.
REJECTED_REQUEST_FRACTION = 0.8


class Compactor:
    def __init__(self, log: SessionLog, get_prompt: Callable[[], str]) -> None:
        self._log = log
        self._get_prompt = get_prompt
        self._background_task: asyncio.Task[None] | None = None
        self._reduced_windows: dict[tuple[str, int], int] = {}
        self._retry_threshold = 0.0

    @property
    def is_running(self) -> bool:
        return self._background_task is not None and not self._background_task.done()

    def get_context_window(self, model: Model) -> int:
        return self._reduced_windows.get((model.name, model.window), model.window)

    def can_fit_step(self, model: Model, step: StepStartedEvent) -> bool:
        state = self._log.state
        block_tokens = estimate_message_tokens(build_blocks_message(step.blocks))
        return estimate_prefix_tokens(
            step.frame or state.frame
        ) + state.history.tokens + block_tokens <= self._get_prompt_limit(model)

    def start_if_due(self, model: Model) -> None:
        """Start a background compaction if the history exceeds the threshold.

        Call between turns; new turns may run concurrently.
        """
        threshold = max(TRIGGER_FRACTION * self._get_available_tokens(model), self._retry_threshold)
        if not self.is_running and self._log.state.history.tokens > threshold:
            self._background_task = asyncio.create_task(self._compact_in_background(model))

    async def compact_for_step(self, model: Model, step: StepStartedEvent, attempt: int) -> None:
        """Free tokens for a `step` that does not fit, or raise `TooLarge` with the size of each part."""
        if self.is_running:
            await self.wait_until_idle()
            return
        token_budget = self._get_prompt_limit(model) - estimate_prefix_tokens(step.frame or self._log.state.frame)
        cannot_fit = sum(self._measure_fixed_parts(step).values()) > self._get_prompt_limit(model)
        if cannot_fit or not await self.compact_history(
            model, token_budget, with_summary=attempt <= MAX_SUMMARIES_PER_STEP
        ):
            raise self._build_too_large_error(model, step)

    async def shrink_context_window(self, model: Model) -> bool:
        """Reduce the assumed context window and compact, after `ContextTooLong`.

        Return False if nothing can be compacted.
        """
        await self.cancel_compaction()
        state, key = self._log.state, (model.name, model.window)
        self._reduced_windows[key] = int(state.last_estimate * state.token_scale * REJECTED_REQUEST_FRACTION)
        if await self.compact_history(model, self._get_available_tokens(model)):
            return True
        del self._reduced_windows[key]
        return False

    async def compact_history(
        self, model: Model, token_budget: int, *, with_summary: bool = True, is_required: bool = True
    ) -> bool:
        """Compact once. With `is_required`, turns are removed from the history even if summarisation fails."""
        history = self._log.state.history
        compaction = find_split_retaining_at_most(history.entries, int(token_budget * VERBATIM_FRACTION))
        if compaction is None:
            return False
        if with_summary:
            try:
                compaction = await self._add_summary(model, compaction, token_budget)
            except RpdError as error:
                if is_required and error.code in OUTAGE_CODES:
                    raise
                await self._log.append_events(
                    WarningEvent(ErrorInfo("summary_failed", f"No summary was made: {error.message}"))
                )
                if not is_required:
                    self._retry_threshold = history.tokens + RETRY_GROWTH_FRACTION * token_budget
                    return False
        async with self._log.write_lock:
            if _is_history_prefix(history, self._log.state.history):
                await self._log.append_events(compaction)
        self._retry_threshold = 0
        return True

    async def wait_until_idle(self) -> None:
        if self._background_task:
            await asyncio.wait([self._background_task])

    async def cancel_compaction(self) -> None:
        """Cancel a background compaction. Call before changing the history that it summarises."""
        if self._background_task:
            self._background_task.cancel()
        await self.wait_until_idle()

    async def _compact_in_background(self, model: Model) -> None:
        try:
            await self.compact_history(model, self._get_available_tokens(model), is_required=False)
        except Exception:
            logger.exception("compaction_failed", session=self._log.id)

    async def _add_summary(self, model: Model, compaction: CompactionEvent, token_budget: int) -> CompactionEvent:
        history = self._log.state.history
        summary_tokens = min(int(token_budget * SUMMARY_FRACTION), MAX_SUMMARY_TOKENS)
        # The tokens reserved for the reply are also available, because the summary is the reply.
        reserve = int(
            self.get_context_window(model) / self._log.state.get_token_scale(model.name)
        ) - self._get_prompt_limit(model)
        input_budget = (
            self._get_available_tokens(model) + reserve - summary_tokens - estimate_tokens(self._get_prompt())
        )
        if history.tokens > input_budget:
            input_split = find_split_retaining_at_least(history.entries, history.tokens - input_budget)
            if input_split is None:
                raise TooLarge("summary_too_large", "the oldest turn alone is larger than the window.")
            compaction = min(compaction, input_split, key=lambda option: (option.from_turn, option.from_seq))
            entries = tuple(
                entry
                for entry in history.entries
                if (entry.turn, entry.seq) < (input_split.from_turn, input_split.from_seq)
            )
            history = replace(history, entries=entries)
        if not compaction.is_within_turn(latest_turn := self._log.state.turn):
            # The latest turn stays in the history. Excluding it keeps the summary valid if it is regenerated.
            history = replace(history, entries=tuple(entry for entry in history.entries if entry.turn < latest_turn))
        return replace(
            compaction, summary=await summarize_history(self._log, model, history, self._get_prompt(), summary_tokens)
        )

    def _get_prompt_limit(self, model: Model) -> int:
        return int(get_prompt_limit(self.get_context_window(model)) / self._log.state.get_token_scale(model.name))

    def _get_available_tokens(self, model: Model) -> int:
        return self._get_prompt_limit(model) - estimate_prefix_tokens(self._log.state.frame)

    def _measure_fixed_parts(self, step: StepStartedEvent) -> dict[str, int]:
        """Return the token count of each part of the request that compaction cannot reduce."""
        state = self._log.state
        return {
            "instructions, tools, world and notes": estimate_prefix_tokens(step.frame or state.frame),
            "this turn's context": estimate_message_tokens(build_blocks_message(step.blocks)),
            "the message": estimate_tokens(state.input),
        }

    def _build_too_large_error(self, model: Model, step: StepStartedEvent) -> TooLarge:
        state, sizes = self._log.state, self._measure_fixed_parts(step)
        if state.history.past:
            sizes["the summary"] = estimate_tokens(state.history.past.summary)
        scale = state.get_token_scale(model.name)
        parts = "; ".join(f"{name}: {int(size * scale):,}" for name, size in sizes.items())
        return TooLarge(
            "prompt_too_large",
            f"The prompt cannot fit the model's window of {self.get_context_window(model):,} tokens "
            f"with room to answer "
            f"({parts}). Shorten the largest part, or use a larger window and set RPD_CONTEXT_TOKENS to it.",
        )


def _is_history_prefix(earlier: History, later: History) -> bool:
    """Return False after a branch change or a correction, either of which invalidates a summary of `earlier`."""
    return later.past == earlier.past and later.entries[: len(earlier.entries)] == earlier.entries
