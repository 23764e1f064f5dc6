"""Loads the extensions of rpd's own packages and of installed plug-ins."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.metadata import entry_points

from rpd import admin, features, transports
from rpd.daemon import core_extensions
from rpd.errors import RpdError
from rpd.loop.tools import Tool
from rpd.sessions.extensions import Extension, PerPreset
from rpd.sessions.services import Services

ENTRY_POINT_GROUP = "rpd.plugins"


def provide_builtin_extensions(services: Services) -> Iterator[Extension]:
    discovered_modules = [
        import_module(module.name)
        for package in (features, transports)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    for module in (core_extensions, *discovered_modules, admin):
        yield from map(_mark_builtin, module.provide(services))


def _mark_builtin[E: Extension](extension: E) -> E:
    """Set `Tool.is_builtin`. `GlobalTools` are unchanged, because they may come from another program."""
    if isinstance(extension, Tool):
        return replace(extension, is_builtin=True)
    if isinstance(extension, PerPreset):
        return replace(extension, provide=lambda preset: map(_mark_builtin, extension.provide(preset)))
    return extension


def provide_installed_plugins(services: Services) -> Iterator[Extension]:
    for plugin in entry_points(group=ENTRY_POINT_GROUP):
        try:
            yield from plugin.load()(services)
        except Exception as error:
            # Starting without the plug-in could omit a guard that the owner relies on.
            message = f"The plug-in {plugin.name} failed ({error!r}). Repair it or uninstall it."
            raise RpdError("plugin_failed", message) from error
