"""A loopback OpenAI-compatible mock that applies the strictest validation rules of real servers.

async with ModelServer() as model:
    model.script = [build_tool_call("rp_random", {"dice": "d20"}), "The lock clicks open."]
    ...  # configure an Endpoint with model.url, then assert on model.requests
"""

import json

from rpd.providers import scripted_wire as wire
from tests.support.scripted_server import (
    NARRATION,
    EmptyReply,
    FinishReason,
    HttpError,
    ReasoningPart,
    ScriptedCall,
    ScriptedServer,
    StreamAbort,
    StreamPause,
    build_tool_call,
    flatten_parts,
    get_finish_reason,
    require_valid,
)

__all__ = [
    "NARRATION",
    "EmptyReply",
    "FinishReason",
    "HttpError",
    "ModelServer",
    "ReasoningPart",
    "StreamAbort",
    "StreamPause",
    "build_tool_call",
]


class ModelServer(ScriptedServer):
    path = "/v1/chat/completions"
    url_suffix = "/v1"
    context_limit_message = (
        "This model's maximum context length was exceeded. Please reduce the length of the messages."
    )

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self._reasoning_by_call = {}
        # A chat template without reasoning markers, so the first reply streams. Clear `pages` to simulate an unknown
        # template.
        self.pages = {"/props": {"chat_template": "{{ messages }}"}}

    def get_prompt_items(self, body):
        return [*body.get("tools", []), *body["messages"]]

    def build_error_body(self, error):
        return wire.build_error_body(error.message, error.code)

    def validate_request(self, body):
        require_valid(body.get("tools") != [], "tools must not be empty")
        messages = body["messages"]
        previous_role, pending_ids = None, []
        for message in messages[1:] if messages and messages[0]["role"] == "system" else messages:
            role = message["role"]
            require_valid(role != "system", "a system message must come first")
            if role == "tool":
                require_valid(message["tool_call_id"] in pending_ids, "a tool message must answer a call")
                pending_ids.remove(message["tool_call_id"])
            else:
                require_valid(not pending_ids, "every tool call must be followed by its result")
                require_valid(
                    role != previous_role and (previous_role or role == "user"), "roles must alternate, user first"
                )
                require_valid(message.get("content") or message.get("tool_calls"), "a message must not be empty")
                pending_ids = [self._validate_call(tool_call, message) for tool_call in message.get("tool_calls", [])]
            previous_role = role
        require_valid(not pending_ids, "every tool call must be followed by its result")
        require_valid(previous_role in ("user", "tool"), "the last message must be the user's or a tool's")

    def _validate_call(self, tool_call, message):
        try:
            arguments = json.loads(tool_call["function"]["arguments"])
        except ValueError:
            arguments = None
        require_valid(isinstance(arguments, dict), "tool call arguments must be a JSON object")
        require_valid(len(tool_call["id"]) <= 40, "a tool call id is too long")
        if reasoning := self._reasoning_by_call.get(tool_call["id"]):
            require_valid(self.has_reasoning(message, reasoning), "reasoning must be passed back with its call")
        return tool_call["id"]

    def has_reasoning(self, message, text):
        return message.get("reasoning_content") == text

    def build_reasoning_deltas(self, text):
        return wire.build_reasoning_deltas(text)

    def build_usage(self, tokens):
        return wire.build_usage(tokens.prompt, tokens.cached, tokens.output)

    def iter_events(self, parts, body, tokens):
        model_name = body["model"]
        if parts != [EmptyReply(choices=False)]:
            for delta in self._iter_deltas(parts):
                yield wire.build_chunk(model_name, delta) if isinstance(delta, dict) else delta
            yield wire.build_chunk(model_name, {}, get_finish_reason(parts, "stop", "tool_calls"))
        yield wire.build_usage_chunk(model_name, self.build_usage(tokens))
        yield wire.DONE

    def _iter_deltas(self, parts):
        yield wire.INITIAL_DELTA
        reasoning = ""
        for index, part in enumerate(flatten_parts(parts)):
            match part:
                case str():
                    yield from wire.build_text_deltas(part)
                case ReasoningPart():
                    reasoning += part.text
                    yield from self.build_reasoning_deltas(part.text)
                case ScriptedCall():
                    call_id = part.id or f"call_{next(self.id_counter)}"
                    self._reasoning_by_call[call_id] = reasoning
                    yield from wire.build_call_deltas(index, call_id, part.tool, part.arguments)
                case StreamPause() | StreamAbort():
                    yield part
