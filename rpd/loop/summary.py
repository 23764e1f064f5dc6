"""Requests a summary in a separate model request, which reuses the cached prefix and is not added to the history."""

from dataclasses import asdict, replace

from rpd.loop.history import History, HistoryEntry, wrap_in_context_tag
from rpd.loop.log import SessionLog
from rpd.loop.model import Model, ModelError, ToolMessage, UserMessage
from rpd.loop.session_state import sanitize_tool_calls
from rpd.store import spending
from rpd.text import estimate_tokens

WORDS_PER_TOKEN = 0.5
MAX_ATTEMPTS = 2
# Models follow word limits poorly, especially in Chinese, and an overlong summary is better than none.
LENGTH_TOLERANCE = 1.5
TOOLS_UNAVAILABLE_RESULT = "Not run. No tool works until the summary is written."


async def summarize_history(log: SessionLog, model: Model, history: History, prompt: str, target_tokens: int) -> str:
    request, turn = replace(log.state.build_request(), read_blob=log.read_blob, is_text_only=True), log.state.turn
    history = _strip_pending_input(history).close_exchange(0, turn)
    for attempt in range(1, MAX_ATTEMPTS + 1):
        max_words = int(target_tokens * WORDS_PER_TOKEN / attempt)
        instruction = f"{prompt}\nUse at most {max_words} words. Reply with the summary alone, and call no tool."
        request_history = history.add_entry(
            HistoryEntry(0, turn, UserMessage(wrap_in_context_tag("note", instruction)))
        )
        response = await model.complete(replace(request, messages=request_history.messages), lambda _: None)
        await log.database.run_write(spending.record_usage, log.id, turn, response.model, **asdict(response.usage))
        summary = response.message.text.strip()
        if calls := response.message.calls:
            history = request_history.add_entry(HistoryEntry(0, turn, sanitize_tool_calls(response.message)))
            for call in calls:
                history = history.add_entry(
                    HistoryEntry(0, turn, ToolMessage(call.id, call.name, TOOLS_UNAVAILABLE_RESULT))
                )
        elif summary and estimate_tokens(summary) <= target_tokens * LENGTH_TOLERANCE and not response.truncated:
            return summary
    raise ModelError("bad_summary", "the model's summary was too long, cut off, or a tool call.")


def _strip_pending_input(history: History) -> History:
    """Remove trailing user messages, which the model would answer instead of summarising."""
    entries = list(history.entries)
    while entries and isinstance(entries[-1].message, UserMessage):
        entries.pop()
    return history if len(entries) == len(history.entries) else replace(history, entries=tuple(entries))
