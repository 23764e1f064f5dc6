"""A bundle's event log: zstd-compressed JSON Lines, one event on each line, in seq order."""

import io
from collections.abc import Iterable, Iterator
from typing import Annotated

import zstandard
from pydantic import Field, ValidationError
from pydantic_core import to_json

from rpd.errors import Invalid, TooLarge
from rpd.formats.archive import MEGABYTE
from rpd.formats.bundle_manifest import Seq, StrictBundleModel, Timestamp, build_bundle_error
from rpd.loop.events import Event, EventPayload
from rpd.store.events import EventRow

MAX_LOG_BYTES = 512 * MEGABYTE
MAX_EVENTS = 1_000_000


class BundleLogLine(StrictBundleModel):
    seq: Seq
    parent: Seq
    line: Seq
    turn: Seq
    at: Timestamp
    # `StrictBundleModel` rejects fields of a newer event format, which this version would otherwise drop.
    body: Annotated[EventPayload, Field(discriminator="kind")]


def write_log(events: Iterable[Event]) -> bytes:
    compressed = io.BytesIO()
    with zstandard.ZstdCompressor(write_checksum=True).stream_writer(compressed, closefd=False) as log:
        size = 0
        for event_count, event in enumerate(events, 1):
            size += log.write(_serialize_event(event.to_row()))
            _validate_size(size, event_count)
    return compressed.getvalue()


def read_log(compressed: bytes) -> list[Event]:
    """Parse the events. Their `session` is empty, and `validate_log` has not yet checked their consistency."""
    _validate_decompressed_size(compressed)
    with io.BufferedReader(_open_decompressor(compressed)) as lines:
        return [_parse_event(number, line) for number, line in enumerate(lines, 1)]


def _serialize_event(row: EventRow) -> bytes:
    header = to_json({"seq": row.seq, "parent": row.parent, "line": row.line, "turn": row.turn, "at": row.at})
    return b'%b,"body":%b}\n' % (header.removesuffix(b"}"), row.data)


def _parse_event(line_number: int, text: bytes) -> Event:
    try:
        line = BundleLogLine.model_validate_json(text)
    except ValidationError as error:
        cause = Invalid.from_validation(error).message[:300]
        raise build_bundle_error(f"line {line_number} of its log is not an event ({cause})") from None
    return Event(line.seq, line.parent, line.line, "", line.turn, line.at, line.body)


def _validate_decompressed_size(compressed: bytes) -> None:
    """Decompress the log without buffering it, so that a decompression bomb is rejected before it uses memory."""
    size = line_count = 0
    for chunk in _iter_chunks(compressed):
        size, line_count = size + len(chunk), line_count + chunk.count(b"\n")
        _validate_size(size, line_count)


def _iter_chunks(compressed: bytes) -> Iterator[bytes]:
    try:
        with _open_decompressor(compressed) as log:
            while chunk := log.read(MEGABYTE):
                yield chunk
    except zstandard.ZstdError:
        raise build_bundle_error("its log does not decompress") from None


def _open_decompressor(compressed: bytes) -> zstandard.ZstdDecompressionReader:
    return zstandard.ZstdDecompressor().stream_reader(compressed, read_across_frames=True)


def _validate_size(size: int, event_count: int) -> None:
    if size > MAX_LOG_BYTES or event_count > MAX_EVENTS:
        raise TooLarge(
            "bundle_too_large",
            f"A bundle's log can hold {MAX_LOG_BYTES // MEGABYTE} MB and {MAX_EVENTS:,} events. "
            "Move a larger session with `rpd backup`.",
        )
