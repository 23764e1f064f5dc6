"""Routes as plain typed functions: arguments are parsed by their annotations, and results sent as JSON."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypedDict, Unpack, get_type_hints

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from rpd.errors import Invalid
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import Viewer

DAEMON = web.AppKey("daemon", Daemon)
VIEWER = web.RequestKey("viewer", Viewer)
SESSION_PATH = "/api/sessions/{session}"
NonNegativeInt32 = Annotated[int, Field(ge=0, lt=2**31 - 1)]
"""A turn number or an event id, within the range of a database integer column."""

type Roles = frozenset[Literal["anyone", "player", "service"]]
"""Who may use a route besides the owner. Services and players reach only their own sessions."""
ANYONE: Roles = frozenset({"anyone"})
PLAYERS: Roles = frozenset({"player"})
SERVICES: Roles = frozenset({"service"})
PLAYERS_AND_SERVICES = PLAYERS | SERVICES


class RouteOptions(TypedDict, total=False):
    creates_session: bool
    """The reply's `id` names a new session, which is assigned to the calling service."""
    operation_id: str
    """The OpenAPI `operationId`, if it is not the handler's name."""
    is_upload: bool
    headers: Mapping[str, str]
    """Request headers with their descriptions, for OpenAPI."""
    reply_type: Any
    """The type of the JSON or of each event, for a handler that builds its own response."""


class RequestModel(BaseModel):
    """The base of request bodies and query strings."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


@dataclass(frozen=True)
class Route:
    """Injects handler parameters by name: `request`, `daemon`, `viewer`, `session`, `body`, `query` or a path
    parameter.
    """

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    parameters: dict[str, Any]
    roles: Roles
    tag: str
    options: RouteOptions

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        """Shield non-GET handlers from cancellation, so that a client disconnect aborts only reads."""
        coroutine = self._call_handler(request)
        return await (coroutine if self.method == "GET" else asyncio.shield(coroutine))

    async def _call_handler(self, request: web.Request) -> web.StreamResponse:
        try:
            arguments = {
                name: await _resolve_argument(request, name, annotation) for name, annotation in self.parameters.items()
            }
            result = await self.handler(**arguments)
        except ValidationError as error:
            raise Invalid.from_validation(error, "invalid_request") from None
        if self.options.get("creates_session") and (service := request[VIEWER].service):
            await (await request.app[DAEMON].get_session(result.id)).assign_service_owner(service)
        return (
            result if isinstance(result, web.StreamResponse) else create_json_response({} if result is None else result)
        )


@dataclass
class RouteTable(ExtensionBase):
    """A group of routes, and the decorator that adds one. A route is owner-only unless it names `roles`."""

    tag: str = ""
    """The OpenAPI tag. Routes without one, such as pages, are left out of the OpenAPI document."""
    routes: list[Route] = field(default_factory=list)

    def __call__[F: Callable[..., Awaitable[Any]]](
        self, method: str, path: str, *, roles: Roles = frozenset(), **options: Unpack[RouteOptions]
    ) -> Callable[[F], F]:
        def register_handler(handler: F) -> F:
            parameters = get_type_hints(handler, include_extras=True)
            parameters.pop("return", None)
            self.routes.append(Route(method, path, handler, parameters, roles, self.tag, options))
            return handler

        return register_handler

    def register_routes(self, app: web.Application) -> None:
        for route in self.routes:
            app[ROUTES][app.router.add_route(route.method, route.path, route.handle_request)] = route


ROUTES = web.AppKey("routes", dict[web.AbstractRoute, Route])
"""Every route of the application, by its entry in the router."""


def create_json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


async def _resolve_argument(request: web.Request, name: str, annotation: Any) -> Any:
    match name:
        case "request":
            return request
        case "daemon":
            return request.app[DAEMON]
        case "viewer":
            return request[VIEWER]
        case "session":
            return await request.app[DAEMON].get_session(request.match_info["session"])
        case "body":
            return annotation.model_validate_json(await request.read() or b"{}")
        case "query":
            return annotation.model_validate(dict(request.query))
        case _:
            text = request.match_info[name]
            return text if annotation is str else TypeAdapter(annotation).validate_python(text)
