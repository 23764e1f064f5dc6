"""Stdio and HTTP transports that limit the size of a server's messages, which the SDK's transports do not."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter
from pydantic import SecretStr

from rpd.config.mcp_settings import McpServerSettings

MAX_MESSAGE_BYTES = 32 * 2**20
"""Fits the largest allowed image in base64."""
MAX_UNSOLICITED_LINES = 20_000
EXIT_TIMEOUT_SECONDS = 2.0
TOO_LARGE_REASON = f"sent more than {MAX_MESSAGE_BYTES >> 20} MiB at once"


class McpTransportError(Exception):
    """The message is a phrase that follows "The server", and contains no secret."""


@asynccontextmanager
async def open_stdio_transport(settings: McpServerSettings) -> AsyncIterator[Any]:
    process = await _start_process(settings)
    pipes = _StdioPipes(process)
    incoming_sender, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, outgoing_receiver = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with incoming_sender, incoming, outgoing, outgoing_receiver:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(pipes.read_messages, incoming_sender)
                tasks.start_soon(pipes.write_messages, outgoing_receiver)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop_process(process)


@asynccontextmanager
async def open_http_transport(settings: McpServerSettings) -> AsyncIterator[Any]:
    # Disable compression, so that the limit applies to the size in memory.
    headers = {"Accept-Encoding": "identity", **_unwrap_secrets(settings.headers)}
    client = await anyio.to_thread.run_sync(  # The constructor reads the system's certificates.
        lambda: httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [_validate_response]})
    )
    transport = streamable_http_client(settings.url or "", http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES)
    async with client, transport as streams:
        yield streams


class _StdioPipes:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._input, self._output = process.stdin, BufferedByteReceiveStream(process.stdout)
        self._unsolicited_line_count = 0

    async def read_messages(self, incoming_sender: ObjectSendStream[SessionMessage]) -> None:
        while self._unsolicited_line_count < MAX_UNSOLICITED_LINES:
            line = await self._read_line()
            self._unsolicited_line_count += 1
            with suppress(ValueError):  # Many servers print a banner or a log among their messages.
                await incoming_sender.send(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))
            await anyio.lowlevel.checkpoint()
        raise McpTransportError(f"wrote {MAX_UNSOLICITED_LINES:,} lines without a request")

    async def write_messages(self, outgoing_receiver: ObjectReceiveStream[SessionMessage]) -> None:
        async for outgoing_message in outgoing_receiver:
            self._unsolicited_line_count = 0
            line = outgoing_message.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
            with suppress(anyio.BrokenResourceError, OSError):  # The reader reports how the server ended.
                await self._input.send(line.encode())

    async def _read_line(self) -> bytes:
        try:
            return await self._output.receive_until(b"\n", MAX_MESSAGE_BYTES)
        except anyio.DelimiterNotFound:
            raise McpTransportError(TOO_LARGE_REASON) from None
        except anyio.IncompleteRead:
            with anyio.move_on_after(EXIT_TIMEOUT_SECONDS):
                raise McpTransportError(f"exited with status {await self._process.wait()}") from None
            raise McpTransportError("closed its output") from None


async def _start_process(settings: McpServerSettings) -> Process:
    """The server inherits PATH, HOME and similar variables, but none of rpd's keys.

    Its stderr may quote the story, and is discarded.
    """
    command, environment = settings.command or "", get_default_environment() | _unwrap_secrets(settings.env)
    try:
        return await anyio.open_process(
            [shutil.which(command, path=environment.get("PATH")) or command, *settings.args],
            env=environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise McpTransportError(f"could not be started ({error.strerror})") from None


async def _stop_process(process: Process) -> None:
    """Close stdin to request an exit, then kill the process group, because npx and uvx spawn child processes."""
    with anyio.move_on_after(EXIT_TIMEOUT_SECONDS):
        await process.aclose()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


class _SizeLimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise McpTransportError(TOO_LARGE_REASON)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _validate_response(response: httpx2.Response) -> None:
    if response.status_code in (401, 403):
        raise McpTransportError(f"refused rpd's headers (HTTP {response.status_code})")
    if isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _SizeLimitedStream(response.stream)


def _unwrap_secrets(values: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in values.items()}
