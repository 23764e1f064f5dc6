"""One MCP server's tools. They do not change when the server goes down, which preserves the prompt cache."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from rpd.config.cache import FileCache
from rpd.config.mcp_settings import McpServerSettings
from rpd.errors import Invalid, TooLarge
from rpd.features.mcp.supervisor import McpConnectionState, McpServerError, McpSupervisor
from rpd.features.mcp.tool_specs import McpToolDefinition, build_tool_specs
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.sessions.images import supports_vision
from rpd.sessions.services import Services
from rpd.text import truncate_text
from rpd.tools.asset_library import show_picture
lazy from rpd.features.mcp.client import McpCallResult, McpConnection

MAX_IMAGES = 16
MAX_RESULT_TOKENS, MAX_ERROR_TOKENS = 50_000, 500
MIN_SECRET_CHARS = 8
TRUNCATION_SUFFIX = "… [The rest was too long to keep.]"


class AnyArguments(Arguments):
    """The server checks them against its own schema."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: McpConnectionState
    tools: tuple[str, ...]
    problem: str
    """A phrase that follows "The server". It contains no URL, argument or key."""


class McpToolProvider:
    def __init__(self, services: Services, name: str, settings: McpServerSettings) -> None:
        self.supervisor = McpSupervisor(name, settings, self._load_cached_tools, self._discover_tools)
        self.tools: list[Tool[Any]] = []
        self._services = services
        self._settings = settings
        self._has_discovered_tools = False
        self._cache = FileCache(services.config.settings.home / "cache" / "mcp")
        self._cache_key = repr((name, settings.command, settings.args, settings.url))

    @property
    def status(self) -> ServerStatus:
        supervisor = self.supervisor
        return ServerStatus(
            supervisor.name, supervisor.state, tuple(tool.name for tool in self.tools), supervisor.failure_reason
        )

    async def _load_cached_tools(self) -> None:
        """Use the previous run's tool definitions until the server responds."""
        cached_json = await asyncio.to_thread(self._cache.read_entry, self._cache_key)
        with suppress(ValueError):
            self._set_tools(TypeAdapter(list[McpToolDefinition]).validate_json(cached_json or b"[]"))

    async def _discover_tools(self, connection: McpConnection) -> None:
        definitions = await connection.list_tools()
        if not self._has_discovered_tools:
            self._set_tools(definitions)
            self._has_discovered_tools = bool(definitions)
            await asyncio.to_thread(
                self._cache.write_entry, self._cache_key, TypeAdapter(list[McpToolDefinition]).dump_json(definitions)
            )

    def _set_tools(self, definitions: list[McpToolDefinition]) -> None:
        self.tools = [
            Tool(
                spec.name,
                spec.description,
                AnyArguments,
                partial(self._run_tool, original_name),
                _render_result,
                overlaps=True,
                parameters=dict(spec.parameters),
            )
            for original_name, spec in build_tool_specs(self.supervisor.name, definitions).items()
        ]

    async def _run_tool(self, tool: str, arguments: AnyArguments, context: ToolContext) -> Outcome:
        call_result = await self.supervisor.call_tool(tool, arguments.model_dump())
        text = truncate_text("\n\n".join(call_result.texts), MAX_RESULT_TOKENS, TRUNCATION_SUFFIX)
        if call_result.is_error:
            raise McpServerError(
                "mcp_tool_failed", truncate_text(self._redact_secrets(text), MAX_ERROR_TOKENS) or "The tool failed."
            )
        image_outcomes, notes = await self._store_images(call_result, tool, context)
        value: ToolValue = {"text": "\n\n".join(filter(None, [text, *notes]))}
        if image_outcomes:
            value["pictures"] = [image for outcome in image_outcomes for image in outcome.value["pictures"]]
        return Outcome(
            value,
            [change for outcome in image_outcomes for change in outcome.changes],
            pictures=tuple(image for outcome in image_outcomes for image in outcome.pictures),
        )

    async def _store_images(
        self, call_result: McpCallResult, label: str, context: ToolContext
    ) -> tuple[list[Outcome], list[str]]:
        image_outcomes, notes = [], []
        for image in call_result.images[:MAX_IMAGES]:
            try:
                has_vision = await supports_vision(self._services)
                image_outcomes.append(await show_picture(context, image, label=label, to_model=has_vision))
            except (Invalid, TooLarge) as error:
                notes.append(f"[Left out a picture: {error.message}]")
        if len(call_result.images) > MAX_IMAGES:
            notes.append(f"[Left out the pictures after the first {MAX_IMAGES}.]")
        return image_outcomes, notes

    def _redact_secrets(self, text: str) -> str:
        """Mask configured secrets in `text`, because a server that rejects a key often quotes it."""
        for secret in (*self._settings.env.values(), *self._settings.headers.values()):
            for word in secret.get_secret_value().split():
                text = text.replace(word, "***") if len(word) >= MIN_SECRET_CHARS else text
        return text


def _render_result(value: ToolValue) -> str:
    image_lines = [f"Shown to the players: picture {image['id']}" for image in value.get("pictures", ())]
    return "\n".join(filter(None, [value["text"], *image_lines])) or "Done."
