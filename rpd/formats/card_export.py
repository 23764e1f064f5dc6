"""Export a session's character as a card. Unmodified fields keep the imported card's original text."""

from collections.abc import Sequence
from typing import Any

from rpd.formats import cards
from rpd.formats.card_files import CardPayload
from rpd.formats.card_writer import write_card_png
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject, coerce_to_text
from rpd.formats.lorebooks import LOGICS, list_book_rows
from rpd.formats.reader import ImportedFile
from rpd.game.characters import FIELD_LABELS, Character
from rpd.game.lore.entry import LoreEntry, is_pattern
from rpd.game.names import normalize_name

type Json = dict[str, Any]

# The card format has no fields for these, so they are appended to the description.
DESCRIPTION_FIELDS = ("appearance", "speech", "behavior", "relations")
_PRESERVED_TEXT_FIELDS = {
    "nickname": ("nickname",),
    "system_prompt": ("systemprompt",),
    "post_history_instructions": ("posthistoryinstructions",),
    "creator": ("creator",),
    "creator_notes": cards.CREATOR_NOTES_KEYS,
    "character_version": ("characterversion",),
}
_PRESERVED_FIELD_TYPES = {
    "tags": list,
    "source": list,
    "group_only_greetings": list,
    "extensions": dict,
    "creator_notes_multilingual": dict,
    "creation_date": int,
}
# Any other URI references a file inside the imported card.
_STANDALONE_SCHEMES = ("https://", "http://", "data:", "ccdefault:")
_DEFAULT_ICON_ASSET = {"type": "icon", "name": "main", "uri": "ccdefault:", "ext": "png"}


def write_character(
    character: Character, book: Sequence[LoreEntry], origin: ImportedFile | None, image: bytes | None
) -> bytes:
    """Return `character` as a PNG card. `book` is the session's lore, and `origin` the imported card. Blocks."""
    fields = CardPayload.from_bytes(origin.card.json.encode()).fields if origin and origin.card else LenientJsonObject()
    _, normalizer = cards.create_card_normalizer(fields, character.name, ImportWarnings())

    def restore_original(text: str, *names: str) -> str:
        return fields.get_text(*names) if normalizer(fields.get_value(*names)) == text else text

    raw_greetings = map(
        coerce_to_text, [fields.get_value(*cards.FIRST_GREETING_KEYS), *fields.get_list("alternategreetings")]
    )
    greetings = {normalizer(text): text for text in raw_greetings if text}
    first_greeting = [greetings.pop(character.first_mes, character.first_mes)] if character.first_mes else []
    details = (f"{FIELD_LABELS[field]}: {text}" for field in DESCRIPTION_FIELDS if (text := getattr(character, field)))
    extra_fields = _get_preserved_fields(fields)
    if character_book := _build_character_book(character, book, origin, fields):
        extra_fields["character_book"] = character_book
    return write_card_png(
        character.name,
        description="\n\n".join(
            filter(None, (restore_original(character.description, *cards.DESCRIPTION_KEYS), *details))
        ),
        personality=restore_original(character.personality, "personality"),
        scenario=fields.get_text(*cards.SCENARIO_KEYS),
        examples=restore_original(character.mes_example, *cards.EXAMPLES_KEYS),
        greetings=[*first_greeting, *greetings.values()],
        image=image,
        assets=_build_assets(fields, has_image=bool(image)),
        extra_fields=extra_fields,
    )


def _get_preserved_fields(fields: LenientJsonObject) -> Json:
    preserved: Json = {
        name: text for name, names in _PRESERVED_TEXT_FIELDS.items() if (text := fields.get_text(*names))
    }
    for name, expected_type in _PRESERVED_FIELD_TYPES.items():
        if isinstance(value := fields.get_value(name.replace("_", "")), expected_type):
            preserved[name] = value
    return preserved


def _build_assets(fields: LenientJsonObject, *, has_image: bool) -> list[Json]:
    """Return the assets with standalone URIs. If `has_image`, the card's image replaces a linked main icon."""
    standalone_assets = [
        asset
        for asset in fields.get_list("assets")
        if LenientJsonObject(asset).get_text("uri").lower().startswith(_STANDALONE_SCHEMES)
    ]
    others = [asset for asset in standalone_assets if (asset.get("type"), asset.get("name")) != ("icon", "main")]
    return [_DEFAULT_ICON_ASSET, *others] if standalone_assets and has_image else standalone_assets


def _build_character_book(
    character: Character, book: Sequence[LoreEntry], origin: ImportedFile | None, fields: LenientJsonObject
) -> Json:
    # The entry that an import adds for author comments has no source row, so `zip` omits it.
    rows = dict(zip(origin.lore.entries if origin else (), list_book_rows(cards.get_card_book(fields)), strict=False))
    entries = _select_character_lore(character, book, list(rows))
    if not entries:
        return {}
    book_header = fields.get_value("characterbook")
    return {
        "extensions": {},
        **(book_header if isinstance(book_header, dict) else {}),
        "recursive_scanning": any(entry.recursive for entry in entries),
        "entries": [_serialize_entry(entry, rows.get(entry)) for entry in entries],
    }


def _select_character_lore(
    character: Character, book: Sequence[LoreEntry], imported: Sequence[LoreEntry]
) -> list[LoreEntry]:
    """Select the card's entries, even if edited or renamed, and any whose title or key names `character`."""
    imported_pairs = {(entry.title, entry.text) for entry in imported}
    changed = imported_pairs - {(entry.title, entry.text) for entry in book}
    titles, texts = {title for title, _ in changed}, {text for _, text in changed if text}
    names = set(map(normalize_name, character.names))
    return [
        entry
        for entry in book
        if (entry.title, entry.text) in imported_pairs
        or entry.title in titles
        or entry.text in texts
        or not names.isdisjoint(map(normalize_name, (entry.title, *entry.keys)))
    ]


def _serialize_entry(entry: LoreEntry, original_row: Any) -> Json:
    required: Json = {
        # In other programs an entry without keys never fires; in rpd its title is the key.
        "keys": entry.keys or ([] if entry.constant else [entry.title]),
        "content": entry.text,
        "enabled": not entry.disabled,
        "insertion_order": entry.order,
        "use_regex": any(map(is_pattern, entry.keys)),
        "extensions": {},
    }
    if isinstance(original_row, dict) and isinstance(original_row.get("keys"), list):
        return required | original_row
    return required | {
        "comment": entry.title,
        "constant": entry.constant,
        "selective": bool(entry.secondary),
        "secondary_keys": entry.secondary,
        "case_sensitive": entry.case_sensitive,
        "position": "before_char",
        # SillyTavern's field names.
        "extensions": {
            "selectiveLogic": LOGICS.index(entry.logic),
            "probability": entry.prob,
            "useProbability": True,
            "case_sensitive": entry.case_sensitive,
            "match_whole_words": entry.whole_words,
            "prevent_recursion": not entry.recursive,
            "exclude_recursion": entry.no_recursion,
            "delay_until_recursion": entry.only_recursion,
            "rpd_links": entry.links,
        },
    }
