"""The OpenAI-compatible endpoint, which exposes the DM as a model."""

import hmac
from typing import Any

from aiohttp import web

from rpd.errors import NotFound
from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import OWNER
from rpd.transports.openai import models
from rpd.transports.openai.caller import ChatCaller
from rpd.transports.openai.completion_service import ChatCompletionService, CompletionRequest
from rpd.transports.openai.image_links import IMAGE_ROUTE, compute_image_signature
from rpd.transports.openai.wire import responses
from rpd.transports.openai.wire.errors import OpenAiRoutes
from rpd.transports.openai.wire.requests import ChatRequest
from rpd.web.api.assets import AssetSizeQuery, get_asset
from rpd.web.origins import get_request_origin
from rpd.web.routing import ANYONE, DAEMON, SERVICES, VIEWER

route = OpenAiRoutes("openai")


@route("GET", "/v1/models", roles=SERVICES)
async def list_models(request: web.Request) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [_serialize_model(option) for option in await models.list_model_options(_get_caller(request))],
    }


@route("GET", "/v1/models/{model}", roles=SERVICES)
async def get_model(request: web.Request, model: str) -> dict[str, Any]:
    return _serialize_model(await models.get_model_option(_get_caller(request), model))


@route("POST", "/v1/chat/completions", roles=SERVICES)
async def complete_chat(request: web.Request, daemon: Daemon, body: ChatRequest) -> dict[str, Any] | web.StreamResponse:
    caller, conversation = _get_caller(request), body.to_conversation()
    option = await models.get_model_option(caller, body.model)
    completion_request = CompletionRequest(
        caller, option, conversation, body.to_output_constraints(), bool(body.stream), str(get_request_origin(request))
    )
    answer, chunks = await daemon.services.get_singleton(ChatCompletionService).complete_chat(completion_request)
    if not body.stream:
        return await responses.build_completion(option.id, answer, chunks)
    include_usage = bool(body.stream_options and body.stream_options.include_usage)
    return await responses.stream_completion(request, option.id, answer, chunks, include_usage=include_usage)


@route("GET", IMAGE_ROUTE, roles=ANYONE, operation_id="get_linked_picture")
async def get_signed_image(daemon: Daemon, session_id: str, asset_id: str, signature: str) -> web.Response:
    """Authenticated by `signature` instead of a token."""
    expected = compute_image_signature(daemon.config, session_id, asset_id)
    if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
        raise NotFound(
            "asset_not_found", "The picture link's signature is invalid. Links expire when the owner's token changes."
        )
    return await get_asset(await daemon.get_session(session_id), OWNER, asset_id, AssetSizeQuery())


def _get_caller(request: web.Request) -> ChatCaller:
    return ChatCaller(request.app[DAEMON], request[VIEWER].service)


def _serialize_model(option: models.ModelOption) -> dict[str, Any]:
    return {"id": option.id, "object": "model", "created": option.created, "owned_by": "rpd", "name": option.name}
