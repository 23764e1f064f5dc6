"""Stores the files of an imported card in the session's `cards/` directory."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from rpd.errors import Invalid, RpdError
from rpd.formats.card_files import detect_image_format
from rpd.formats.card_writer import render_card_markdown
from rpd.formats.cards import Card
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lorebooks import ImportedLore
from rpd.loop.records import Change, RecordsByKey
from rpd.text import fold_text
from rpd.workspace import FileQuota, build_file_change, validate_path

CARDS_DIRECTORY = "cards"
MAX_SLUG_CHARS = 50


@dataclass
class CardFiles:
    is_duplicate: bool
    """The session already has this card's JSON."""
    changes: list[Change] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    image_digest: str | None = None
    """The digest of the card's image, if it is in `blobs`."""


def build_card_files(files: RecordsByKey, card: Card, lore: ImportedLore, warnings: ImportWarnings) -> CardFiles:
    contents = {"md": render_card_markdown(card, lore).encode(), "json": card.json.encode()}
    if card.picture:
        contents[detect_image_format(card.picture) or "png"] = card.picture
    records = {suffix: build_file_change(suffix, data).value for suffix, data in contents.items()}
    stem = _choose_stem(card.name, records, files)
    result, quota = CardFiles(is_duplicate=records["json"] in files.values()), FileQuota(files)
    for suffix, data in contents.items():
        if (path := f"{stem}.{suffix}") in files:
            continue
        try:
            quota.reserve(path, len(data))
        except RpdError as error:
            warnings.add_warning("file_not_kept", error.message)
            continue
        change = build_file_change(path, data)
        result.changes.append(change)
        result.blobs[change.value["blob"]] = data
        if data is card.picture:
            result.image_digest = change.value["blob"]
    return result


def _choose_stem(name: str, records: Mapping[str, object], files: RecordsByKey) -> str:
    """Return the first path, without suffix, that is unused or already belongs to this card."""
    used_stems = {fold_text(path).rpartition(".")[0] for path in files}

    def is_same_card(stem: str) -> bool:
        # The Markdown file is not compared, because users edit it.
        compared_files = ((f"{stem}.{suffix}", record) for suffix, record in records.items() if suffix != "md")
        return f"{stem}.json" in files and all(files.get(path, record) == record for path, record in compared_files)

    return next(stem for stem in _iter_stems(name) if fold_text(stem) not in used_stems or is_same_card(stem))


def _iter_stems(name: str) -> Iterator[str]:
    slug = "-".join(re.findall(r"[^\W_]+", fold_text(name)))[:MAX_SLUG_CHARS].strip("-") or "card"
    try:
        stem = validate_path(f"{CARDS_DIRECTORY}/{slug}")
    except Invalid:  # For example "aux", a reserved device name on Windows.
        stem = f"{CARDS_DIRECTORY}/{slug}-card"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
