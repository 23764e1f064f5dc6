"""Allocation of the context window. All sizes are estimated token counts."""

import math
from collections.abc import Iterable

from pydantic_core import to_json

from rpd.loop.events import RequestPrefix
from rpd.loop.model import ToolSpec
from rpd.text import estimate_tokens

MAX_RESPONSE_RESERVE_TOKENS = 8192
# A ratio outside these bounds reflects how the server reports usage, not its tokenizer.
MIN_TOKEN_SCALE, MAX_TOKEN_SCALE = 0.6, 3.0
SCALE_STEP = 0.125


def get_prompt_limit(context_window: int) -> int:
    """Return `context_window` minus the tokens reserved for the response."""
    return context_window - min(context_window // 8, MAX_RESPONSE_RESERVE_TOKENS)


def scale_context_window(context_window: int, scale: float) -> int:
    """Divide `context_window` by `scale` if that exceeds 1. `scale` is rounded down to `SCALE_STEP`, to keep budgets
    stable.
    """
    return int(context_window / max(math.floor(scale / SCALE_STEP) * SCALE_STEP, 1))


def estimate_tool_tokens(tools: Iterable[ToolSpec]) -> int:
    return estimate_tokens(to_json(tools).decode())


def estimate_prefix_tokens(prefix: RequestPrefix | None) -> int:
    return estimate_tokens(prefix.system_prompt) + estimate_tool_tokens(prefix.tools) if prefix else 0


def compute_token_scale(reported_tokens: int, estimated_tokens: int) -> float | None:
    if not reported_tokens or not estimated_tokens:
        return None
    return min(max(reported_tokens / estimated_tokens, MIN_TOKEN_SCALE), MAX_TOKEN_SCALE)
