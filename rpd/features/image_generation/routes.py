"""Routes for a session's image generation settings."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rpd.features.image_generation.settings import configure_images, read_image_settings
from rpd.sessions.session import Session
from rpd.store import assets
from rpd.tools.asset_library import AssetLibrary
from rpd.web.routing import SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("assets")


class ImageSettingsChange(RequestModel):
    """Omitted fields are unchanged."""

    style: str = Field("", max_length=1_000)
    enabled: bool = True
    own_style: str = Field("", max_length=1_000)
    """A form's free-text style. Unless blank, it overrides `style`."""
    cap: Annotated[NonNegativeInt32 | None, BeforeValidator(lambda value: None if value == "" else value)] = None


@route("GET", f"{SESSION_PATH}/pictures", roles=SERVICES, operation_id="get_picture_settings")
async def get_image_settings(session: Session) -> dict[str, Any]:
    return {
        **asdict(read_image_settings(session.log)),
        "available": "generate_image" in session.tools,
        "made": await session.log.database.run_read(assets.count_generated_images, session.id),
        "portraits": await AssetLibrary(session.log).load_portrait_ids(),
    }


@route("PATCH", f"{SESSION_PATH}/pictures", operation_id="change_picture_settings")
async def update_image_settings(session: Session, body: ImageSettingsChange) -> dict[str, Any]:
    changes = body.model_dump(exclude_unset=True, exclude={"own_style"})
    if body.own_style.strip():
        changes["style"] = body.own_style.strip()
    await configure_images(session, replace(read_image_settings(session.log), **changes))
    return await get_image_settings(session)
