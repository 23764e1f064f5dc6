"""Fuzz images and archives that embed a card."""

import io

from rpd.formats.card_summary import summarize_card
from rpd.formats.reader import read_file
from tests.support.cards import (
    build_card,
    build_card_chunk,
    build_card_image,
    build_charx,
    build_png,
    build_text_chunk,
    encode_json,
)

WORDS = "tEXt zTXt iTXt IEND IDAT chara ccv3 card.json RIFF WEBP GIF89a"


def build_seeds():
    for kind in "tEXt", "zTXt", "iTXt", "iTXt+z":
        yield build_png(
            before=[build_card_chunk(build_card(version=3), "ccv3", kind)], after=[build_card_chunk(build_card())]
        )
    yield build_png(after=[build_text_chunk("chara", encode_json(build_card()))])
    icon = {"type": "icon", "name": "main", "uri": "embeded://icon.png"}
    yield (archive := build_charx(build_card(version=3, assets=[icon]), {"icon.png": build_card_image()}))
    yield build_card_image("JPEG") + archive


def feed(data):
    imported = read_file("card.png", data)
    if imported.card:
        assert summarize_card("card.png", io.BytesIO(data)).name == imported.name
