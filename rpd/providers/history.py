"""Adapts history that other models wrote to the constraints of the current model."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rpd.loop.history import PLACEHOLDER_RESPONSE
from rpd.loop.model import AssistantMessage, AssistantPart, AssistantText, LlmMessage, ToolCall, ToolMessage


def adapt_history(messages: Iterable[LlmMessage], model_name: str) -> Iterator[LlmMessage]:
    """Adapt `messages` for `model_name`. Each depends only on earlier ones, so the request prefix stays stable."""
    new_ids: dict[str, str] = {}
    for message_index, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            foreign_calls = [call for call in message.calls if not _is_from_model(call, model_name)]
            new_ids = {call.id: _derive_portable_id(call.id, message_index) for call in foreign_calls}
            parts = tuple(_adapt_parts(message, model_name, new_ids))
            # Providers reject a message with neither text nor a call, and strict chat templates reject a missing one.
            yield AssistantMessage(parts) if message.calls or message.text.strip() else PLACEHOLDER_RESPONSE
        elif isinstance(message, ToolMessage) and message.call_id in new_ids:
            yield replace(message, call_id=new_ids[message.call_id])
        else:
            yield message


def _adapt_parts(message: AssistantMessage, model_name: str, new_ids: dict[str, str]) -> Iterator[AssistantPart]:
    """Omit another model's reasoning: its signatures would be rejected, and its text imitated."""
    for part in message.parts:
        if isinstance(part, AssistantText) and not part.text.strip():
            continue  # Anthropic rejects blank text.
        if _is_from_model(part, model_name):
            yield part
        elif isinstance(part, AssistantText):
            yield AssistantText(part.text) if part.origin else part
        elif isinstance(part, ToolCall):
            yield ToolCall(new_ids[part.id], part.name, part.arguments)


def _is_from_model(part: AssistantPart, model_name: str) -> bool:
    return part.origin is not None and part.origin.provider == model_name


def _derive_portable_id(call_id: str, message_index: int) -> str:
    """Derive an id of nine alphanumerics, as Mistral requires, that is unique in the request, as Anthropic requires."""
    return hashlib.sha256(f"{message_index} {call_id!r}".encode()).hexdigest()[:9]
