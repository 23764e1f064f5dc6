"""A chat request. Fields that are not named here, such as sampling settings and tools, are ignored."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from rpd.errors import Invalid
from rpd.transports.openai.conversation import ClientMessage, Conversation
from rpd.transports.openai.side_requests import ResponseConstraints
from rpd.web.routing import RequestModel

ATTACHMENT_PLACEHOLDER = "(An attachment was left out here: rpd takes only text from chat clients.)"


# Plain dictionaries, since a long chat sends thousands of these with every turn.
class ContentPart(TypedDict):
    type: str
    text: NotRequired[str]


class ChatMessage(TypedDict):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: NotRequired[Annotated[str | list[ContentPart], Field(union_mode="left_to_right")] | None]


class JsonSchema(RequestModel):
    definition: dict[str, Any] = Field({"type": "object"}, alias="schema")


class ResponseFormat(RequestModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StreamOptions(RequestModel):
    include_usage: bool | None = None


class ChatRequest(RequestModel):
    model_config = ConfigDict(cache_strings="keys")

    model: str
    messages: list[ChatMessage]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    response_format: ResponseFormat | None = None
    tool_choice: str | dict[str, Any] | None = None

    def to_conversation(self) -> Conversation:
        if not any(messages := _LazyMessages(self.messages)):
            raise Invalid("empty_message", "messages: none of them holds any text.")
        return Conversation(messages)

    def to_output_constraints(self) -> ResponseConstraints:
        if self.tool_choice not in (None, "auto", "none"):
            raise Invalid("invalid_request", "tool_choice: rpd runs its own tools, and never calls a client's.")
        response_format, max_tokens = self.response_format, self.max_completion_tokens or self.max_tokens
        if response_format is None or response_format.type == "text":
            return ResponseConstraints(max_tokens)
        return ResponseConstraints(
            max_tokens, (response_format.json_schema or JsonSchema.model_validate({})).definition
        )


@dataclass(frozen=True)
class _LazyMessages:
    """Converts only the messages that are read."""

    messages: list[ChatMessage]

    def __iter__(self) -> Iterator[ClientMessage]:
        return filter(None, map(_convert_message, self.messages))

    def __reversed__(self) -> Iterator[ClientMessage]:
        return filter(None, map(_convert_message, reversed(self.messages)))


def _convert_message(message: ChatMessage) -> ClientMessage | None:
    role, content = message["role"], message.get("content") or ""
    if not isinstance(content, str):
        content = "\n".join(_get_part_text(part) for part in content if role == "user" or part["type"] == "text")
    if role == "tool" or role == "function" or not content.strip():
        return None
    return ClientMessage("system" if role == "developer" else role, content)


def _get_part_text(part: ContentPart) -> str:
    return part.get("text", ATTACHMENT_PLACEHOLDER)
