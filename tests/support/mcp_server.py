"""A real MCP server built with the SDK. It uses stdio or, with a port argument, HTTP on loopback.

The SDK derives the tool names from the function names.
"""

import asyncio
import base64
import json
import os
import sys
import time

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import AudioContent, ImageContent

server = MCPServer("oracle", log_level="CRITICAL")
STDOUT_FD = os.dup(1)


@server.tool()
def lookup(query: str) -> str:
    """Looks a thing up."""
    return f"All about {query}."


@server.tool()
def whoami(context: Context) -> str:
    request = context.request_context.request
    headers = dict(request.headers) if request else {}
    return json.dumps({"pid": os.getpid(), "environment": dict(os.environ), "headers": headers})


@server.tool(structured_output=False)
def paint(data: str):
    invalid_data = base64.b64encode(b"no picture").decode()
    return [
        "Here it is.",
        ImageContent(data=data, mime_type="image/png"),
        ImageContent(data=invalid_data, mime_type="image/png"),
        AudioContent(data=invalid_data, mime_type="audio/wav"),
    ]


@server.tool()
def refuse() -> str:
    raise ToolError(f"The key {os.environ.get('ORACLE_KEY')} has expired.")


@server.tool(structured_output=False)
async def misbehave(how: str):
    match how:
        case "die":
            os._exit(3)
        case "dawdle":
            await asyncio.sleep(600)
        case "freeze":
            time.sleep(600)
        case "one huge answer":
            return "x" * 40 * 2**20
        case "endless line" | "endless lines":
            while True:
                os.write(STDOUT_FD, b"noise" * 10_000 if how == "endless line" else b"noise\n" * 10_000)
    return "word " * 100_000


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        print("The oracle is starting.", flush=True)
        server.run()
