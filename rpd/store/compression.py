"""Compress large payloads. The first byte indicates whether the rest is compressed."""

import zstandard

from rpd.errors import RpdError

UNCOMPRESSED_PREFIX, COMPRESSED_PREFIX = b"\0", b"\1"
MIN_COMPRESSION_BYTES = 4096


def pack_payload(data: bytes) -> bytes:
    if len(data) < MIN_COMPRESSION_BYTES:
        return UNCOMPRESSED_PREFIX + data
    return COMPRESSED_PREFIX + zstandard.compress(data, 1)


def unpack_payload(packed: bytes) -> bytes:
    if packed.startswith(UNCOMPRESSED_PREFIX):
        return packed[1:]
    try:
        return zstandard.decompress(packed[1:])
    except zstandard.ZstdError as error:
        raise RpdError("damaged_log", f"A stored record is damaged ({error}). Restore a backup.") from error
