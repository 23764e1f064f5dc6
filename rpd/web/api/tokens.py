"""Routes that create, list and revoke service tokens."""

import secrets
import time
from dataclasses import dataclass
from typing import Annotated

from pydantic import StringConstraints

from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import SERVICE_TOKEN_PREFIX, generate_token
from rpd.store import service_tokens
from rpd.store.service_tokens import ServiceToken as Service
from rpd.web.routing import RequestModel, RouteTable

route = RouteTable("tokens")


class NewService(RequestModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


@dataclass(frozen=True)
class ServiceToken(Service):
    token: str
    """Returned only on creation. rpd stores only its hash."""


@route("POST", "/api/tokens")
async def create_token(daemon: Daemon, body: NewService) -> ServiceToken:
    service, (token, digest) = (
        Service(secrets.token_hex(4), body.name, time.time()),
        generate_token(SERVICE_TOKEN_PREFIX),
    )
    await daemon.services.database.run_write(service_tokens.add_token, service, digest)
    return ServiceToken(**vars(service), token=token)


@route("GET", "/api/tokens")
async def list_tokens(daemon: Daemon) -> dict[str, list[Service]]:
    return {"tokens": await daemon.services.database.run_read(service_tokens.list_tokens)}


@route("DELETE", "/api/tokens/{token_id}")
async def revoke_token(daemon: Daemon, token_id: str) -> None:
    await daemon.services.database.run_write(service_tokens.remove_token, token_id)
