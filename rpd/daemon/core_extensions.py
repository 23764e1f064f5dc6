"""The core tools and hooks, registered as a feature registers its own."""

from typing import Any

from rpd.config.presets import Preset
from rpd.daemon.core_collections import CORE_COLLECTIONS
from rpd.guards.results import RESULT_SIZE_HOOK
from rpd.guards.safety import SAFETY_GUARD
from rpd.guards.spending import build_spending_cap_hook
from rpd.inject import characters, clock, lore, state, system_section
from rpd.inject.recall import create_recall_hook
from rpd.loop.tools import Tool
from rpd.sessions.core_views import CORE_VIEWS
from rpd.sessions.extensions import Always, Extension, FileMount, PerPreset
from rpd.sessions.images import supports_vision
from rpd.sessions.multiplayer.service_restrictions import SERVICE_RESTRICTION_GUARD
from rpd.sessions.multiplayer.tools import TableRegistry
from rpd.sessions.services import Services
from rpd.sessions.sheet_rolls import create_random_tool
from rpd.tools.assets import ASSETS_TOOL, create_read_image_tool
from rpd.tools.characters import CHARACTER_TOOL
from rpd.tools.config import create_config_tool
from rpd.tools.file_mount import MountedDirectory
from rpd.tools.files import create_file_tools
from rpd.tools.lore import LORE_TOOL
from rpd.tools.recall import create_recall_tool
from rpd.tools.session import SESSION_TOOL
from rpd.tools.state import STATE_TOOL
from rpd.tools.tables import TABLE_TOOL


def provide(services: Services) -> list[Extension]:
    return [
        *CORE_COLLECTIONS,
        *CORE_VIEWS,
        create_random_tool(services),
        *(STATE_TOOL, CHARACTER_TOOL, LORE_TOOL, SESSION_TOOL, TABLE_TOOL, ASSETS_TOOL),
        create_config_tool(services.config),
        create_recall_tool(services.recall),
        create_read_image_tool(lambda: supports_vision(services), lambda: services.config.settings.vision is not False),
        PerPreset(lambda preset: _build_file_tools(services, preset)),
        system_section.SYSTEM_SECTION_HOOK,
        *(state.STATE_HOOK, clock.CLOCK_HOOK, lore.LORE_HOOK, characters.CHARACTERS_HOOK),
        create_recall_hook(services.recall),
        Always(build_spending_cap_hook(lambda: services.config.settings.spending_cap)),
        Always(RESULT_SIZE_HOOK),
        Always(SAFETY_GUARD),
        *services.get_singleton(TableRegistry).build_extensions(),
        Always(SERVICE_RESTRICTION_GUARD),
    ]


def _build_file_tools(services: Services, preset: Preset) -> list[Tool[Any]]:
    """Build file tools that access the documents of `preset` and the mounts that it enables."""
    mounts = [mount for mount in services.registry.list_extensions(FileMount) if mount.is_enabled(preset)]

    def find_mounts() -> dict[str, MountedDirectory]:
        return {mount.name: directory for mount in mounts if (directory := mount.find_directory())}

    return create_file_tools(services.workspace, services.registry.get_documents(preset), find_mounts)
