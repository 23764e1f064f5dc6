"""Extract a card's JSON and image from a PNG, a CHARX archive or a JSON file."""

import binascii
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, BinaryIO

from rpd.errors import Invalid, TooLarge
from rpd.formats import lenient_json, png
from rpd.formats.archive import MEGABYTE, ZipArchive
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject

MAX_FILE_BYTES = 128 * MEGABYTE
MAX_CHARX_BYTES = 256 * MEGABYTE
MAX_CHARX_FILES = 20_000
SIGNATURE_BYTES = 12
# The specification uses the first spelling.
EMBEDDED_SCHEMES = ("embeded://", "embedded://")


@dataclass(frozen=True, slots=True)
class CardPayload:
    text: str
    document: Any

    @classmethod
    def from_bytes(cls, data: bytes) -> CardPayload:
        text = lenient_json.decode_text(data)
        document = next(lenient_json.iter_json_documents(text), None)
        if not isinstance(document, dict):
            raise Invalid("broken_json", "The card's JSON is not an object. Export the card again.")
        return cls(text, document)

    @property
    def fields(self) -> LenientJsonObject:
        """V2 and V3 keep their fields under `data`, which overrides the V1 copy beside it."""
        outer = LenientJsonObject(self.document)
        inner = outer.get_value("data")
        if not isinstance(inner, dict):
            return outer
        return LenientJsonObject(
            {name: value for name, value in self.document.items() if inner.get(name) is None}, inner
        )


def validate_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge("file_too_large", f"The file is past the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")


def derive_file_title(name: str) -> str:
    """Derive the fallback title of a card, book or table from the file name `name`."""
    return CardTextNormalizer(ImportWarnings()).normalize_line(PureWindowsPath(name).stem) or "Untitled"


def detect_image_format(data: bytes) -> str | None:
    """Return the file suffix if `data` is a raster format that browsers display without running scripts."""
    if data.startswith(png.SIGNATURE):
        return "png"
    if data.startswith(b"\xff\xd8\xff"):
        return "jpg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "gif"
    return "webp" if data.startswith(b"RIFF") and data[8:12] == b"WEBP" else None


def extract_embedded_card(file: BinaryIO, warnings: ImportWarnings) -> tuple[CardPayload, ZipArchive | None] | None:
    """Return the card in an image or archive, and the archive if any. Return None for other file types."""
    file.seek(0)
    signature = file.read(SIGNATURE_BYTES)
    image_format = detect_image_format(signature)
    if image_format == "png":
        return _read_png_card(file, warnings), None
    # RisuAI appends the archive to a JPEG.
    if signature.startswith((b"PK\3\4", b"PK\5\6")) or (image_format == "jpg" and zipfile.is_zipfile(file)):
        archive = ZipArchive(file, max_bytes=MAX_CHARX_BYTES, max_files=MAX_CHARX_FILES)
        return CardPayload.from_bytes(
            archive.read_member(_get_card_directory(archive) + "card.json", png.MAX_TEXT_BYTES)
        ), archive
    if image_format:
        raise _build_no_card_error()
    return None


def extract_card_image(
    data: bytes, card: LenientJsonObject, archive: ZipArchive | None, warnings: ImportWarnings
) -> bytes | None:
    """Return the main image. PNG text chunks are stripped, so that players cannot read the card's secrets."""
    assets = [LenientJsonObject(asset) for asset in card.get_list("assets")]
    icons = (asset for asset in assets if asset.get_text("type") == "icon")
    icon = min(icons, key=lambda asset: asset.get_text("name") != "main", default=None)
    image = data if data.startswith(png.SIGNATURE) else _read_asset(icon.get_text("uri") if icon else "", archive)
    if not detect_image_format(image):
        image = b""
    for asset in assets:
        if not (image and asset is icon) and asset.get_text("uri") != "ccdefault:":
            warnings.add_warning("assets_ignored", asset.get_text("name", "uri"))
    if archive and _get_card_directory(archive) + "module.risum" in archive.names:
        warnings.add_warning("javascript", "module.risum")
    if not image.startswith(png.SIGNATURE):
        return image or None
    if not png.is_complete(image):
        warnings.add_warning("png_cut_off")
    return png.replace_text_chunks(image, {})


def _read_png_card(file: BinaryIO, warnings: ImportWarnings) -> CardPayload:
    """Read the `ccv3` chunk if it is valid, and otherwise the `chara` chunk."""
    chunks_by_keyword: dict[str, png.PngChunk] = {}
    v3_error = None
    chunk = None
    for chunk in png.iter_chunks(file):
        if chunk.kind in png.TEXT_CHUNK_TYPES:
            keyword = png.read_keyword(file, chunk)
            if chunks_by_keyword.setdefault(keyword, chunk) is chunk and keyword == "ccv3":
                try:
                    return _parse_card_chunk(file, chunk)
                except Invalid as error:
                    v3_error = error
    if "chara" in chunks_by_keyword:
        if v3_error:
            warnings.add_warning("card_chunk_damaged")
        return _parse_card_chunk(file, chunks_by_keyword["chara"])
    if chunk and chunk.kind == b"IEND":
        raise v3_error or _build_no_card_error()
    raise v3_error or Invalid("broken_png", "The PNG is cut off before any card. Download it again.")


def _parse_card_chunk(file: BinaryIO, chunk: png.PngChunk) -> CardPayload:
    content = png.read_text(file, chunk)
    try:
        return CardPayload.from_bytes(content if content.startswith(b"{") else _decode_base64(content))
    except (binascii.Error, Invalid) as error:
        raise png.build_corrupt_card_error() from error


def _read_asset(uri: str, archive: ZipArchive | None) -> bytes:
    if archive and uri.startswith(EMBEDDED_SCHEMES):
        path = _get_card_directory(archive) + uri.partition("://")[2]
        if path in archive.names:
            return archive.read_member(path, MAX_FILE_BYTES)
    if uri.startswith("data:"):
        with suppress(binascii.Error):  # Reported as an ignored asset by the caller.
            return _decode_base64(uri.partition(",")[2].encode(errors="replace"))
    return b""


def _decode_base64(text: bytes) -> bytes:
    return binascii.a2b_base64(text + b"==")  # Some writers omit the padding; excess padding is ignored.


def _get_card_directory(archive: ZipArchive) -> str:
    directory = archive.find_directory("card.json")
    if directory is None:
        raise Invalid(
            "archive_without_card",
            "The archive has no card.json. If rpd exported it, use `rpd restore`. "
            "Otherwise unpack it, and import its files.",
        )
    return directory


def _build_no_card_error() -> Invalid:
    return Invalid(
        "picture_without_card",
        "This picture holds no card. Chat apps and image editors strip cards out: get the original PNG.",
    )
