"""The image provider, and the `generate_image` and `edit_image` tools."""

lazy from rpd.features.image_generation.client import validate_image_endpoint
lazy from rpd.features.image_generation.health import OFFLINE_CHECK
lazy from rpd.features.image_generation.panel import SECTION_VALUES
lazy from rpd.features.image_generation.routes import route
lazy from rpd.features.image_generation.tools import ImageGenerationService
lazy from rpd.features.image_generation.views import IMAGE_VIEWS
lazy from rpd.sessions.extensions import Extension, GlobalTools
lazy from rpd.sessions.images import ImageProvider
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def create_image_service(services: Services) -> ImageGenerationService:
    """Pass this factory to `services.get_singleton`."""
    image_service = ImageGenerationService(lambda: services.config.get_endpoint("image_"))
    services.closing.push_async_callback(image_service.aclose)
    return image_service


def provide(services: Services) -> list[Extension]:
    image_service = services.get_singleton(create_image_service)
    return [
        *IMAGE_VIEWS,
        GlobalTools(image_service.list_tools),
        ImageProvider(validate_image_endpoint, image_service.image_client.probe_endpoint),
        OFFLINE_CHECK,
        SECTION_VALUES,
        route,
        WebAssets(__name__),
    ]
