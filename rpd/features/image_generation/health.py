"""Reports the image model in `rpd doctor`."""

from contextlib import aclosing

from rpd.errors import RpdError
from rpd.features.image_generation.client import ImageClient, validate_image_endpoint
from rpd.formats.images import MAX_IMAGE_BYTES
from rpd.sessions.health_checks import (
    DoctorContext,
    DoctorFinding,
    HealthCheck,
    report_model_failure,
    report_note,
    report_ok,
)

AREA = "Images"


async def check_image_model(context: DoctorContext) -> list[DoctorFinding]:
    """Image generation is billed, so it is tested only if `context.generate_image` is true."""
    if context.config is None:
        return []
    if not (endpoint := context.config.get_endpoint("image_")):
        return [report_ok(AREA, "No image model is set, so the DM makes no pictures.")]
    try:
        validate_image_endpoint(endpoint)
        if not context.generate_image:
            fix = "Run `rpd doctor --picture` to make one, which the provider may bill."
            return [report_note(AREA, f"{endpoint.model} is set, and was not tried.", fix)]
        async with aclosing(ImageClient(MAX_IMAGE_BYTES)) as image_client:
            result = await image_client.probe_endpoint(endpoint)
    except RpdError as error:
        return [report_model_failure(AREA, "image_", error.message)]
    return [report_ok(AREA, result.message) if result.answers else report_model_failure(AREA, "image_", result.message)]


OFFLINE_CHECK = HealthCheck(check_image_model, sort_order=20)
