"""Resolves the names in a preset to tools, hooks and documents, and looks up other extensions."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from rpd.config.presets import Preset, PresetLoader
from rpd.errors import Invalid
from rpd.loop.agent import Agent
from rpd.loop.disclosure import USE_TOOL_NAME
from rpd.loop.hooks import ALLOW, Guard, Hook, ToolUse, Verdict
from rpd.loop.log import SessionLog
from rpd.loop.patches import PatchPolicy
from rpd.loop.records import Change
from rpd.loop.tools import Tool
from rpd.sessions.change_listeners import ChangeListener, attach_listeners
from rpd.sessions.collection import Collection
from rpd.sessions.extensions import Always, Extension, GlobalTools, PerPreset, ToolAdapter
from rpd.sessions.tool_views import ToolView, ToolViewIndex
from rpd.workspace import DOCUMENTS, Document


@dataclass(frozen=True)
class PresetScope:
    tools: list[Tool[Any]]
    hooks: tuple[Hook, ...]


class ExtensionRegistry:
    def __init__(self, extensions: Iterable[Extension], presets: PresetLoader) -> None:
        self._extensions = list(extensions)
        self._presets = presets
        self._collections: dict[str, Collection] = {}
        for collection in self.list_extensions(Collection):
            if self._collections.setdefault(collection.name, collection) is not collection:
                raise Invalid("duplicate_collection", f"Two extensions declare the collection {collection.name!r}.")
        self.tool_views = ToolViewIndex(self.list_extensions(ToolView))
        self._scopes: dict[Preset, PresetScope] = {}
        self._agents: dict[tuple[Preset, tuple[Tool[Any], ...], tuple[ToolAdapter, ...]], Agent] = {}
        self._tool_adapters = self.list_extensions(ToolAdapter)

    def get_agent(self, preset: Preset, log: SessionLog) -> Agent:
        """Return the agent for `preset`, with only the tools that are currently enabled for `log`."""
        tools = tuple(tool for tool in self.get_tools(preset).values() if tool.offered(log))
        adapters = tuple(adapter for adapter in self._tool_adapters if adapter.is_active(log))
        if (key := (preset, tools, adapters)) not in self._agents:
            for adapter in adapters:
                tools = tuple(map(adapter.adapt_tool, tools))
            hooks = self.resolve_scope(preset).hooks
            self._agents[key] = Agent(
                preset.persona, tools, hooks, preset.max_steps, preset.on_demand, preset.lean_persona
            )
        return self._agents[key]

    def get_tools(self, preset: Preset) -> dict[str, Tool[Any]]:
        """Return every tool in the scope of `preset`. A preset's own tool takes precedence over a global tool."""
        tools = {tool.name: tool for tool in self.resolve_scope(preset).tools}
        for source in self.list_extensions(GlobalTools):
            for tool in source.current():
                if preset.is_tool_allowed(tool.name):
                    tools.setdefault(tool.name, tool)
        return tools

    def get_documents(self, preset: Preset) -> list[Document]:
        return _resolve_names(preset, "document", preset.documents, DOCUMENTS)

    def resolve_scope(self, preset: Preset) -> PresetScope:
        """Return the tools and hooks of `preset`. Raises `Invalid` if it names an unknown one."""
        if preset not in self._scopes:
            hooks = {hook.name: hook for hook_type in get_args(Hook) for hook in self.list_extensions(hook_type)}
            named_hooks = _resolve_names(preset, "injector or guard", (*preset.injectors, *preset.guards), hooks)
            preset_extensions = [
                extension for source in self.list_extensions(PerPreset) for extension in source.provide(preset)
            ]
            tools = [
                *self.list_extensions(Tool),
                *(extension for extension in preset_extensions if isinstance(extension, Tool)),
            ]
            named_tools = _resolve_names(preset, "tool", preset.tools, {tool.name: tool for tool in tools})
            self._scopes[preset] = PresetScope(
                [attach_listeners(tool, self.list_extensions(ChangeListener)) for tool in named_tools],
                (
                    self._build_scope_guard(preset),
                    *(always.hook for always in self.list_extensions(Always)),
                    *named_hooks,
                    *(extension for extension in preset_extensions if not isinstance(extension, Tool)),
                ),
            )
        return self._scopes[preset]

    def get_collection(self, name: str) -> Collection:
        """Return the declaration of `name`. An undeclared collection has the defaults."""
        return self._collections.get(name) or Collection(name)

    def get_patch_policy(self, collection: str) -> PatchPolicy:
        return self.get_collection(collection).effective_patch_policy

    def validate_change(self, change: Change) -> None:
        """Raise `RpdError` or `ValidationError` if the record in `change` violates its collection's declaration."""
        if change.value is not None and change.collection in self._collections:
            self._collections[change.collection].validate_change(change)

    def list_extensions[T](self, kind: type[T]) -> list[T]:
        return [extension for extension in self._extensions if isinstance(extension, kind)]

    def get_extension[T](self, kind: type[T]) -> T:
        """Return the first extension of type `kind`. Raises `Invalid` if none is registered."""
        if extensions := self.list_extensions(kind):
            return extensions[0]
        raise Invalid("invalid_request", f"No installed feature or plug-in provides the {kind.__name__} extension.")

    def _build_scope_guard(self, preset: Preset) -> Guard:
        """Build a guard that denies global tools which the owner removed from `allow` after the session stored
        `preset`.
        """

        async def check_tool_use(tool_use: ToolUse) -> Verdict:
            if tool_use.tool in (*preset.tools, USE_TOOL_NAME) or (
                await asyncio.to_thread(self._presets.load_preset, preset.id)
            ).is_tool_allowed(tool_use.tool):
                return ALLOW
            return Verdict("deny", f"The owner no longer allows {tool_use.tool} here.")

        return Guard("preset-scope", check_tool_use)


def _resolve_names[T](preset: Preset, kind: str, names: Iterable[str], registered: Mapping[str, T]) -> list[T]:
    if unknown_names := [name for name in names if name not in registered]:
        raise Invalid(
            "invalid_preset",
            f"The preset {preset.id} names the unknown {kind} {unknown_names[0]!r}. Known: {', '.join(registered)}.",
        )
    return [registered[name] for name in dict.fromkeys(names)]
