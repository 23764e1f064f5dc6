"""Detects and answers requests for titles, tags, summaries and the like, without reading or changing any session."""

import asyncio
import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from rpd.errors import Conflict
from rpd.loop.history import History, HistoryEntry, estimate_message_tokens
from rpd.loop.model import AssistantMessage, AssistantText, LlmMessage, LlmRequest, LlmResponse, UserMessage
from rpd.store import spending
from rpd.text import estimate_tokens, truncate_text
from rpd.transports.openai.caller import ChatCaller
from rpd.transports.openai.conversation import Conversation

MAX_TINY_REPLY_TOKENS = 16
MAX_INSTRUCTION_CHARS = 600
SCAN_CHARS = 4_000
"""The characters scanned at each end of a text. Instructions precede or follow the content that they quote."""
CONTEXT_WINDOW_FRACTION = 0.7
CONTINUE_PROMPT = "Continue your last message from where it stops. Repeat none of it."

_SENTENCE_START = r"(?:^|[.!?:\[。] ?)(?:please |请)?"
_ARTIFACT = r"(?:titles?|tags|summary|follow-ups?|suggestions|quer(?:y|ies)|keywords|标题|标签|摘要)"
_VERB = r"(?:generate|write|provide|suggest|create|give|produce|come up with|生成|总结)"
_SIGNALS = {
    "requests an artifact": rf"{_SENTENCE_START}(?:summari[sz]e\b|{_VERB}[^.\n]{{0,60}}{_ARTIFACT})",
    "is about the chat": rf"(?:{_ARTIFACT}|summari[sz]e)[^.\n]{{0,60}}\b(?:chat|conversation)\b(?! with )"
    rf"|(?:对话|聊天).{{0,12}}{_ARTIFACT}",
    "quotes a chat": r"<(?:chat_history|conversation|transcript)>|^\W{0,6}(?:user|human|assistant|ai): ",
    "dictates a format": (
        r"\bjson\b|\b(?:only (?:return|output)|(?:return|output|respond|reply) (?:only|with only))\b"
        r"|\bnothing but the summary|\d+[- ]words?[- ]or[- ](?:less|fewer)|\d-\d+ words?\b"
    ),
    "is headed as a task": r"\A\W{0,6}(?:task\b\W{0,3}$|task:|your task is\b)",
}
_PATTERNS = {signal: re.compile(pattern, re.IGNORECASE | re.MULTILINE) for signal, pattern in _SIGNALS.items()}
_BRACKETED_INSTRUCTION = re.compile(r"\[[^\]]{0,80}\byour (?:next|last) (?:reply|message)\b[^\]]*\]", re.IGNORECASE)


@dataclass(frozen=True)
class ResponseConstraints:
    """The request's constraints on the response."""

    max_tokens: int | None = None
    json_schema: dict[str, Any] | None = None


def is_side_request(conversation: Conversation, constraints: ResponseConstraints) -> bool:
    """Classify by the request's structure, or else by its text.

    Text needs two signals, because a player's message can match any one.
    """
    text, last_message = conversation.input, conversation.last_message
    if not text or constraints.json_schema is not None or _BRACKETED_INSTRUCTION.fullmatch(text):
        return True
    if last_message.role == "system" and _is_task_instruction(last_message.text):
        return True
    signals = _detect_signals(text)
    if constraints.max_tokens and constraints.max_tokens <= MAX_TINY_REPLY_TOKENS:
        signals.add("has a tiny token limit")
    if not conversation.recent_exchanges:
        if _is_task_instruction(conversation.system_prompt):
            return True
        if "quotes a chat" in signals:
            signals |= _detect_signals(conversation.system_prompt) & {"dictates a format"}
    return len(signals) > 1


async def complete_side_request(
    caller: ChatCaller, conversation: Conversation, constraints: ResponseConstraints
) -> LlmResponse:
    """Side requests belong to no campaign, so the spending cap applies per caller and per day."""
    services = caller.daemon.services
    account = f"side requests/{caller.name}/{services.now().date()}"
    cap = services.config.settings.spending_cap
    if cap and (spent := (await services.database.run_read(spending.read_session_totals, account)).cost or 0.0) >= cap:
        raise Conflict(
            "spending_cap",
            f"Today's side requests have spent ${spent:.2f} of ${cap:.2f}. Raise spending_cap to go on.",
        )
    model = await services.models.get_current_model()
    request = await asyncio.to_thread(_build_request, conversation, constraints, model.window)
    reply = await model.complete(request, lambda _: None)
    await services.database.run_write(spending.record_usage, account, 0, reply.model, **asdict(reply.usage))
    return reply


def _build_request(conversation: Conversation, constraints: ResponseConstraints, context_window: int) -> LlmRequest:
    """Build a request from the client's newest messages that fit `context_window`. It contains no campaign data."""
    token_budget = int(context_window * CONTEXT_WINDOW_FRACTION)
    system = truncate_text(conversation.system_prompt, token_budget // 2)
    token_budget -= estimate_tokens(system)
    messages: list[LlmMessage] = []
    if constraints.json_schema is not None:
        messages.append(UserMessage(f"Answer with JSON alone, in this schema: {json.dumps(constraints.json_schema)}"))
    elif conversation.last_message.role == "assistant":
        messages.append(UserMessage(CONTINUE_PROMPT))
    for role, text in reversed(conversation.messages_after_system or [conversation.last_message]):
        messages.append(AssistantMessage((AssistantText(text),)) if role == "assistant" else UserMessage(text))
        if (token_budget := token_budget - estimate_message_tokens(messages[-1])) < 0 and len(messages) > 1:
            messages.pop()
            break
    history = History(tuple(HistoryEntry(0, 0, message) for message in reversed(messages)))
    return LlmRequest(system, (), history.messages)


def _is_task_instruction(text: str) -> bool:
    """A client's regular system prompt either exceeds MAX_INSTRUCTION_CHARS or requests no artifact."""
    return (
        len(text) <= MAX_INSTRUCTION_CHARS
        and "requests an artifact" in (signals := _detect_signals(text))
        and len(signals) > 1
    )


def _detect_signals(text: str) -> set[str]:
    # Skip documents that the client attached to the player's message: their content is arbitrary.
    before, _, rest = text.partition("<context>")
    message_text = before + rest.partition("</context>")[2]
    scanned_text = (
        message_text
        if len(message_text) <= 2 * SCAN_CHARS
        else f"{message_text[:SCAN_CHARS]}\n{message_text[-SCAN_CHARS:]}"
    )
    return {signal for signal, pattern in _PATTERNS.items() if pattern.search(scanned_text)}
