"""Derives each route's request and response types from its handler's annotations."""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

from aiohttp import web

from rpd.loop.tools import Tool, ToolValue
from rpd.sessions.turn_result import TurnResult
from rpd.web.routing import Route

JSON, STREAM, FILE = "application/json", "text/event-stream", "*/*"
TOOL_PLACEHOLDER = "{tool}"


@dataclass(frozen=True)
class TurnAccepted:
    turn: int


type ResponseTypes = Mapping[int, Mapping[str, Any]]
"""Response types by status and media type. None means raw bytes."""

TURN_RESPONSES: ResponseTypes = {200: {JSON: TurnResult}, 202: {JSON: TurnAccepted}}


@dataclass(frozen=True)
class ApiOperation:
    method: str
    path: str
    id: str
    tag: str
    description: str
    path_parameters: Mapping[str, Any]
    replies: ResponseTypes
    needs_token: bool
    query: Any = None
    body: Any = None
    upload: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)


def iter_operations(routes: Iterable[Route], tools: Iterable[Tool[Any]]) -> Iterator[ApiOperation]:
    for route in routes:
        operation = _describe_route(route)
        yield operation
        if operation.id == "call_tool":
            yield from (_build_tool_operation(operation, tool) for tool in tools)


def _describe_route(route: Route) -> ApiOperation:
    handler, annotations = route.handler, route.parameters
    # OpenAPI forbids two paths that differ only in a parameter's name.
    path = route.path.replace("{session_id}", "{session}")
    path_parameters = {
        name: str if name == "session" else annotations.get(name, str) for name in re.findall(r"{(\w+)}", path)
    }
    return ApiOperation(
        route.method.lower(),
        path,
        id=route.options.get("operation_id", handler.__name__),
        tag=route.tag,
        description=inspect.getdoc(handler) or "",
        path_parameters=path_parameters,
        replies=_infer_response_types(
            get_type_hints(handler)["return"], annotations.get("query"), route.options.get("reply_type")
        ),
        needs_token="anyone" not in route.roles,
        query=annotations.get("query"),
        body=annotations.get("body"),
        upload=route.options.get("is_upload", False),
        headers=route.options.get("headers", {}),
    )


def _infer_response_types(return_type: Any, query: Any, reply_type: Any) -> ResponseTypes:
    if query and "wait" in query.model_fields:
        return TURN_RESPONSES
    media: dict[str, Any] = {}
    for member_type in get_args(return_type) if isinstance(return_type, UnionType) else [return_type]:
        if member_type is web.StreamResponse:
            media[STREAM] = reply_type
        elif member_type is web.Response:
            media[JSON if reply_type else FILE] = reply_type
        else:
            media[JSON] = ToolValue if member_type is NoneType else member_type
    return {200: media}


def _build_tool_operation(generic_operation: ApiOperation, tool: Tool[Any]) -> ApiOperation:
    return replace(
        generic_operation,
        path=generic_operation.path.replace(TOOL_PLACEHOLDER, tool.name),
        id=f"op_{tool.name}",
        tag="tools",
        description=tool.description,
        path_parameters={"session": str},
        body=tool.arguments,
    )
