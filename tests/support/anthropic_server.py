"""A loopback mock of Anthropic's Messages API that enforces its request validation rules."""

import json
import re

from tests.support.scripted_server import (
    ReasoningPart,
    ScriptedCall,
    ScriptedServer,
    StreamAbort,
    StreamPause,
    flatten_parts,
    get_finish_reason,
    require_valid,
    split_chunks,
)

ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}


class AnthropicServer(ScriptedServer):
    path = "/v1/messages"
    context_limit_message = "prompt is too long: 200001 tokens > 200000 maximum"

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self._calls_after_thinking = set()

    def get_prompt_items(self, body):
        return [*body.get("tools", []), body.get("system"), *body["messages"]]

    def build_error_body(self, error):
        error_type = ERROR_TYPES.get(error.status, "api_error")
        return {"type": "error", "error": {"type": error_type, "message": error.message}}

    def encode_event(self, event):
        return f"event: {event['type']}\n" + super().encode_event(event)

    def validate_request(self, body):
        require_valid("max_tokens" in body, "max_tokens: Field required")
        require_valid(json.dumps(body).count('"cache_control"') <= 4, "at most 4 blocks with cache_control")
        tool_use_ids, pending_ids = [], []
        for index, message in enumerate(body["messages"]):
            require_valid(message["role"] == ("user", "assistant")[index % 2], "roles must alternate")
            blocks = message["content"]
            require_valid(blocks, "messages must have non-empty content")
            result_ids = [block.get("tool_use_id") for block in blocks[: len(pending_ids)]]
            require_valid(set(result_ids) == set(pending_ids), "tool_use ids were found without tool_result blocks")
            for block in blocks:
                self._validate_block(block, blocks)
            pending_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
            tool_use_ids += pending_ids
        require_valid(len(tool_use_ids) == len(set(tool_use_ids)), "tool_use ids must be unique")

    def _validate_block(self, block, blocks):
        match block["type"]:
            case "text":
                require_valid(block["text"].strip(), "text content blocks must contain non-whitespace text")
            case "thinking":
                require_valid(
                    block["signature"] == _compute_signature(block["thinking"]), "Invalid signature in thinking block"
                )
            case "tool_use":
                require_valid(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id should match pattern")
                require_valid(isinstance(block["input"], dict), "tool_use.input should be a valid dictionary")
                if block["id"] in self._calls_after_thinking:
                    require_valid(blocks[0]["type"] == "thinking", "Expected thinking, but found tool_use")

    def iter_events(self, parts, body, tokens):
        cached = tokens.cached if "cache_control" in body else 0
        usage = {
            "input_tokens": tokens.prompt - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": 1,
        }
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
        }
        yield {"type": "message_start", "message": {**message, "usage": usage}}
        for index, part in enumerate(flatten_parts(parts)):
            if isinstance(part, StreamPause | StreamAbort):
                yield part
            elif isinstance(part, str | ReasoningPart | ScriptedCall):
                block, deltas = self._build_block(part, has_reasoning=isinstance(parts[0], ReasoningPart))
                yield {"type": "content_block_start", "index": index, "content_block": block}
                yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
                yield {"type": "content_block_stop", "index": index}
        final_delta = {"stop_reason": get_finish_reason(parts, "end_turn", "tool_use")}
        yield {"type": "message_delta", "delta": final_delta, "usage": {"output_tokens": tokens.output}}
        yield {"type": "message_stop"}

    def _build_block(self, part, has_reasoning):
        if isinstance(part, str):
            return {"type": "text", "text": ""}, [{"type": "text_delta", "text": chunk} for chunk in split_chunks(part)]
        if isinstance(part, ReasoningPart):
            deltas = [{"type": "thinking_delta", "thinking": chunk} for chunk in split_chunks(part.text)]
            deltas.append({"type": "signature_delta", "signature": _compute_signature(part.text)})
            return {"type": "thinking", "thinking": "", "signature": ""}, deltas
        call_id = f"toolu_{next(self.id_counter)}"
        if has_reasoning:
            self._calls_after_thinking.add(call_id)
        deltas = [{"type": "input_json_delta", "partial_json": chunk} for chunk in split_chunks(part.arguments)]
        return {"type": "tool_use", "id": call_id, "name": part.tool, "input": {}}, deltas


def _compute_signature(thinking):
    return f"anthropic-signed-{len(thinking)}"
