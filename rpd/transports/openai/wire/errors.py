"""Adds OpenAI's `type` and `param` fields to error responses under /v1."""

import re
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import from_json, to_json

from rpd.web.routing import RouteTable

ERROR_TYPES_BY_STATUS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_INVALID_FIELD_PATTERN = re.compile(r"([a-z_][\w.]*)\S*: ")


class OpenAiRoutes(RouteTable):
    def register_routes(self, app: web.Application) -> None:
        """Install the middleware outermost, so that it also converts authentication and unknown-path errors."""
        super().register_routes(app)
        app.middlewares.insert(0, _convert_error_responses)


def build_error_body(status: int, code: str, message: str) -> dict[str, Any]:
    error_type = ERROR_TYPES_BY_STATUS.get(status, "server_error" if status >= 500 else "invalid_request_error")
    field_match = _INVALID_FIELD_PATTERN.match(message) if status == 400 else None
    param = "model" if code == "model_not_found" else field_match and field_match[1]
    return {"error": {"code": code, "message": message, "type": error_type, "param": param}}


@web.middleware
async def _convert_error_responses(request: web.Request, handler: Handler) -> web.StreamResponse:
    response = await handler(request)
    is_json_error = response.status >= 400 and response.content_type == "application/json"
    if is_json_error and request.path.startswith("/v1/") and isinstance(response, web.Response):
        error = from_json(response.text or "")["error"]
        response.body = to_json(build_error_body(response.status, error["code"], error["message"]))
        if response.status in (409, 502):
            # OpenAI's SDKs retry these statuses, but rpd has already retried the model request.
            response.headers["X-Should-Retry"] = "false"
    return response
