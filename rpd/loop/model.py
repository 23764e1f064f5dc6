"""Provider-independent request and response types. They are stored in the event log."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from rpd.errors import RpdError


@dataclass(frozen=True)
class ProviderMetadata:
    """Provider data attached to a response part, which must be sent back with that part."""

    provider: str | None = None
    id: str | None = None
    signature: str | None = None
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class AssistantText:
    text: str
    origin: ProviderMetadata | None = None
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class AssistantReasoning:
    text: str
    origin: ProviderMetadata | None = None
    kind: Literal["reasoning"] = "reasoning"


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """The model's raw JSON, which may be invalid in a response. In a request it is always a JSON object."""
    origin: ProviderMetadata | None = None
    kind: Literal["call"] = "call"


AssistantPart = Annotated[AssistantText | AssistantReasoning | ToolCall, Field(discriminator="kind")]


@dataclass(frozen=True)
class ImageReference:
    """References a stored image. The image data is never stored in the event log."""

    id: str
    blob: str
    width: int
    height: int
    label: str = ""


@dataclass(frozen=True)
class UserMessage:
    text: str
    pictures: tuple[ImageReference, ...] = ()
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class AssistantMessage:
    parts: tuple[AssistantPart, ...]
    role: Literal["assistant"] = "assistant"

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, AssistantText))

    @property
    def reasoning(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, AssistantReasoning))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


@dataclass(frozen=True)
class ToolMessage:
    call_id: str
    tool: str
    text: str
    pictures: tuple[ImageReference, ...] = ()
    role: Literal["tool"] = "tool"


LlmMessage = Annotated[UserMessage | AssistantMessage | ToolMessage, Field(discriminator="role")]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class LlmRequest:
    """`messages` starts with a user message, roles alternate, and every tool call is followed by its result."""

    system: str
    tools: tuple[ToolSpec, ...]
    messages: tuple[LlmMessage, ...]
    max_output_tokens: int | None = None
    read_blob: Callable[[str], Awaitable[bytes]] | None = field(default=None, compare=False, repr=False)
    """Returns the data of an image in `messages`, given its digest."""
    is_text_only: bool = False
    """True if no call will be executed, and `tools` is present only to keep the cached prefix."""
    is_calls_only: bool = False
    """True if the response's text will be discarded."""
    is_repeated_call: Callable[[ToolCall], bool] | None = field(default=None, compare=False, repr=False)
    """Returns whether an earlier response of the turn made the same call."""
    response_schema: dict[str, Any] | None = None
    """A JSON Schema for constrained decoding. Only Chat Completions servers receive it."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """The token count of the whole prompt, including `cached_tokens`."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars, or None where the model's price is not known."""


@dataclass(frozen=True)
class LlmResponse:
    message: AssistantMessage
    model: str
    usage: Usage = Usage()
    truncated: bool = False
    """The model stopped at its output limit."""


@dataclass(frozen=True)
class Delta:
    """A chunk of a streamed response. The kind `restart` discards all earlier chunks."""

    kind: Literal["text", "reasoning", "restart"]
    text: str = ""


type OnDelta = Callable[[Delta], None]


class ModelError(RpdError):
    """The model returned no usable response. The message is for the owner, and never contains an API key."""

    status = 502


class ContextTooLong(ModelError):
    def __init__(self, message: str) -> None:
        super().__init__("context_too_long", message)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """The context window, in tokens."""

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        """Return a response with text or a tool call, or raise `ModelError`. Cancel the task to abort the request."""
