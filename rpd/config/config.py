"""Reads and updates the settings of a running daemon."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

lazy import tomlkit

from rpd.config.home import HomeSecrets, read_secrets, write_private_text, write_secrets
from rpd.config.settings import CONFIG_FILE, Settings, get_fixed_values, load_settings, read_config, validate_settings
from rpd.errors import Conflict
from rpd.game.macros import validate_default_macros
from rpd.providers.endpoint import ModelEndpoint

ModelPrefix = Literal["", "fallback_", "embedding_", "image_"]
"""The name prefix of the three settings in `ENDPOINT_FIELDS`."""
ENDPOINT_FIELDS = ("model", "base_url", "api_key")


class DaemonConfig:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        """Read the config and secrets of a home whose lock this process holds. This blocks."""
        self._flags = flags
        self.settings = load_settings(**flags)
        validate_default_macros(self.settings.macros)
        self.fixed_names = frozenset(get_fixed_values(flags))
        stored_secrets = read_secrets(self.settings.home)
        self._secrets = stored_secrets or HomeSecrets()
        if stored_secrets is None:
            write_secrets(self.settings.home, self._secrets)
        self._update_lock = asyncio.Lock()

    @property
    def token(self) -> str:
        return self.settings.token.get_secret_value() if self.settings.token else self._secrets.token

    def get_endpoint(self, purpose: ModelPrefix = "") -> ModelEndpoint | None:
        configured = self._get_configured_endpoint(purpose)
        return self.attach_stored_key(configured, purpose) if configured.model else None

    def attach_stored_key(self, endpoint: ModelEndpoint, purpose: ModelPrefix = "") -> ModelEndpoint:
        """Fill in a missing `api_key`, only with the key stored for the provider or base URL of `endpoint`."""
        stored_keys = self._secrets.keys | _get_key_entry(self._get_configured_endpoint(purpose))
        return replace(endpoint, api_key=endpoint.api_key or stored_keys.get(get_key_destination(endpoint)))

    def is_endpoint_fixed(self, purpose: ModelPrefix = "") -> bool:
        return any(purpose + name in self.fixed_names for name in ENDPOINT_FIELDS)

    async def set_endpoint(self, endpoint: ModelEndpoint | None, purpose: ModelPrefix = "") -> None:
        """Save `endpoint`. If it has no `api_key`, the key stored for its provider or base URL is retained."""
        new_endpoint = endpoint or ModelEndpoint("")
        values: dict[str, Any] = {
            f"{purpose}model": new_endpoint.model or None,
            f"{purpose}base_url": new_endpoint.base_url or None,
            f"{purpose}api_key": None,
        }
        if not purpose and "context_tokens" not in self.fixed_names:
            values["context_tokens"] = new_endpoint.context_tokens
        if (name := f"{purpose}tool_mode") in Settings.model_fields and name not in self.fixed_names:
            values[name] = new_endpoint.tool_mode
        await self._apply_changes(
            values, _get_key_entry(self._get_configured_endpoint(purpose)) | _get_key_entry(new_endpoint)
        )

    async def update_settings(self, values: Mapping[str, Any]) -> None:
        """Write `values` to the config file, preserving its comments. A value of None removes the setting."""
        await self._apply_changes(values, {})

    def _get_configured_endpoint(self, purpose: ModelPrefix) -> ModelEndpoint:
        model, base_url, key = (getattr(self.settings, purpose + name) for name in ENDPOINT_FIELDS)
        context_window = None if purpose else self.settings.context_tokens
        tool_mode = getattr(self.settings, f"{purpose}tool_mode", None)
        return ModelEndpoint(model or "", base_url, key.get_secret_value() if key else None, context_window, tool_mode)

    async def _apply_changes(self, values: Mapping[str, Any], keys: Mapping[str, str]) -> None:
        if fixed_names := sorted(self.fixed_names & values.keys()):
            names = ", ".join(f"RPD_{name.upper()}" for name in fixed_names)
            raise Conflict("setting_is_fixed", f"{names} was set when rpd started, so change it there.")
        async with self._update_lock:
            self.settings, self._secrets = await asyncio.to_thread(self._save_files, values, keys)

    def _save_files(self, values: Mapping[str, Any], keys: Mapping[str, str]) -> tuple[Settings, HomeSecrets]:

        home = self.settings.home
        path = home / CONFIG_FILE
        new_settings = validate_settings(
            {name: value for name, value in {**read_config(path), **values}.items() if value is not None}
        )
        validate_default_macros(new_settings.macros)
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        for name, value in values.items():
            if value is None:
                document.pop(name, None)
            else:
                document[name] = value
        stored_secrets = replace(self._secrets, keys={**self._secrets.keys, **keys})
        write_secrets(home, stored_secrets)
        write_private_text(path, tomlkit.dumps(document))
        return load_settings(**self._flags), stored_secrets


def _get_key_entry(endpoint: ModelEndpoint) -> dict[str, str]:
    return {get_key_destination(endpoint): endpoint.api_key} if endpoint.api_key else {}


def get_key_destination(endpoint: ModelEndpoint) -> str:
    """Return the server's base URL, or the hosted provider's id."""
    return endpoint.base_url.rstrip("/") if endpoint.base_url else endpoint.model.partition(":")[0]
