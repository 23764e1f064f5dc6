"""Attaches the images that a request references, or replaces them with placeholder text."""

import asyncio
import base64
import io
from collections import OrderedDict
from dataclasses import dataclass, replace

lazy from PIL import Image

from rpd.errors import NotFound
from rpd.loop.model import AssistantMessage, ImageReference, LlmMessage, LlmRequest, ToolMessage, UserMessage

MAX_SIDE_PIXELS = 2048
MAX_DATA_URL_BYTES = 4 * 2**20
# Every later request resends the image, so only a small file is sent without re-encoding.
MAX_PASSTHROUGH_BYTES = 2**20
JPEG_QUALITIES = (85, 60, 30)
DATA_URL_CACHE_SIZE = 32
IMAGE_PLACEHOLDER = "(The picture cannot be shown to you.)"
TOOL_IMAGES_CAPTION = "(The pictures of the tool results above.)"


@dataclass(frozen=True)
class MultimodalMessage(UserMessage):
    """A user message with inline images. It is built for a provider request, and never stored."""

    data_urls: tuple[str, ...] = ()


def has_images(request: LlmRequest) -> bool:
    return any(not isinstance(message, AssistantMessage) and message.pictures for message in request.messages)


def strip_images(request: LlmRequest) -> LlmRequest:
    def replace_images(message: LlmMessage) -> LlmMessage:
        if isinstance(message, AssistantMessage) or not message.pictures:
            return message
        return replace(message, text=f"{message.text}\n{IMAGE_PLACEHOLDER}", pictures=())

    return replace(request, messages=tuple(map(replace_images, request.messages)))


class ImageAttacher:
    def __init__(self) -> None:
        self._data_url_cache: OrderedDict[str, str] = OrderedDict()

    async def attach_images(self, request: LlmRequest) -> LlmRequest:
        """Many servers accept images only in user messages, so tool images go in one after the last tool result."""
        messages: list[LlmMessage] = []
        pending_images: list[ImageReference] = []
        for message, next_message in zip(request.messages, [*request.messages[1:], None], strict=True):
            if isinstance(message, UserMessage) and message.pictures:
                message = await self._build_message(request, message.text, list(message.pictures))
            messages.append(message)
            if isinstance(message, ToolMessage):
                pending_images += message.pictures
            if pending_images and not isinstance(next_message, ToolMessage):
                messages.append(await self._build_message(request, TOOL_IMAGES_CAPTION, pending_images))
                pending_images = []
        return replace(request, messages=tuple(messages))

    async def _build_message(self, request: LlmRequest, text: str, images: list[ImageReference]) -> UserMessage:
        urls = [await self._load_data_url(request, image.blob) for image in images]
        return MultimodalMessage(
            text if all(urls) else f"{text}\n{IMAGE_PLACEHOLDER}", data_urls=tuple(filter(None, urls))
        )

    async def _load_data_url(self, request: LlmRequest, blob: str) -> str:
        url = self._data_url_cache.pop(blob, "")
        if not url and request.read_blob:
            try:
                url = await asyncio.to_thread(encode_data_url, await request.read_blob(blob))
            except NotFound:
                return ""
        self._data_url_cache[blob] = url
        if len(self._data_url_cache) > DATA_URL_CACHE_SIZE:
            self._data_url_cache.popitem(last=False)
        return url


def encode_data_url(image_bytes: bytes) -> str:
    """Scale `image_bytes` to provider limits, and encode it as PNG or JPEG, which all providers accept. This blocks."""

    try:
        with Image.open(io.BytesIO(image_bytes), formats=("PNG", "JPEG", "WEBP", "GIF")) as image:
            is_within_limits = max(image.size) <= MAX_SIDE_PIXELS and len(image_bytes) <= MAX_PASSTHROUGH_BYTES
            if is_within_limits and image.format in ("PNG", "JPEG"):
                return _format_data_url(Image.MIME[image.format], image_bytes)
            rgba_image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise NotFound("no_picture", "The stored picture is damaged.") from error
    rgba_image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    rgb_image = Image.new("RGB", rgba_image.size, "white")
    rgb_image.paste(rgba_image, mask=rgba_image)
    for quality in JPEG_QUALITIES:
        output = io.BytesIO()
        rgb_image.save(output, "JPEG", quality=quality)
        if len(url := _format_data_url("image/jpeg", output.getvalue())) <= MAX_DATA_URL_BYTES:
            break
    return url


def _format_data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
