"""Translates between the loop's messages and pydantic-ai's."""

from collections.abc import Iterator

from pydantic_ai import messages as ai

from rpd.loop.model import (
    AssistantMessage,
    AssistantPart,
    AssistantReasoning,
    AssistantText,
    Delta,
    LlmMessage,
    ProviderMetadata,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from rpd.providers.vision import MultimodalMessage


def to_pydantic_ai_message(message: LlmMessage, provider: str, model: str) -> ai.ModelMessage:
    match message:
        case MultimodalMessage():
            images = map(ai.BinaryContent.from_data_uri, message.data_urls)
            return ai.ModelRequest([ai.UserPromptPart([message.text, *images])])
        case UserMessage():
            return ai.ModelRequest([ai.UserPromptPart(message.text)])
        case ToolMessage():
            return ai.ModelRequest([ai.ToolReturnPart(message.tool, message.text, message.call_id)])
        case AssistantMessage():
            parts = [_to_pydantic_ai_part(part, provider) for part in message.parts]
            return ai.ModelResponse(parts, provider_name=provider, model_name=model)


def _to_pydantic_ai_part(part: AssistantPart, provider: str) -> ai.ModelResponsePart:
    origin = part.origin or ProviderMetadata()
    converted: ai.TextPart | ai.ThinkingPart | ai.ToolCallPart
    match part:
        case AssistantText():
            converted = ai.TextPart(part.text)
        case AssistantReasoning():
            converted = ai.ThinkingPart(part.text, signature=origin.signature)
        case ToolCall():
            converted = ai.ToolCallPart(part.name, part.arguments, part.id)
    if part.origin:
        converted.provider_name, converted.id, converted.provider_details = provider, origin.id, origin.details
    return converted


def from_pydantic_ai_response(response: ai.ModelResponse, model_name: str) -> Iterator[AssistantPart]:
    call_ids: set[str] = set()
    for index, part in enumerate(response.parts):
        match part:
            case ai.TextPart():
                has_metadata = part.id or part.provider_details
                origin = ProviderMetadata(model_name, part.id, None, part.provider_details) if has_metadata else None
                yield AssistantText(_repair_surrogates(part.content), origin)
            case ai.ThinkingPart():
                origin = ProviderMetadata(model_name, part.id, part.signature, part.provider_details)
                yield AssistantReasoning(_repair_surrogates(part.content), origin)
            case ai.ToolCallPart():
                # Some servers give every call of a message the same id.
                call_id = part.tool_call_id + (f"_{index}" if part.tool_call_id in call_ids else "")
                call_ids.add(call_id)
                # pydantic-ai would wrap invalid JSON, and the loop needs the raw arguments.
                raw_arguments = part.args if part.args and isinstance(part.args, str) else part.args_as_json_str()
                origin = ProviderMetadata(model_name, part.id, None, part.provider_details)
                yield ToolCall(call_id, part.tool_name, _repair_surrogates(raw_arguments), origin)


def _repair_surrogates(text: str) -> str:
    """Replace lone surrogates, which cannot be stored. A server may split a surrogate pair between chunks."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def extract_delta(event: ai.ModelResponseStreamEvent) -> Delta | None:
    match event:
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)) if text:
            return Delta("text", _repair_surrogates(text))
        case ai.PartDeltaEvent(delta=ai.ThinkingPartDelta(content_delta=reasoning)) if reasoning:
            return Delta("reasoning", _repair_surrogates(reasoning))
        case ai.PartStartEvent(part=ai.TextPart(content=text)) if text:
            return Delta("text", _repair_surrogates(text))
        case ai.PartStartEvent(part=ai.ThinkingPart(content=text)) if text:
            return Delta("reasoning", _repair_surrogates(text))
    return None
