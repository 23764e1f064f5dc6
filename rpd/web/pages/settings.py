"""The first-run and Settings pages, which share the model form."""

from dataclasses import dataclass

from aiohttp import web

from rpd.config.settings import MIN_CONTEXT_TOKENS
from rpd.providers.embeddings import HOSTED_URLS
from rpd.providers.endpoint import HOSTED_PROVIDERS, IMAGE_PROVIDERS, LOCAL_PROVIDERS
from rpd.sessions.manager import Daemon
from rpd.web.api.sessions import list_presets
from rpd.web.api.settings import ModelRole, ModelSummary, SettingsSummary, get_provider_id, get_settings
from rpd.web.i18n import LANGUAGE_COOKIE, LANGUAGES
from rpd.web.rendering import THEME_COOKIE, render_page
from rpd.web.routing import RouteTable

route = RouteTable()


@dataclass(frozen=True)
class ProviderOption:
    """A provider, and the form's initial values when it is selected."""

    label: str
    prefix: str = ""
    """The prefix of a hosted model's name."""
    base_url: str = ""
    model: str = ""
    chosen: bool = False


@route("GET", "/welcome")
async def show_welcome_page(request: web.Request, daemon: Daemon) -> web.Response:
    settings = await get_settings(daemon)
    scripted = daemon.services.models.is_demo
    return render_page(
        request, "welcome.html", settings=settings, options=_build_options_by_role(settings), scripted=scripted
    )


@route("GET", "/settings")
async def show_settings_page(request: web.Request, daemon: Daemon) -> web.Response:
    settings = await get_settings(daemon)
    return render_page(
        request,
        "settings.html",
        settings=settings,
        options=_build_options_by_role(settings),
        presets=(await list_presets(daemon))["presets"],
        presets_folder=daemon.config.settings.home / "presets",
        smallest_window=MIN_CONTEXT_TOKENS,
        languages=LANGUAGES,
        language_cookie=LANGUAGE_COOKIE,
        theme_cookie=THEME_COOKIE,
    )


def _build_options_by_role(settings: SettingsSummary) -> dict[ModelRole, list[ProviderOption]]:
    return {role: _build_provider_options(role, current) for role, current in settings.models.items()}


def _build_provider_options(role: ModelRole, current: ModelSummary) -> list[ProviderOption]:
    """The last option has no label, and represents a custom server."""
    if role == "image":
        return _build_image_options(current)
    is_chat_role, options = role != "embedding", []
    for provider in (
        *(hosted for hosted in HOSTED_PROVIDERS.values() if is_chat_role or hosted.id in HOSTED_URLS),
        *LOCAL_PROVIDERS,
    ):
        prefix = "" if provider.base_url else f"{provider.id}:"
        is_selected = get_provider_id(current) == (provider.base_url or provider.id)
        model = current.model if is_selected else provider.example_model if is_chat_role else ""
        options.append(
            ProviderOption(provider.label, prefix, provider.base_url or "", model.removeprefix(prefix), is_selected)
        )
    if current.base_url and not any(option.chosen for option in options):
        return [*options, ProviderOption("", "", current.base_url, current.model, chosen=True)]
    return [*options, ProviderOption("")]


def _build_image_options(current: ModelSummary) -> list[ProviderOption]:
    options = []
    for provider in IMAGE_PROVIDERS:
        prefix = f"{provider.id}/"
        is_selected = not current.base_url and current.model.startswith(prefix)
        model = current.model if is_selected else provider.example_model
        options.append(ProviderOption(provider.label, prefix, "", model.removeprefix(prefix), is_selected))
    custom_option = (
        ProviderOption("", "", current.base_url, current.model, chosen=True) if current.base_url else ProviderOption("")
    )
    return [*options, custom_option]
