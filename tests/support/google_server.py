"""A loopback mock of the Gemini API that enforces its request validation rules."""

import base64
import json

from tests.support.scripted_server import (
    HttpError,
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

SIGNATURE = b"google-signed\xff\xfe"
# The signatures that Google documents for function calls that Gemini did not generate.
PLACEHOLDER_SIGNATURES = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
STATUS_NAMES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


class GoogleServer(ScriptedServer):
    path = "/v1beta/models/{model}:streamGenerateContent"
    context_limit_message = "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."
    invalid_key_error = HttpError(400, "API key not valid. Please pass a valid API key.", "API_KEY_INVALID")

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self._generated_call_ids = set()

    def get_prompt_items(self, body):
        return [*body.get("tools", []), body.get("systemInstruction"), *body["contents"]]

    def build_error_body(self, error):
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": error.code}]
        error_fields = {
            "code": error.status,
            "message": error.message,
            "status": STATUS_NAMES.get(error.status, "INTERNAL"),
        }
        return {"error": {**error_fields, "details": details if error.code else []}}

    def validate_request(self, body):
        pending_names, previous_role = [], "model"
        for content in body["contents"]:
            parts = content["parts"]
            require_valid(parts, "contents.parts must not be empty")
            response_names = [part["functionResponse"]["name"] for part in parts if "functionResponse" in part]
            require_valid(response_names == pending_names, "function response parts must equal the function call parts")
            calls = [part for part in parts if "functionCall" in part]
            if calls:
                require_valid(previous_role == "user", "a function call turn must come after a user turn")
                self._validate_signature(calls[0])
            pending_names, previous_role = [part["functionCall"]["name"] for part in calls], content["role"]

    def _validate_signature(self, part):
        require_valid("thoughtSignature" in part, "Function call is missing a thought_signature")
        allowed = (SIGNATURE,) if part["functionCall"].get("id") in self._generated_call_ids else PLACEHOLDER_SIGNATURES
        require_valid(base64.urlsafe_b64decode(part["thoughtSignature"]) in allowed, "Corrupted thought signature.")

    def iter_events(self, parts, body, tokens):
        usage = {
            "promptTokenCount": tokens.prompt,
            "cachedContentTokenCount": tokens.cached,
            "candidatesTokenCount": tokens.output,
        }
        for part in self._iter_parts(parts):
            yield (
                {"candidates": [{"content": {"role": "model", "parts": [part]}}]} if isinstance(part, dict) else part
            )
        final_candidate = {"content": {"role": "model", "parts": [{"text": ""}]}}
        yield {
            "candidates": [{**final_candidate, "finishReason": get_finish_reason(parts, "STOP", "STOP")}],
            "usageMetadata": usage,
        }

    def _iter_parts(self, parts):
        signature = {"thoughtSignature": base64.b64encode(SIGNATURE).decode()}
        for part in flatten_parts(parts):
            match part:
                case str():
                    yield from ({"text": chunk} for chunk in split_chunks(part))
                case ReasoningPart():
                    yield {"text": part.text, "thought": True}
                case ScriptedCall():
                    function_call = {
                        "id": f"g{next(self.id_counter)}",
                        "name": part.tool,
                        "args": json.loads(part.arguments),
                    }
                    self._generated_call_ids.add(function_call["id"])
                    yield {"functionCall": function_call, **signature}
                    signature = {}  # Only the first call of a message is signed.
                case StreamPause() | StreamAbort():
                    yield part
