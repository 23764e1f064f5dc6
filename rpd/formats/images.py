"""Sanitize uploaded and generated images: detect the format, apply EXIF orientation, and strip metadata."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

lazy from PIL import Image, ImageOps, UnidentifiedImageError

from rpd.errors import Invalid, TooLarge

ImageFormat = Literal["png", "jpeg", "webp", "gif"]
# Phones save MPO, which is a JPEG followed by further images.
FORMATS: dict[str, ImageFormat] = {"PNG": "png", "JPEG": "jpeg", "MPO": "jpeg", "WEBP": "webp", "GIF": "gif"}
MAX_IMAGE_BYTES = 20 * 2**20
MAX_PIXELS = 64_000_000
THUMBNAIL_TYPE = "image/webp"
METADATA_KEYS = {"exif", "xmp", "comment", "photoshop", "mp", "extension"}
RENDERING_KEYS = ("icc_profile", "transparency", "duration", "loop", "background")


@dataclass(frozen=True)
class SanitizedImage:
    data: bytes
    format: ImageFormat
    width: int
    height: int


def validate_image_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise TooLarge("picture_too_large", f"A picture can have {MAX_IMAGE_BYTES >> 20} MiB. Shrink it.")


def sanitize_image(data: bytes) -> SanitizedImage:
    """Strip metadata from `data`. An image without metadata is returned unchanged. Blocks."""

    validate_image_size(len(data))
    with _open_image(data) as image:
        format = FORMATS[image.format or ""]
        if not (METADATA_KEYS & image.info.keys() or getattr(image, "text", None)):
            return SanitizedImage(data, format, *image.size)
        frame_count = 1 if format == "jpeg" else getattr(image, "n_frames", 1)
        _validate_pixel_count(image.width * image.height * frame_count)
        oriented_frames = [ImageOps.exif_transpose(frame) for frame in _iter_frames(image, frame_count)]
        return SanitizedImage(_encode_frames(oriented_frames, format), format, *oriented_frames[0].size)


def create_thumbnail(data: bytes, size: tuple[int, int]) -> bytes:
    """Return a WebP thumbnail that fits within `size` and has no metadata. Blocks."""

    output = io.BytesIO()
    with _open_image(data) as image:
        ImageOps.exif_transpose(image, in_place=True)
        thumbnail = image.convert("RGBA" if image.has_transparency_data else "RGB")
        thumbnail.thumbnail(size)
        thumbnail.save(output, "WEBP", method=2)
    return output.getvalue()


@contextmanager
def _open_image(data: bytes) -> Iterator[Image.Image]:

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF")) as image:
            _validate_pixel_count(image.width * image.height)
            image.load()
            yield image
    except UnidentifiedImageError:
        message = "This is not a PNG, JPEG, WebP or GIF picture. Save it as one of those."
        raise Invalid("not_a_picture", message) from None
    except Image.DecompressionBombError:
        raise _build_pixel_limit_error() from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise Invalid("broken_picture", "The picture is damaged or cut short. Save it again.") from error


def _validate_pixel_count(pixel_count: int) -> None:
    if pixel_count > MAX_PIXELS:
        raise _build_pixel_limit_error()


def _build_pixel_limit_error() -> TooLarge:
    return TooLarge("too_many_pixels", f"The picture has more than {MAX_PIXELS:,} pixels. Shrink it.")


def _iter_frames(image: Image.Image, frame_count: int) -> Iterator[Image.Image]:
    for index in range(frame_count):
        image.seek(index)
        yield image


def _encode_frames(frames: list[Image.Image], format: ImageFormat) -> bytes:
    for frame in frames:
        frame.info = {name: frame.info[name] for name in RENDERING_KEYS if name in frame.info}
    first, *rest = frames
    options: dict[str, Any] = {"quality": 92, "icc_profile": first.info.get("icc_profile")}
    if rest:
        durations = [frame.info.get("duration", 100) for frame in frames]
        options |= {"save_all": True, "append_images": rest, "duration": durations}
    output = io.BytesIO()
    first.save(output, format, **options)
    return output.getvalue()
