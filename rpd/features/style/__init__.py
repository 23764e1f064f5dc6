"""The tool that changes the table style, and the hook that injects it into the prompt."""

lazy from rpd.features.style.collection import STYLE_COLLECTION
lazy from rpd.features.style.files import StyleFiles
lazy from rpd.features.style.guards import SHARED_LAYER_GUARD
lazy from rpd.features.style.health import HEALTH_CHECK
lazy from rpd.features.style.injectors import create_style_hook, create_topic_source
lazy from rpd.features.style.panel import SECTION
lazy from rpd.features.style.routes import route
lazy from rpd.features.style.tools import create_style_tool
lazy from rpd.sessions.extensions import Always, Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def create_style_files(services: Services) -> StyleFiles:
    settings = services.config.settings
    return StyleFiles(settings.home, settings.workspace_directory)


def provide(services: Services) -> list[Extension]:
    files = services.get_singleton(create_style_files)
    return [
        STYLE_COLLECTION,
        SECTION,
        route,
        create_style_tool(files),
        create_style_hook(files),
        create_topic_source(files),
        Always(SHARED_LAYER_GUARD),
        HEALTH_CHECK,
        WebAssets(__name__),
    ]
