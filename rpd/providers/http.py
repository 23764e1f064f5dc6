"""The HTTP client for provider requests."""

from urllib.parse import urlsplit

import aiohttp
import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient
from httpx_aiohttp.httpx2.transport import AIOHTTP_EXC_MAP

CONNECT_TIMEOUT_SECONDS = 10

# httpx_aiohttp does not map this exception, which is raised for a response that is not valid HTTP.
AIOHTTP_EXC_MAP[aiohttp.ClientResponseError] = httpx2.ConnectError


def open_client(url: str | None, timeout_seconds: float | None = None) -> httpx2.AsyncClient:
    """Create a client for `url`. Loading the CA certificates blocks, so call it in a thread."""
    # The aiohttp transport reduces the cost of a streamed chunk by about 25%.
    return Httpx2AiohttpClient(
        timeout=httpx2.Timeout(timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
        # A proxy from the environment cannot reach a server on this machine.
        trust_env=urlsplit(url or "").hostname not in ("localhost", "127.0.0.1", "::1"),
        event_hooks={"request": [_remove_url_credentials]},
    )


async def _remove_url_credentials(request: httpx2.Request) -> None:
    """aiohttp rejects URL credentials together with an Authorization header, which httpx derives from them."""
    if request.url.userinfo and "authorization" in request.headers:
        request.url = request.url.copy_with(userinfo=b"")
