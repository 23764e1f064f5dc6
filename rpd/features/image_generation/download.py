"""Downloads an image from an untrusted URL that a provider returned."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohttp
from yarl import URL

from rpd.loop.model import ModelError
from rpd.sizes import format_megabytes

DOWNLOAD_TIMEOUT_SECONDS = 60.0
MAX_REDIRECTS = 5
NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        translated = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    site_local = isinstance(ip, IPv6Address) and ip.is_site_local
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or site_local)


async def download_image(url: str, provider_url: str | None, max_bytes: int) -> bytes:
    """Download `url`. Each socket's peer address is checked, so neither a redirect nor DNS rebinding bypasses the
    check.
    """
    provider_addresses: set[tuple[object, ...]] = set()
    blocked_addresses: list[str] = []

    def open_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        family, socket_type, protocol, _, address = info
        if not is_public(address[0]) and address[:2] not in provider_addresses:
            blocked_addresses.append(address[0])
            raise PermissionError("private address")
        return socket.socket(family, socket_type, protocol)

    try:
        async with asyncio.timeout(DOWNLOAD_TIMEOUT_SECONDS):
            provider_addresses.update(await _resolve_addresses(URL(provider_url)) if provider_url else ())
            connector = aiohttp.TCPConnector(socket_factory=open_socket)
            async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as http:
                return await _read_body(http, url, max_bytes)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if blocked_addresses and isinstance(error, aiohttp.ClientConnectorError):
            message = "The provider put the picture at a private address that is not its own."
            raise ModelError("private_address", message) from None
        # The URL is omitted from the message, because it is often signed.
        cause = getattr(error, "status", None) or type(error).__name__
        raise ModelError("download_failed", f"The picture could not be fetched ({cause}).") from None


async def _resolve_addresses(url: URL) -> list[tuple[object, ...]]:
    address_infos = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    return [address[:2] for *_, address in address_infos]


async def _read_body(http: aiohttp.ClientSession, url: str, max_bytes: int) -> bytes:
    data = bytearray()
    async with http.get(url, max_redirects=MAX_REDIRECTS) as response:
        async for chunk in response.content.iter_any():
            data += chunk
            if len(data) > max_bytes:
                raise ModelError("picture_too_large", f"The provider's picture is over {format_megabytes(max_bytes)}.")
    return bytes(data)
