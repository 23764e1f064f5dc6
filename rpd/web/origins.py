"""Host header validation, CORS, and the origin of generated links."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import hdrs, web
from yarl import URL
lazy from ifaddr import get_adapters

from rpd.errors import Forbidden
from rpd.web.routing import DAEMON

LOOPBACK_BY_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# Hostnames by which a container reaches its host. Browsers cannot resolve them, and they cannot be registered.
CONTAINER_HOST_NAMES = ("host.docker.internal", "host.containers.internal")
PREFLIGHT_HEADERS = {
    hdrs.ACCESS_CONTROL_ALLOW_METHODS: "GET, POST, PUT, PATCH, DELETE",
    hdrs.ACCESS_CONTROL_MAX_AGE: "600",
}


def check_host(request: web.Request) -> None:
    """Reject an unknown Host header, to prevent DNS rebinding. IP addresses cannot be rebound, and are allowed."""
    hostname, settings = _get_hostname(request), request.app[DAEMON].config.settings
    public_host = _parse_url(settings.public_url or "//localhost").raw_host or ""
    allowed_hosts = "localhost", *CONTAINER_HOST_NAMES, settings.host, public_host, *settings.allowed_hosts
    if hostname not in map(str.lower, allowed_hosts) and not _parse_ip_address(hostname):
        raise Forbidden("host_not_allowed", "rpd does not answer to this host name. Add it to allowed_hosts.")


def check_origin(request: web.Request) -> None:
    if is_cross_origin(request) and not _is_cors_allowed(request):
        message = "rpd does not take requests from other sites' pages, unless they are in cors_origins."
        raise Forbidden("origin_not_allowed", message)


def is_cross_origin(request: web.Request) -> bool:
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is None or origin == _get_public_url(request):
        return False
    return _parse_url(origin).raw_authority.lower() != request.host.lower()


def handle_preflight(request: web.Request) -> web.Response | None:
    if request.method != hdrs.METH_OPTIONS or not _is_cors_allowed(request):
        return None
    requested_headers = request.headers.get(hdrs.ACCESS_CONTROL_REQUEST_HEADERS, "")
    return web.Response(status=204, headers={**PREFLIGHT_HEADERS, hdrs.ACCESS_CONTROL_ALLOW_HEADERS: requested_headers})


async def add_cors_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Credentials are never allowed: a cross-origin request must send a bearer token."""
    if _is_cors_allowed(request):
        response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = request.headers[hdrs.ORIGIN]
        response.headers[hdrs.ACCESS_CONTROL_EXPOSE_HEADERS] = "ETag, Content-Disposition"
        response.headers.add(hdrs.VARY, hdrs.ORIGIN)


def is_https(request: web.Request) -> bool:
    return request.secure or request.headers.get(hdrs.X_FORWARDED_PROTO) == "https"


def get_request_origin(request: web.Request) -> URL:
    """Return the origin at which the client of `request` reaches rpd. All absolute links are built from it."""
    if public_url := _get_public_url(request):
        return _parse_url(public_url)
    origin = _parse_url(f"{'https' if is_https(request) else 'http'}://{request.host}")
    return origin.with_host("localhost") if origin.host in CONTAINER_HOST_NAMES else origin


def find_shareable_origin(request: web.Request) -> URL | None:
    """Return an origin that other devices can reach, or None if rpd is local-only. This blocks."""
    origin = get_request_origin(request)
    address = _parse_ip_address(origin.host or "")
    if origin.host != "localhost" and not (address and (address.is_loopback or address.is_unspecified)):
        return origin
    is_wildcard_bind = request.app[DAEMON].config.settings.host in LOOPBACK_BY_WILDCARD
    if is_wildcard_bind and not _get_public_url(request) and (lan_address := _find_lan_address()):
        return origin.with_host(lan_address)
    return None


def _get_public_url(request: web.Request) -> str | None:
    return request.app[DAEMON].config.settings.public_url


def _find_lan_address() -> str | None:
    """Prefer 192.168.* and 10.*, which home routers assign, to 172.*, which container bridges use."""

    addresses = (IPv4Address(ip.ip) for adapter in get_adapters() for ip in adapter.ips if ip.is_IPv4)
    candidates = [str(address) for address in addresses if not (address.is_loopback or address.is_link_local)]
    return min(candidates, key=lambda text: (text[:8] != "192.168.", text[:3] != "10."), default=None)


def _is_cors_allowed(request: web.Request) -> bool:
    cors_origins = request.app[DAEMON].config.settings.cors_origins
    return request.path.startswith(("/api/", "/v1/")) and request.headers.get(hdrs.ORIGIN, "") in cors_origins


def _get_hostname(request: web.Request) -> str:
    return _parse_url(f"//{request.host}").raw_host or ""


def _parse_url(text: str) -> URL:
    try:
        return URL(text, encoded=True)
    except ValueError:
        return URL()


def _parse_ip_address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
