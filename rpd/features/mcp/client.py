"""Wraps the MCP SDK's client. This module is slow to import."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from rpd.config.mcp_settings import McpServerSettings
from rpd.features.mcp.tool_specs import McpToolDefinition
from rpd.features.mcp.transports import McpTransportError, open_http_transport, open_stdio_transport

MAX_TOOLS = 1_000
_CONNECTION_LOST_ERRORS = ConnectionClosedError, SessionNotFoundError


@dataclass
class McpCallResult:
    texts: list[str] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    is_error: bool = False


@dataclass(frozen=True)
class McpConnection:
    client: Client

    async def list_tools(self) -> list[McpToolDefinition]:
        definitions: list[McpToolDefinition] = []
        cursor = None
        while len(definitions) <= MAX_TOOLS:
            page = await self.client.list_tools(cursor=cursor)
            definitions += [
                McpToolDefinition(tool.name, tool.description or "", tool.input_schema) for tool in page.tools
            ]
            if not (cursor := page.next_cursor) and len(definitions) <= MAX_TOOLS:
                return definitions
        raise McpTransportError(f"has more than {MAX_TOOLS:,} tools")

    async def call_tool(self, tool: str, arguments: dict[str, Any]) -> McpCallResult:
        """Raise `ConnectionError` if no valid response arrives. Its message contains no library text."""
        try:
            return await asyncio.to_thread(_convert_result, await self.client.call_tool(tool, arguments))
        except Exception as error:
            if isinstance(error, MCPError) and not isinstance(error, _CONNECTION_LOST_ERRORS):
                return McpCallResult([error.message], is_error=True)
            raise ConnectionError(describe_error(error)) from None


@asynccontextmanager
async def open_mcp_connection(settings: McpServerSettings) -> AsyncIterator[McpConnection]:
    transport = open_stdio_transport(settings) if settings.command else open_http_transport(settings)
    client_info = types.Implementation(name="rpd", version=version("rpd"))
    async with Client(transport, client_info=client_info, cache=None, validate_tool_results=False) as client:
        yield McpConnection(client)


def describe_error(error: BaseException) -> str:
    """Return a phrase that follows "The server". Library messages are omitted, because they may quote a URL or key."""
    if isinstance(error, BaseExceptionGroup):
        return describe_error((error.subgroup(McpTransportError) or error).exceptions[0])
    if isinstance(error, McpTransportError):
        return str(error)
    if isinstance(error, _CONNECTION_LOST_ERRORS):
        return "closed the connection"
    return f"failed ({type(error).__name__})"


def _convert_result(result: types.CallToolResult) -> McpCallResult:
    call_result = McpCallResult(is_error=result.is_error)
    for block in result.content:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                call_result.texts.append(text)
            case types.ImageContent(data=data):
                call_result.images.append(base64.b64decode(data))
            case types.BlobResourceContents(blob=data, mime_type=str(mime_type)) if mime_type.startswith("image/"):
                call_result.images.append(base64.b64decode(data))
            case types.ResourceLink(name=name, uri=uri):
                call_result.texts.append(f"{name}: {uri}")
            case _:
                call_result.texts.append(f"[Left out: {block.type}, which rpd cannot use.]")
    if not call_result.texts and result.structured_content is not None:
        call_result.texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return call_result
