"""The extension types that built-in modules and plug-ins provide."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rpd.config.presets import Preset
from rpd.loop.hooks import Hook, Step
from rpd.loop.log import SessionLog
from rpd.loop.tools import Tool
from rpd.tools.file_mount import MountedDirectory
lazy from rpd.sessions.services import Services
lazy from rpd.sessions.session import Session


class ExtensionBase:
    """The base of extension types that are defined in the layer that consumes them, and looked up by type."""


@dataclass(frozen=True)
class Always:
    """A hook that runs under every preset, whether or not the preset names it."""

    hook: Hook


@dataclass(frozen=True)
class GlobalTools:
    """Tools whose availability depends on the configuration. A preset gets those that match its `allow` list."""

    current: Callable[[], Sequence[Tool[Any]]]
    """Called for every turn. It must return the same object for an unchanged tool."""


@dataclass(frozen=True)
class PerPreset:
    """Extensions built for each preset. The preset must still name the tools; the hooks run after its named hooks."""

    provide: Callable[[Preset], Iterable[Tool[Any] | Hook]]


@dataclass(frozen=True)
class FileMount(ExtensionBase):
    """Gives the file tools access to a directory as `name/`."""

    name: str
    find_directory: Callable[[], MountedDirectory | None]
    """Called for every tool call. Returns None while nothing is mounted."""
    is_enabled: Callable[[Preset], bool]


@dataclass(frozen=True)
class ToolAdapter(ExtensionBase):
    """Changes how tools are defined in the model's requests while `is_active`. A user's calls are unaffected."""

    is_active: Callable[[SessionLog], bool]
    """Evaluated every turn; a change invalidates the prompt cache."""
    adapt_tool: Callable[[Tool[Any]], Tool[Any]]


@dataclass(frozen=True)
class ExcludedTopics(ExtensionBase):
    """Supplies the topics that the narration must not mention."""

    list_topics: Callable[[Step], Awaitable[Sequence[str]]]


@dataclass(frozen=True)
class PostTurnTask(ExtensionBase):
    """Background work after a turn. The next turn does not wait for it, and closing the session cancels it."""

    create_coroutine: Callable[[Session], Coroutine[Any, Any, None] | None]
    """Called after every turn. Returns None if there is no work."""


Extension = Tool[Any] | Hook | Always | GlobalTools | PerPreset | ExtensionBase
type ExtensionProvider = Callable[[Services], Iterable[Extension]]
