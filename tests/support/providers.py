"""The supported model providers, each with its loopback mock server."""

from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from rpd.loop.model import LlmMessage, LlmRequest, ToolMessage, ToolSpec, UserMessage
from tests.support.anthropic_server import AnthropicServer
from tests.support.google_server import GoogleServer
from tests.support.model_server import ModelServer
from tests.support.openrouter_server import OpenRouterServer
from tests.support.responses_server import ResponsesServer

API_KEY = "sk-test-0123456789abcdef"
ROLL_TOOL = ToolSpec("roll", "Rolls dice.", {"type": "object", "properties": {"dice": {"type": "string"}}})
INITIAL_REQUEST = LlmRequest("You run the game.", (ROLL_TOOL,), (UserMessage("I open the door."),))
MESSAGE_ADAPTER = TypeAdapter(LlmMessage)

# name: (model, server class, base URL variable, finish reason for the token limit, finish reason for filtered content)
PROVIDERS = {
    "compatible": ("llama3:8b", ModelServer, None, "length", "content_filter"),
    "openai-chat": ("openai:gpt-4.1", ModelServer, "OPENAI_BASE_URL", "length", "content_filter"),
    "openai": (
        "openai:gpt-6-luna",
        ResponsesServer,
        "OPENAI_BASE_URL",
        "max_output_tokens",
        "content_filter",
    ),
    "anthropic": (
        "anthropic:claude-sonnet-5-5",
        AnthropicServer,
        "ANTHROPIC_BASE_URL",
        "max_tokens",
        "refusal",
    ),
    "google": ("google:gemini-3.8-flash", GoogleServer, "GOOGLE_GEMINI_BASE_URL", "MAX_TOKENS", "SAFETY"),
    "deepseek": ("deepseek:deepseek-flash", ModelServer, "DEEPSEEK_URL", "length", "content_filter"),
    "openrouter": ("openrouter:@preset/story", OpenRouterServer, "OPENROUTER_URL", "length", "content_filter"),
}


@dataclass
class ProviderHarness:
    """A model, its mock server, and a conversation that round-trips through JSON as it does in the log."""

    model: object
    server: object
    length_reason: str
    filtered_reason: str
    request: LlmRequest = INITIAL_REQUEST
    deltas: list = field(default_factory=list)

    async def play_step(self, *script):
        """Complete one request, then append a result for each tool call, or a user message if there is none."""
        self.server.script += script
        reply = await self.model.complete(self.request, self.deltas.append)
        stored = MESSAGE_ADAPTER.validate_json(MESSAGE_ADAPTER.dump_json(reply.message))
        next_messages = [ToolMessage(tool_call.id, tool_call.name, "17") for tool_call in stored.calls] or [
            UserMessage("I go on.")
        ]
        self.request = replace(self.request, messages=(*self.request.messages, stored, *next_messages))
        return reply

    def get_streamed_text(self, kind="text"):
        """Return the text of the `kind` deltas since the last restart."""
        text = ""
        for delta in self.deltas:
            text = "" if delta.kind == "restart" else text + delta.text * (delta.kind == kind)
        return text
