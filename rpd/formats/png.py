"""The text chunks of a PNG, read and written without decoding its pixels."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

from rpd.errors import Invalid, TooLarge
from rpd.formats.archive import MEGABYTE

SIGNATURE = b"\x89PNG\r\n\x1a\n"
TEXT_CHUNK_TYPES = (b"tEXt", b"zTXt", b"iTXt")
MAX_TEXT_BYTES = 64 * MEGABYTE
MAX_CHUNKS = 200_000
HEADER = struct.Struct(">I4s")
CHECKSUM_BYTES = 4
MAX_KEYWORD_BYTES = 79


class PngChunk(NamedTuple):
    kind: bytes
    start: int
    """The file offset of the chunk's data."""
    size: int


def iter_chunks(file: BinaryIO) -> Iterator[PngChunk]:
    """Yield each chunk up to `IEND`, reading only headers. In a truncated file, the last may be partial."""
    position = len(SIGNATURE)
    for _ in range(MAX_CHUNKS):
        file.seek(position)
        header = file.read(HEADER.size)
        if len(header) < HEADER.size:
            return
        size, kind = HEADER.unpack(header)
        yield PngChunk(kind, position + HEADER.size, size)
        if kind == b"IEND":
            return
        position += HEADER.size + size + CHECKSUM_BYTES
    raise TooLarge("file_too_large", f"The PNG has more than {MAX_CHUNKS:,} chunks.")


def read_keyword(file: BinaryIO, chunk: PngChunk) -> str:
    """Return a text chunk's keyword in lower case."""
    file.seek(chunk.start)
    return file.read(min(chunk.size, MAX_KEYWORD_BYTES)).partition(b"\0")[0].decode("latin-1").lower()


def read_text(file: BinaryIO, chunk: PngChunk) -> bytes:
    """Return a text chunk's content, decompressed if necessary."""
    if chunk.start + chunk.size > file.seek(0, io.SEEK_END):
        raise Invalid("broken_png", "The PNG is cut off in the middle of its card. Download it again.")
    file.seek(chunk.start)
    body = file.read(chunk.size).partition(b"\0")[2]
    if chunk.kind == b"tEXt":
        return body
    if chunk.kind == b"zTXt":
        return _inflate_text(body[1:])
    # iTXt: a compression flag and method, then a language and a translated keyword.
    content = body[2:].split(b"\0", 2)[-1]
    return _inflate_text(content) if body.startswith(b"\1") else content


def replace_text_chunks(image: bytes, texts: Mapping[str, bytes]) -> bytes:
    """Return `image` with all of its text chunks replaced by `texts`."""
    parts = [SIGNATURE]
    for kind, start, size in iter_chunks(io.BytesIO(image)):
        end = start + size + CHECKSUM_BYTES
        if kind not in TEXT_CHUNK_TYPES and kind != b"IEND" and end <= len(image):
            parts.append(image[start - HEADER.size : end])
    parts += [_pack_chunk(b"tEXt", name.encode("latin-1") + b"\0" + value) for name, value in texts.items()]
    return b"".join([*parts, _pack_chunk(b"IEND", b"")])


def is_complete(image: bytes) -> bool:
    return any(chunk.kind == b"IEND" for chunk in iter_chunks(io.BytesIO(image)))


def build_corrupt_card_error() -> Invalid:
    return Invalid("broken_png", "The card inside the PNG is damaged. Download it again.")


def _pack_chunk(kind: bytes, data: bytes) -> bytes:
    return HEADER.pack(len(data), kind) + data + zlib.crc32(kind + data).to_bytes(CHECKSUM_BYTES)


def _inflate_text(data: bytes) -> bytes:
    try:
        content = zlib.decompressobj().decompress(data, MAX_TEXT_BYTES + 1)
    except zlib.error as error:
        raise build_corrupt_card_error() from error
    if len(content) > MAX_TEXT_BYTES:
        raise TooLarge(
            "png_text_too_large",
            f"The text inside the PNG inflates past the limit of {MAX_TEXT_BYTES // MEGABYTE} MB.",
        )
    return content
