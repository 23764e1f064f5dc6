"""The image collections, and the assignment of portraits to characters."""

import re
from collections.abc import Mapping
from typing import Any

from rpd.game.characters import Roster
from rpd.game.names import derive_id
from rpd.text import fold_text

IMAGES = "pictures"
"""The collection that maps the id of each image used on this branch to its label."""
PORTRAITS = "portraits"
"""The collection that maps `format_portrait_key` to an image id.

The owner may since have deleted the image, on any branch.
"""
IMAGE_ID_LENGTH = 12
"""An image id is a prefix of the image's digest."""
CHOSEN = "chosen"
"""The `source` in the key of an explicitly assigned portrait, which precedes those of every asset source."""

_CARD_IMAGE_PATH = re.compile(r"cards/([^/]+)\.(?:png|jpe?g|webp|gif)")


def format_portrait_key(character_id: str, source: str) -> str:
    return f"{character_id} {source}"


def map_card_images(files: Mapping[str, Any], roster: Roster) -> dict[str, str]:
    """Map each character id to the blob digest of the image that was imported with the card."""
    blobs_by_stem = {
        match[1]: record["blob"] for path, record in files.items() if (match := _CARD_IMAGE_PATH.fullmatch(path))
    }
    ids_by_name = (
        {_normalize_alphanumeric(name): character.id for character in roster.by_id.values() for name in character.names}
        if blobs_by_stem
        else {}
    )
    # A renamed character keeps the id that was derived from the name on the card.
    blobs_by_id = {
        ids_by_name.get(_normalize_alphanumeric(stem)) or derive_id(stem.replace("-", " ")): blob
        for stem, blob in blobs_by_stem.items()
    }
    return {id: blob for id, blob in blobs_by_id.items() if id in roster.by_id}


def _normalize_alphanumeric(name: str) -> str:
    return "".join(filter(str.isalnum, fold_text(name)))
