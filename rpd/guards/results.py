"""Truncates a tool result, so that it cannot displace the conversation from the context window."""

from dataclasses import replace

from rpd.loop.events import ToolAnswered
from rpd.loop.hooks import ResultHook, ToolUse
from rpd.text import truncate_text

MAX_RESULT_FRACTION = 0.4
MIN_RESULT_LIMIT_TOKENS = 300
TRUNCATION_MARKER = "… [The rest did not fit. Ask for less at a time.]"


async def truncate_result(use: ToolUse, result: ToolAnswered) -> ToolAnswered:
    max_tokens = max(int(use.step.available_tokens * MAX_RESULT_FRACTION), MIN_RESULT_LIMIT_TOKENS)
    return replace(result, text=truncate_text(result.text, max_tokens, TRUNCATION_MARKER))


RESULT_SIZE_HOOK = ResultHook("result-size", truncate_result)
