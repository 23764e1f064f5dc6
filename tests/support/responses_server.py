"""A loopback mock of OpenAI's Responses API, for an account with response storage disabled."""

from tests.support.model_server import ModelServer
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


class ResponsesServer(ScriptedServer):
    path = "/v1/responses"
    url_suffix = "/v1"
    context_limit_message = ModelServer.context_limit_message
    build_error_body = ModelServer.build_error_body

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self._calls_after_reasoning = set()

    def get_prompt_items(self, body):
        return [*body.get("tools", []), body.get("instructions"), *body["input"]]

    def validate_request(self, body):
        pending_ids, has_reasoning = set(), False
        for item in body["input"]:
            match item.get("type"):
                case "reasoning":
                    require_valid(item.get("encrypted_content") == f"sealed-{item['id']}", "Item not found.")
                    has_reasoning = True
                case "function_call":
                    require_valid(len(item["call_id"]) <= 64, "call_id is too long")
                    needs_reasoning = item["call_id"] in self._calls_after_reasoning
                    require_valid(has_reasoning or not needs_reasoning, "provided without its required reasoning item")
                    pending_ids.add(item["call_id"])
                case "function_call_output":
                    require_valid(item["call_id"] in pending_ids, "No tool call found for function call output.")
                    pending_ids.remove(item["call_id"])
                    has_reasoning = False
        require_valid(not pending_ids, "No tool output found for function call.")

    def iter_events(self, parts, body, tokens):
        response = {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "output": [],
        }
        yield {"type": "response.created", "response": {**response, "status": "in_progress"}}
        for index, part in enumerate(flatten_parts(parts)):
            if isinstance(part, StreamPause | StreamAbort):
                yield part
            elif isinstance(part, str | ReasoningPart | ScriptedCall):
                initial_item, deltas, final_fields = self._build_item(
                    part, has_reasoning=isinstance(parts[0], ReasoningPart)
                )
                yield {"type": "response.output_item.added", "output_index": index, "item": initial_item}
                yield from ({**delta, "output_index": index, "item_id": initial_item["id"]} for delta in deltas)
                yield {"type": "response.output_item.done", "output_index": index, "item": initial_item | final_fields}
        response["usage"] = {
            "input_tokens": tokens.prompt,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens.prompt + tokens.output,
        }
        reason = get_finish_reason(parts, None, None)
        response |= (
            {"status": "incomplete", "incomplete_details": {"reason": reason}} if reason else {"status": "completed"}
        )
        yield {"type": f"response.{response['status']}", "response": response}

    def _build_item(self, part, has_reasoning):
        number = next(self.id_counter)
        if isinstance(part, str):
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
            return item, _build_deltas("output_text", part, content_index=0), {}
        if isinstance(part, ReasoningPart):
            item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
            deltas = _build_deltas("reasoning_summary_text", part.text, summary_index=0)
            return item, deltas, {"encrypted_content": f"sealed-rs_{number}"}
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": part.tool}
        if has_reasoning:
            self._calls_after_reasoning.add(item["call_id"])
        deltas = _build_deltas("function_call_arguments", part.arguments)
        return item | {"arguments": ""}, deltas, {"arguments": part.arguments}


def _build_deltas(kind, text, **index_fields):
    return [{"type": f"response.{kind}.delta", "delta": chunk, **index_fields} for chunk in split_chunks(text)]
