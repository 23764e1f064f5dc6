"""Card summaries for library listings. No image is decoded and no lore entry is parsed."""

import io
import re
from dataclasses import dataclass
from typing import BinaryIO

from rpd.errors import Invalid
from rpd.formats import cards, png
from rpd.formats.archive import ZipArchive
from rpd.formats.card_files import (
    CardPayload,
    derive_file_title,
    extract_card_image,
    extract_embedded_card,
    validate_file_size,
)
from rpd.formats.card_kind import CardKind
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject
from rpd.text import truncate_text

MAX_BLURB_TOKENS = 50
_BLURB_SOURCE_CHARS = 600
_TAG = re.compile(r"</?(?!user>)[a-z][^<>]*>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CardSummary:
    name: str
    kind: CardKind
    tags: tuple[str, ...]
    creator: str
    blurb: str
    lore_entries: int
    greetings: int
    has_picture: bool


def summarize_card(name: str, file: BinaryIO) -> CardSummary:
    """Summarize the card in `file`, or raise `RpdError` if it has none. Fastest with `buffering=0`."""
    fields, archive = _open_card(file)
    file.seek(0)
    is_png = file.read(len(png.SIGNATURE)) == png.SIGNATURE
    card_name, normalizer = cards.create_card_normalizer(fields, derive_file_title(name), ImportWarnings())
    tags = cards.read_tags(fields, normalizer)
    return CardSummary(
        name=card_name,
        kind=cards.infer_card_kind(fields, card_name, tags).kind,
        tags=tags,
        creator=normalizer.normalize_line(fields.get_value("creator")),
        blurb=_build_blurb(fields, normalizer),
        lore_entries=len(cards.get_card_book(fields).get_list("entries")),
        greetings=len(cards.list_greeting_texts(fields)),
        has_picture=is_png or extract_card_image(b"", fields, archive, ImportWarnings()) is not None,
    )


def read_card_image(data: bytes) -> bytes | None:
    """Return only the card's image. Raise `RpdError` if `data` contains no card."""
    return extract_card_image(data, *_open_card(io.BytesIO(data)), ImportWarnings())


def build_not_a_card_error() -> Invalid:
    return Invalid("not_a_card", "This file is not a character card.")


def _open_card(file: BinaryIO) -> tuple[LenientJsonObject, ZipArchive | None]:
    validate_file_size(file.seek(0, io.SEEK_END))
    if embedded := extract_embedded_card(file, ImportWarnings()):
        return embedded[0].fields, embedded[1]
    file.seek(0)
    fields = CardPayload.from_bytes(file.read()).fields
    if not cards.is_card(fields):
        raise build_not_a_card_error()
    return fields, None


def _build_blurb(fields: LenientJsonObject, normalizer: CardTextNormalizer) -> str:
    text = fields.get_text(*cards.DESCRIPTION_KEYS, "personality", *cards.SCENARIO_KEYS, *cards.CREATOR_NOTES_KEYS)
    return truncate_text(" ".join(_TAG.sub(" ", normalizer(text[:_BLURB_SOURCE_CHARS])).split()), MAX_BLURB_TOKENS)
