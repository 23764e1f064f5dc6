"""Maintains the connection to one MCP server, and reconnects with exponential backoff."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, Literal

import structlog

from rpd.config.mcp_settings import McpServerSettings
from rpd.errors import RpdError
lazy from rpd.features.mcp.client import McpCallResult, McpConnection, describe_error, open_mcp_connection

logger = structlog.get_logger()

INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 1.0, 60.0
HEALTH_CHECK_TIMEOUT_SECONDS = 5.0
McpConnectionState = Literal["starting", "connected", "down"]


class McpServerError(RpdError):
    """An error caused by an MCP server, not by rpd."""

    status = 502


class McpSupervisor:
    def __init__(
        self,
        name: str,
        settings: McpServerSettings,
        load_cached_tools: Callable[[], Awaitable[None]],
        discover_tools: Callable[[McpConnection], Awaitable[None]],
    ) -> None:
        self.name = name
        self.failure_reason = ""
        self.first_attempt_done = asyncio.Event()
        self._settings = settings
        self._load_cached_tools = load_cached_tools
        self._discover_tools = discover_tools
        self._connection: McpConnection | None = None
        self._health_check_due = asyncio.Event()

    @property
    def state(self) -> McpConnectionState:
        return "connected" if self._connection else "down" if self.first_attempt_done.is_set() else "starting"

    async def call_tool(self, tool: str, arguments: dict[str, Any]) -> McpCallResult:
        """Never retry a call, because the first attempt may have taken effect."""
        try:
            async with asyncio.timeout(self._settings.timeout):
                await self.first_attempt_done.wait()
                if self._connection:
                    return await self._connection.call_tool(tool, arguments)
            code, cause = "mcp_unavailable", self.failure_reason
        except TimeoutError:
            code, cause = "mcp_timeout", self._timeout_reason
        except ConnectionError as error:
            code, cause = "mcp_unavailable", str(error)
        self._health_check_due.set()
        raise McpServerError(code, f"The MCP server {self.name} {cause}. Go on without it for now.")

    async def run_reconnect_loop(self) -> None:
        await self._load_cached_tools()
        await asyncio.to_thread(import_module, "rpd.features.mcp.client")

        backoff_seconds = INITIAL_BACKOFF_SECONDS
        while True:
            started_at = time.monotonic()
            try:
                await self._run_connection()
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from None  # An error during cleanup masked the cancellation.
                self.failure_reason = self._timeout_reason if isinstance(error, TimeoutError) else describe_error(error)
            self.first_attempt_done.set()
            logger.warning("mcp_server_down", server=self.name, cause=self.failure_reason)
            backoff_seconds = (
                INITIAL_BACKOFF_SECONDS if time.monotonic() - started_at > MAX_BACKOFF_SECONDS else backoff_seconds
            )
            await asyncio.sleep(backoff_seconds)
            backoff_seconds = min(2 * backoff_seconds, MAX_BACKOFF_SECONDS)

    async def _run_connection(self) -> None:
        """Exit only by raising. A slow call does not close the connection; a health check that times out does."""

        async with (
            asyncio.timeout(self._settings.timeout) as deadline,
            open_mcp_connection(self._settings) as connection,
        ):
            await self._discover_tools(connection)
            self._connection, self.failure_reason = connection, ""
            self.first_attempt_done.set()
            logger.info("mcp_server_connected", server=self.name)
            try:
                while True:
                    deadline.reschedule(None)
                    self._health_check_due.clear()
                    await self._health_check_due.wait()
                    deadline.reschedule(asyncio.get_running_loop().time() + HEALTH_CHECK_TIMEOUT_SECONDS)
                    await connection.list_tools()
            finally:
                self._connection, self.failure_reason = None, "closed the connection"

    @property
    def _timeout_reason(self) -> str:
        return f"did not answer within {self._settings.timeout:g} seconds"
