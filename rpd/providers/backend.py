"""Wraps a pydantic-ai model, and converts the loop's requests for it."""

from dataclasses import dataclass

import httpx2
from pydantic_ai.messages import InstructionPart, ModelMessage, ModelRequest
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from rpd.loop.model import LlmRequest
from rpd.providers.chat_format import build_chat_body
from rpd.providers.parts import to_pydantic_ai_message

type PreparedRequest = tuple[list[ModelMessage], ModelSettings, ModelRequestParameters]


@dataclass(frozen=True)
class ProviderBackend:
    """A backend whose request body pydantic-ai serialises."""

    model: Model
    http: httpx2.AsyncClient

    def prepare_request(self, request: LlmRequest) -> PreparedRequest:
        messages: list[ModelMessage] = []
        for message in request.messages:
            converted = to_pydantic_ai_message(message, self.model.system, self.model.model_name)
            if isinstance(converted, ModelRequest) and messages and isinstance(messages[-1], ModelRequest):
                messages[-1].parts = [*messages[-1].parts, *converted.parts]
            else:
                messages.append(converted)
        tools = [
            # Strict mode would rewrite the schemas, and make every optional argument required.
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in request.tools
        ]
        instructions = [InstructionPart(request.system)] if request.system else []
        return (
            messages,
            # The library would tell the model to obey `<system>` blocks, of which rpd sends none.
            ModelSettings(framing_announcement="never"),
            ModelRequestParameters(function_tools=tools, instruction_parts=instructions),
        )


@dataclass(frozen=True)
class ChatCompletionsBackend(ProviderBackend):
    """A backend whose body rpd builds and passes as `extra_body`, which the SDK sends without traversing it."""

    required_reasoning_field: str | None = None

    def prepare_request(self, request: LlmRequest) -> PreparedRequest:
        body = build_chat_body(request, self.required_reasoning_field)
        return [], ModelSettings(extra_body=body), ModelRequestParameters()
