"""User operations on a session's images: upload, attach and delete."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from rpd.errors import RpdError
from rpd.game.images import IMAGES, PORTRAITS
from rpd.loop.events import MessageEvent, UserOperationEvent
from rpd.loop.records import Change, build_touch_change
from rpd.loop.tools import ToolValue
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.probe import ProbeResult
from rpd.providers.retry import RetryingModel
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.sessions.thumbnails import ThumbnailCache
from rpd.store import assets
from rpd.tools.asset_library import AssetLibrary, AssetMetadata, to_image_reference
from rpd.tools.assets import ASSETS_TOOL


@dataclass(frozen=True)
class ImageProvider(ExtensionBase):
    """Validates and tests the endpoint of the `image` model role."""

    validate_endpoint: Callable[[ModelEndpoint], object]
    probe_endpoint: Callable[[ModelEndpoint], Awaitable[ProbeResult]]


async def supports_vision(services: Services) -> bool:
    if (vision_setting := services.config.settings.vision) is not None:
        return vision_setting
    try:
        model = await services.models.get_current_model()
    except RpdError:  # The turn reports this error.
        return False
    return isinstance(model, RetryingModel) and model.supports_images


async def attach_images(session: Session, message: MessageEvent, asset_ids: Sequence[str]) -> MessageEvent:
    library = AssetLibrary(session.log)
    images = tuple([to_image_reference(await library.get_asset(asset_id)) for asset_id in dict.fromkeys(asset_ids)])
    return replace(message, pictures=images, pictures_seen=await supports_vision(session.services))


async def upload_image(session: Session, data: bytes, metadata: AssetMetadata) -> ToolValue:
    library = AssetLibrary(session.log)
    library.validate_subjects(metadata, allow_new=True)
    asset = await library.add_asset(data, "uploaded", metadata)
    async with session.log.write_lock:
        # Not minimized: a deleted portrait that is uploaded again still has its pin, but must register as a change.
        changes = (*library.build_asset_changes(asset), *library.build_choice_changes(asset, metadata))
        await session.log.append_events(UserOperationEvent(ASSETS_TOOL.name, library.describe_asset(asset), changes))
    return library.describe_asset(asset)


async def delete_image(session: Session, asset_id: str) -> None:
    """Remove the image from the library. If any branch has displayed it, its data is retained for that story."""
    log, library = session.log, AssetLibrary(session.log)
    asset = await library.get_asset(asset_id)
    async with log.write_lock:  # Prevents a new reference between the check and the removal.
        if asset.source == "card" or await log.database.run_read(assets.is_blob_referenced, log.tree_id, asset.blob):
            await log.database.run_write(assets.update_asset, log.id, replace(asset, listed=False))
        else:
            await log.database.run_write(assets.remove_asset, log.id, log.tree_id, asset)
            await session.services.get_singleton(ThumbnailCache).evict_thumbnails(asset.blob)
        # Pins are retained and ignored: a pin removal replayed by a rewind would unpin an earlier portrait.
        changes = (Change(IMAGES, asset.id), build_touch_change(PORTRAITS))
        await log.append_events(UserOperationEvent(ASSETS_TOOL.name, {"deleted": asset.id}, changes))
