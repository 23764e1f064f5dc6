"""Writing a character as a V3 PNG card, and a card as Markdown."""

import base64
import io
import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

lazy from PIL import Image

from rpd.errors import Invalid
from rpd.formats import png
from rpd.formats.cards import Card
from rpd.formats.lorebooks import ImportedLore

PLACEHOLDER_IMAGE_SIZE = (400, 600)


def write_card_png(
    name: str,
    *,
    description: str = "",
    personality: str = "",
    scenario: str = "",
    examples: str = "",
    greetings: Sequence[str] = (),
    image: bytes | None = None,
    assets: Sequence[dict[str, Any]] = (),
    extra_fields: dict[str, Any] | None = None,
) -> bytes:
    """Write the V3 card to `ccv3`, and a V2 copy for older programs to `chara`. Both get `extra_fields`."""
    v1 = {
        "name": name,
        "description": description,
        "personality": personality,
        "scenario": scenario,
        "first_mes": greetings[0] if greetings else "",
        "mes_example": examples,
    }
    blank_fields = ("creator_notes", "system_prompt", "post_history_instructions", "creator", "character_version")
    v2 = {
        **v1,
        **dict.fromkeys(blank_fields, ""),
        "alternate_greetings": greetings[1:],
        "tags": [],
        "extensions": {},
        **(extra_fields or {}),
    }
    v3 = {"group_only_greetings": [], **v2, **({"assets": assets} if assets else {})}
    texts = {
        "chara": _encode_card({**v1, "spec": "chara_card_v2", "spec_version": "2.0", "data": v2}),
        "ccv3": _encode_card({"spec": "chara_card_v3", "spec_version": "3.0", "data": v3}),
    }
    return png.replace_text_chunks(_convert_to_png(image, name), texts)


def render_card_markdown(card: Card, lore: ImportedLore) -> str:
    """Render all of the card's text, including `lore`, which often contains the whole story."""
    greetings = [
        (f"Greeting {number}" + (" (skipped as an advert)" if greeting.is_advert else ""), greeting.text)
        for number, greeting in enumerate(card.greetings, 1)
    ]
    metadata = {"Nickname": card.nickname, "Creator": card.creator, "Tags": ", ".join(card.tags)}
    parts = [f"# {card.name}", "\n".join(f"- {label}: {value}" for label, value in metadata.items() if value)]
    parts += _render_sections(
        [
            ("Description", card.description),
            ("Personality", card.personality),
            ("Scenario", card.scenario),
            ("Instructions", card.instructions),
            ("Example dialogue", card.examples),
            *greetings,
            ("Creator notes", card.creator_notes),
        ]
    )
    if lore.entries or lore.description:
        parts += ["## Lore" + (f": {lore.name}" if lore.name else ""), lore.description]
    for entry in lore.entries:
        keys = f"Keys: {', '.join(entry.keys)}" if entry.keys else ""
        parts += [f"### {entry.title}" + (" (disabled)" if entry.disabled else ""), keys, entry.text]
    return "\n\n".join(filter(None, parts)) + "\n"


def _render_sections(sections: Iterable[tuple[str, str]]) -> list[str]:
    return [f"## {heading}\n\n{text}" for heading, text in sections if text]


def _encode_card(card: dict[str, Any]) -> bytes:
    # An imported card may contain a lone surrogate, which is written back as its JSON escape.
    return base64.b64encode(json.dumps(card, ensure_ascii=False).encode(errors="backslashreplace"))


def _convert_to_png(image: bytes | None, name: str) -> bytes:
    if image and image.startswith(png.SIGNATURE):
        return image

    output = io.BytesIO()
    if not image:
        hue = zlib.crc32(name.encode()) % 360
        Image.new("RGB", PLACEHOLDER_IMAGE_SIZE, f"hsl({hue}, 30%, 35%)").save(output, "PNG")
        return output.getvalue()
    try:
        Image.open(io.BytesIO(image), formats=("JPEG", "WEBP", "GIF")).convert("RGBA").save(output, "PNG")
    except (OSError, Image.DecompressionBombError) as error:
        raise Invalid("broken_picture", "The portrait cannot be read. Choose a PNG, JPEG, WebP or GIF.") from error
    return output.getvalue()
