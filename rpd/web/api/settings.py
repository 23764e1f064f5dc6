"""Routes that read and update the owner's settings. API keys are write-only."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, PositiveFloat

from rpd.config.config import DaemonConfig, ModelPrefix
from rpd.config.settings import MIN_CONTEXT_TOKENS
from rpd.errors import Invalid, RpdError
from rpd.providers.connect import connect_model
from rpd.providers.embeddings import open_embedder
from rpd.providers.endpoint import ModelEndpoint, ToolMode
from rpd.providers.probe import ProbeResult, probe_model
from rpd.providers.target import resolve_endpoint
from rpd.sessions.images import ImageProvider
from rpd.sessions.manager import Daemon
from rpd.sessions.models import DEMO_MODEL_NAME
from rpd.tools.config import ConfigArguments, update_config
from rpd.web.routing import RequestModel, RouteTable

route = RouteTable("settings")

ModelRole = Literal["chat", "fallback", "embedding", "image"]
PREFIXES_BY_ROLE: dict[ModelRole, ModelPrefix] = {
    "chat": "",
    "fallback": "fallback_",
    "embedding": "embedding_",
    "image": "image_",
}


class ModelChoice(RequestModel):
    model: str = Field("", max_length=300)
    base_url: str = Field("", max_length=2000)
    api_key: str = Field("", max_length=10_000, repr=False)
    """If omitted, the key stored for the provider or `base_url` is used."""
    tool_mode: ToolMode | None = None
    """For a chat or fallback model. If omitted, native tool calls are used until the server rejects them."""


class SettingsChange(RequestModel):
    """Null clears a setting. Omitted fields are unchanged."""

    context_tokens: int | None = Field(None, ge=MIN_CONTEXT_TOKENS, le=100_000_000)
    spending_cap: PositiveFloat | None = None
    cards_root: str | None = None
    vision: bool | None = None


class MacroChange(RequestModel):
    name: str
    value: str
    """An empty value removes the macro."""


@dataclass(frozen=True)
class ModelSummary:
    model: str
    base_url: str
    has_key: bool
    fixed: bool
    tool_mode: ToolMode | None


@dataclass(frozen=True)
class SettingsSummary:
    models: dict[ModelRole, ModelSummary]
    context_tokens: int | None
    spending_cap: float | None
    cards_root: str
    vision: bool | None
    macros: dict[str, str]
    fixed: list[str]
    """The settings set by a flag or an environment variable, which this API cannot change."""


@route("GET", "/api/settings")
async def get_settings(daemon: Daemon) -> SettingsSummary:
    config, settings = daemon.config, daemon.config.settings
    return SettingsSummary(
        models={role: _build_model_summary(config, prefix) for role, prefix in PREFIXES_BY_ROLE.items()},
        context_tokens=settings.context_tokens,
        spending_cap=settings.spending_cap,
        cards_root=str(settings.cards_directory),
        vision=settings.vision,
        macros=settings.macros,
        fixed=sorted(config.fixed_names),
    )


@route("PATCH", "/api/settings", operation_id="change_settings")
async def update_settings(daemon: Daemon, body: SettingsChange) -> SettingsSummary:
    if "cards_root" in body.model_fields_set:
        await update_config(daemon.config, ConfigArguments(action="set", cards_root=body.cards_root or ""))
    if changes := body.model_dump(exclude={"cards_root"}, exclude_unset=True):
        await daemon.config.update_settings(changes)
    return await get_settings(daemon)


@route("POST", "/api/settings/macros")
async def set_macro(daemon: Daemon, body: MacroChange) -> SettingsSummary:
    await update_config(daemon.config, ConfigArguments(action="set", macro_name=body.name, macro_value=body.value))
    return await get_settings(daemon)


@route("PUT", "/api/settings/models/{role}")
async def set_model(daemon: Daemon, role: ModelRole, body: ModelChoice) -> SettingsSummary:
    """Validates the endpoint's syntax, because an invalid embedding model would make the next start fail."""
    endpoint = _build_endpoint(daemon.config, role, body)
    if role == "embedding":
        open_embedder(endpoint)
    elif role == "image":
        daemon.services.registry.get_extension(ImageProvider).validate_endpoint(endpoint)
    elif (role, endpoint.model) != ("chat", DEMO_MODEL_NAME):
        resolve_endpoint(endpoint)
    await daemon.config.set_endpoint(endpoint, PREFIXES_BY_ROLE[role])
    return await get_settings(daemon)


@route("DELETE", "/api/settings/models/{role}")
async def remove_model(daemon: Daemon, role: ModelRole) -> SettingsSummary:
    await daemon.config.set_endpoint(None, PREFIXES_BY_ROLE[role])
    return await get_settings(daemon)


@route("POST", "/api/settings/models/{role}/test")
async def try_model(daemon: Daemon, role: ModelRole, body: ModelChoice) -> ProbeResult:
    """Makes real requests, and saves nothing. If `model` is empty, tests the configured model."""
    endpoint = (
        _build_endpoint(daemon.config, role, body) if body.model else daemon.config.get_endpoint(PREFIXES_BY_ROLE[role])
    )
    if endpoint is None:
        raise Invalid("invalid_model", "Name the model to test.")
    if role == "embedding":
        return await _probe_embeddings(endpoint)
    if role == "image":
        return await daemon.services.registry.get_extension(ImageProvider).probe_endpoint(endpoint)
    async with aclosing(await connect_model(endpoint)) as model:
        return await probe_model(model)


async def _probe_embeddings(endpoint: ModelEndpoint) -> ProbeResult:
    async with aclosing(open_embedder(endpoint)) as embedder:
        try:
            await embedder.embed(["A test of the connection."])
        except RpdError as error:
            return ProbeResult(False, False, error.message, error.code)
    return ProbeResult(True, False, f"{endpoint.model} answers with embeddings.")


def _build_endpoint(config: DaemonConfig, role: ModelRole, choice: ModelChoice) -> ModelEndpoint:
    context_window = config.settings.context_tokens if role == "chat" else None
    endpoint = ModelEndpoint(
        choice.model.strip(),
        choice.base_url.strip() or None,
        choice.api_key.strip() or None,
        context_window,
        choice.tool_mode,
    )
    return config.attach_stored_key(endpoint, PREFIXES_BY_ROLE[role])


def get_provider_id(model: ModelEndpoint | ModelSummary) -> str:
    """Return `model.base_url`, or else the hosted provider's id."""
    return model.base_url or model.model.partition(":")[0]


def _build_model_summary(config: DaemonConfig, prefix: ModelPrefix) -> ModelSummary:
    endpoint = config.get_endpoint(prefix) or ModelEndpoint("")
    is_fixed = config.is_endpoint_fixed(prefix)
    return ModelSummary(endpoint.model, endpoint.base_url or "", bool(endpoint.api_key), is_fixed, endpoint.tool_mode)
