from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from rpd.errors import RpdError
from rpd.formats.images import MAX_IMAGE_BYTES, sanitize_image
from tests.support.images import build_image, decode_image, encode_image, is_near_colour

FORMATS = ["PNG", "JPEG", "WEBP", "GIF"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_without_metadata_keeps_its_bytes(format):
    sanitized = sanitize_image(build_image(format=format))
    assert (sanitized.data, sanitized.format, sanitized.width) == (build_image(format=format), format.lower(), 64)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_exif_orientation_is_applied_and_gps_data_is_removed(format):
    image, exif = Image.new("RGB", (64, 32), "blue"), Image.Exif()
    image.paste("red", (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "my home"}
    photograph = encode_image(image, format, exif=exif, xmp=b"<x>my home</x>")
    assert b"my home" in photograph
    sanitized = sanitize_image(photograph)
    assert b"my home" not in sanitized.data
    assert (sanitized.width, sanitized.height) == decode_image(sanitized.data).size == (32, 64)
    assert is_near_colour(decode_image(sanitized.data).getpixel((16, 8)), (255, 0, 0))


@pytest.mark.parametrize(("format", "metadata_key"), [("GIF", "comment"), ("WEBP", "xmp")])
def test_an_animation_keeps_its_frames_and_loses_its_metadata(format, metadata_key):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    sanitized = sanitize_image(
        encode_image(first, format, save_all=True, append_images=[second], **{metadata_key: b"my home"})
    )
    assert b"my home" not in sanitized.data
    assert decode_image(sanitized.data).n_frames == 2


@pytest.mark.parametrize(
    ("code", "build_data"),
    [
        ("not_a_picture", lambda: b""),
        ("not_a_picture", lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>"),
        ("not_a_picture", lambda: build_image(format="BMP")),
        ("broken_picture", lambda: build_image()[:70]),
        ("picture_too_large", lambda: bytes(MAX_IMAGE_BYTES + 1)),
        ("too_many_pixels", lambda: encode_image(Image.new("1", (8001, 8001)))),
    ],
)
def test_each_invalid_image_has_a_specific_error_code(code, build_data):
    with pytest.raises(RpdError) as exc_info:
        sanitize_image(build_data())
    assert exc_info.value.code == code


@given(st.sampled_from(FORMATS), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_corrupt_file_is_rejected_or_yields_a_readable_image(format, place, noise):
    data = build_image(format=format, comment=b"note")
    with suppress(RpdError):
        sanitized = sanitize_image(data[:place] + noise + data[place + len(noise) :])
        assert decode_image(sanitized.data).size == (sanitized.width, sanitized.height)
