"""A web chat with rpd behind it. The token stays on this server, and each visitor gets a game.

Give it a service token (docs/friends.md), so that visitors cannot reach the owner's games or settings.

RPD_URL=http://127.0.0.1:8417 RPD_TOKEN=... python chat.py
"""

import os
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import ClientSession, ClientTimeout, web

RPD_CLIENT = web.AppKey("rpd", ClientSession)


async def serve_page(_request: web.Request) -> web.FileResponse:
    return web.FileResponse(Path(__file__).with_name("index.html"))


async def handle_chat(request: web.Request) -> web.WebSocketResponse:
    """Run a turn for each WebSocket message from the visitor, and send back its result."""
    if request.headers.get("Origin") != f"{request.scheme}://{request.host}":
        raise web.HTTPForbidden  # Browsers let any site open a WebSocket.
    rpd, socket = request.app[RPD_CLIENT], web.WebSocketResponse()
    async with rpd.post("/api/sessions", json={"preset": "dm"}, raise_for_status=True) as response:
        session_path = f"/api/sessions/{(await response.json())['id']}"
    await socket.prepare(request)
    async for message in socket:
        async with rpd.post(f"{session_path}/messages?wait=true", json={"text": message.data}) as response_to_message:
            result = await response_to_message.json()
        await socket.send_str(result["error"]["message"] if result["error"] else result["text"])
    return socket


def create_app(url: str, token: str) -> web.Application:
    async def open_client(app: web.Application) -> AsyncIterator[None]:
        headers = {"Authorization": f"Bearer {token}"}
        async with ClientSession(url, headers=headers, timeout=ClientTimeout()) as app[RPD_CLIENT]:
            yield

    app = web.Application()
    app.cleanup_ctx.append(open_client)
    app.add_routes([web.get("/", serve_page), web.get("/talk", handle_chat)])
    return app


if __name__ == "__main__":
    web.run_app(create_app(os.environ["RPD_URL"], os.environ["RPD_TOKEN"]), host="127.0.0.1", port=8080)
