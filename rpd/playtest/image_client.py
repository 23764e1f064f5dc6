"""The image provider of a playtest."""

import asyncio
import hashlib
import io
from collections.abc import Callable, Iterable
from pathlib import Path

lazy from PIL import Image

from rpd.features.image_generation.client import ImageClient, ImageRequest, ImageResult
from rpd.formats.images import MAX_IMAGE_BYTES
from rpd.playtest.loading import read_bytes
from rpd.playtest.script import ScriptToolCall
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.errors import ProviderError

PLACEHOLDER_SIZE = (64, 64)


class ScriptedImageClient(ImageClient):
    """Returns the `image` that the script specifies for a call, or a solid-colour placeholder."""

    def __init__(self, script_directory: Path, expand_macros: Callable[[str], str]) -> None:
        super().__init__(MAX_IMAGE_BYTES)
        self._script_directory, self._expand_macros = script_directory, expand_macros
        self._calls: list[ScriptToolCall] = []

    def expect_calls(self, calls: Iterable[ScriptToolCall]) -> None:
        self._calls = [call for call in calls if call.image or call.image_error]

    async def generate_image(self, endpoint: ModelEndpoint, order: ImageRequest) -> ImageResult:
        # Images are generated concurrently, so a request is matched to its call by prompt text.
        matching_calls = [call for call in self._calls if self._get_prompt(call) in self._expand_macros(order.prompt)]
        call = max(matching_calls, key=lambda candidate: len(self._get_prompt(candidate)), default=ScriptToolCall())
        if call.image_error:
            raise ProviderError(call.image_error, "the scripted image model")
        if call.image:
            return ImageResult(await asyncio.to_thread(read_bytes, self._script_directory / call.image), 0.0)
        return ImageResult(await asyncio.to_thread(_render_placeholder, order.prompt), 0.0)

    def _get_prompt(self, call: ScriptToolCall) -> str:
        raw_arguments = call.arguments if isinstance(call.arguments, dict) else {}
        return self._expand_macros(str(raw_arguments.get("prompt") or raw_arguments.get("instruction") or "")).strip()


def _render_placeholder(prompt: str) -> bytes:

    colour, file = hashlib.sha256(prompt.encode(errors="replace")).digest()[:3], io.BytesIO()
    Image.new("RGB", PLACEHOLDER_SIZE, tuple(colour)).save(file, "PNG")
    return file.getvalue()
