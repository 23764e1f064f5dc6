"""Denies service-owned sessions access to the owner's data, whether the service or the model calls."""

from collections.abc import Iterable
from dataclasses import dataclass

from rpd.config.presets import Preset
from rpd.loop.hooks import ALLOW, Guard, ToolUse, Verdict
from rpd.sessions.extensions import ExtensionBase
from rpd.store import service_tokens

OWNER_ONLY_MESSAGE = "Only the owner's own sessions can read or change settings that all sessions share."


@dataclass(frozen=True)
class OwnerOnlyNames(ExtensionBase):
    """Tools and hooks that are removed from the preset of a service-owned session."""

    names: frozenset[str]


def restrict_preset(preset: Preset, restrictions: Iterable[OwnerOnlyNames]) -> Preset:
    removed_names = {name for restriction in restrictions for name in restriction.names}
    return preset.model_copy(
        update={
            field_name: tuple(name for name in getattr(preset, field_name) if name not in removed_names)
            for field_name in ("tools", "injectors", "guards")
        }
    )


async def _check_tool_use(tool_use: ToolUse) -> Verdict:
    if not tool_use.is_owner_only:
        return ALLOW
    service_id = await tool_use.step.log.database.run_read(service_tokens.get_owner_service, tool_use.step.log.id)
    return Verdict("deny", OWNER_ONLY_MESSAGE) if service_id else ALLOW


SERVICE_RESTRICTION_GUARD = Guard("service-confinement", _check_tool_use)
