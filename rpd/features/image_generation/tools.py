"""The `generate_image` and `edit_image` tools."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from rpd.errors import Forbidden, RpdError
from rpd.features.image_generation.client import ImageClient, ImageRequest, ImageShape
from rpd.features.image_generation.settings import read_image_settings
from rpd.formats.images import MAX_IMAGE_BYTES
from rpd.game.macros import MACROS, expand_macros
from rpd.loop.log import SessionLog
from rpd.loop.model import ModelError
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext
from rpd.providers.endpoint import ModelEndpoint
from rpd.store import assets, spending
from rpd.store.assets import Asset
from rpd.text import truncate_text
from rpd.tools.asset_library import AssetLibrary, AssetMetadata
from rpd.tools.assets import AssetMetadataArguments, render_asset
from rpd.tools.coercion import Name, limit_text_length

MAX_REFERENCE_PORTRAITS = 4
MAX_APPEARANCE_TOKENS = 200
DEFAULT_SHAPES: dict[str, ImageShape] = {"portrait": "tall", "scene": "wide"}
NO_RETRY_HINT = " Do not try again. Go on with the story."
GUIDANCE = (
    "Pictures: give an important character a portrait when they first appear, and a key scene a picture. "
    "Look in rp_assets first, and show again what is there. Describe only what the players may see. "
    "They see each picture at once, so write no link or id, and narrate as usual."
)

Prompt = Annotated[str, limit_text_length(4_000), Field(min_length=1)]


class GenerateImageArguments(AssetMetadataArguments):
    prompt: Prompt
    shape: ImageShape | None = None


class EditImageArguments(Arguments):
    id: Name
    instruction: Prompt


class ImageGenerationService:
    def __init__(self, get_endpoint: Callable[[], ModelEndpoint | None]) -> None:
        self.image_client = ImageClient(MAX_IMAGE_BYTES)
        self._get_endpoint = get_endpoint
        self._tasks: set[asyncio.Task[Asset]] = set()
        self._in_flight_counts: Counter[str] = Counter()
        self._quota_lock = asyncio.Lock()
        common_options: dict[str, Any] = {
            "offered": lambda log: read_image_settings(log).enabled,
            "overlaps": True,
            "is_builtin": True,
        }
        self._tools: list[Tool[Any]] = [
            Tool(
                "generate_image",
                "Make and show a picture. Naming characters keeps their looks.",
                GenerateImageArguments,
                self._generate_image,
                render_asset,
                guidance=GUIDANCE,
                **common_options,
            ),
            Tool(
                "edit_image",
                "Show a changed copy of a picture.",
                EditImageArguments,
                self._edit_image,
                render_asset,
                **common_options,
            ),
        ]

    def list_tools(self) -> list[Tool[Any]]:
        return self._tools if self._get_endpoint() else []

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.image_client.aclose()

    async def _generate_image(self, arguments: GenerateImageArguments, context: ToolContext) -> Outcome:
        library = AssetLibrary(context.log)
        ids, characters_by_id = library.resolve_characters(arguments.characters), library.roster.by_id
        characters = [
            replace(
                characters_by_id[id], appearance=truncate_text(characters_by_id[id].appearance, MAX_APPEARANCE_TOKENS)
            )
            for id in ids
            if id in characters_by_id
        ]
        prompt = expand_macros(
            read_image_settings(context.log).build_prompt(arguments.prompt, characters), context.records[MACROS]
        )
        kind = arguments.kind or "scene"
        request = ImageRequest(
            prompt, arguments.shape or DEFAULT_SHAPES.get(kind, "square"), await _load_portraits(library, [*ids])
        )
        metadata = replace(arguments.metadata, kind=kind, prompt=arguments.prompt)
        library.validate_subjects(metadata, allow_new=True)
        return await self._run_request(library, request, metadata, context)

    async def _edit_image(self, arguments: EditImageArguments, context: ToolContext) -> Outcome:
        library = AssetLibrary(context.log)
        old = await library.get_asset(arguments.id)
        prompt = read_image_settings(context.log).build_prompt(arguments.instruction, [])
        request = ImageRequest(prompt, pictures=[await context.log.read_blob(old.blob)], edit=True)
        prompt_history = f"{old.prompt}\n{arguments.instruction}".strip()
        metadata = AssetMetadata(
            old.kind, old.label, library.describe_asset(old)["characters"], old.tags, prompt_history
        )
        return await self._run_request(library, request, metadata, context)

    async def _run_request(
        self, library: AssetLibrary, request: ImageRequest, metadata: AssetMetadata, context: ToolContext
    ) -> Outcome:
        """Run `request` shielded from cancellation, because the image is billed even if the turn is cancelled."""
        task = asyncio.create_task(self._generate_and_store(library, request, metadata))
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        try:
            return library.show_asset(await asyncio.shield(task))
        except RpdError as error:
            if context.actor == "person":
                raise
            raise ModelError(error.code, error.message + NO_RETRY_HINT) from None

    def _on_task_done(self, task: asyncio.Task[Asset]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # Mark it as retrieved: after a cancellation, nothing awaits the task.

    async def _generate_and_store(self, library: AssetLibrary, request: ImageRequest, metadata: AssetMetadata) -> Asset:
        log, endpoint = library.log, self._get_endpoint()
        if endpoint is None or not read_image_settings(log).enabled:
            raise Forbidden("pictures_off", "The owner has switched pictures off.")
        await self._reserve_quota(log)
        try:
            result = await self.image_client.generate_image(endpoint, request)
        except BaseException:
            self._in_flight_counts[log.id] -= 1
            raise
        async with self._quota_lock:
            self._in_flight_counts[log.id] -= 1
            usage = {"input_tokens": 0, "cached_tokens": 0, "output_tokens": 0, "cost": result.cost}
            await log.database.run_write(
                spending.record_usage, log.id, log.state.turn, assets.IMAGE_MODEL_PREFIX + endpoint.model, **usage
            )
        return await library.add_asset(result.data, "generated", metadata)

    async def _reserve_quota(self, log: SessionLog) -> None:
        async with self._quota_lock:
            cap, generated_count = (
                read_image_settings(log).cap,
                await log.database.run_read(assets.count_generated_images, log.id),
            )
            if cap is not None and generated_count + self._in_flight_counts[log.id] >= cap:
                raise Forbidden("picture_cap", f"This campaign has reached its cap of {cap:,} pictures.")
            self._in_flight_counts[log.id] += 1


async def _load_portraits(library: AssetLibrary, character_ids: list[str]) -> list[bytes]:
    portraits = await library.load_portrait_ids() if character_ids else {}
    log, asset_ids = library.log, [portraits[id] for id in character_ids if id in portraits]
    portrait_assets = [
        await log.database.run_read(assets.find_asset, log.id, id) for id in asset_ids[:MAX_REFERENCE_PORTRAITS]
    ]
    return [await log.read_blob(asset.blob) for asset in portrait_assets if asset and asset.listed]
