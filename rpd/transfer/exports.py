"""Exports a session as downloadable files."""

import asyncio
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import BinaryIO

from rpd.errors import RpdError
from rpd.formats import chats
from rpd.formats.card_export import write_character
from rpd.formats.reader import ImportedFile, read_file
from rpd.formats.world_info import write_world_info
from rpd.game.characters import CHARACTERS, Character, Roster
from rpd.game.lore.book import LORE, WorldBook
from rpd.game.lore.entry import LoreEntry
from rpd.game.macros import MACROS, expand_macros
from rpd.game.names import normalize_name
from rpd.game.setting import SETTING
from rpd.loop.records import Records
from rpd.sessions.session import Session
from rpd.sessions.updates import STORY_KINDS, Message, StoryItem, ToolResult, to_story_item
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.tools.asset_library import AssetLibrary
from rpd.transfer.bundles import export_bundle
from rpd.transfer.importing import card_storage
from rpd.transfer.story_markdown import (
    escape_inline,
    escape_model_text,
    escape_player_text,
    format_annotation,
    render_blocks,
)
from rpd.workspace import FILES

NARRATOR = "DM"
UNTITLED = "Untitled"
MAX_STEM_CHARS = 50
"""At 4 bytes per character, this fits every file system's name limit."""
IMAGE_SUFFIXES = ("png", "jpg", "webp", "gif")

_WINDOWS_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@dataclass(frozen=True)
class ExportFile:
    name: str
    """A file name that is valid on every operating system."""
    media_type: str
    content: BinaryIO
    """The caller closes it."""


async def export_session_bundle(session: Session) -> ExportFile:
    return ExportFile(build_file_name(_get_title(session), ".rpd.zip"), "application/zip", await export_bundle(session))


async def export_story(session: Session) -> ExportFile:
    """Export the current branch as Markdown, with only the items that were visible to every seat."""
    title = _get_public_title(session)
    visible_items = filter(None, map(session.table.get_player_filter().filter_item, await _read_story_items(session)))
    paragraphs = _render_paragraphs(title, _get_player_name(session), visible_items)
    text = await asyncio.to_thread(lambda: ("\n\n".join(paragraphs) + "\n").encode())
    return ExportFile(build_file_name(title, ".md"), "text/markdown; charset=utf-8", io.BytesIO(text))


async def export_chat(session: Session) -> ExportFile:
    player, date = _get_player_name(session), datetime.fromtimestamp(session.row.created_at, UTC)
    messages = (
        chats.ChatFileMessage(_get_speaker_name(item, player), item.role == "player", item.text)
        for item in await _read_story_items(session)
        if isinstance(item, Message) and item.text
    )
    data = await asyncio.to_thread(chats.write_chat, messages, player=player, character=NARRATOR, date=date)
    return ExportFile(build_file_name(_get_title(session), ".jsonl"), "application/jsonl", io.BytesIO(data))


async def export_lore(session: Session) -> ExportFile:
    title = _get_title(session)
    data = await asyncio.to_thread(write_world_info, title, await _list_lore_entries(await _load_records(session)))
    return ExportFile(build_file_name(title, ".lore.json"), "application/json", io.BytesIO(data))


async def export_character(session: Session, name: str) -> ExportFile:
    records = await _load_records(session)
    character = Roster.from_records(records[CHARACTERS]).get_character(name)
    origin, image = await _find_imported_card(session, records, character)
    portrait = await AssetLibrary(session.log).find_portrait(character.id)
    if portrait and not (image and (await asyncio.to_thread(compute_digest, image)).startswith(portrait.id)):
        image = await session.log.read_blob(portrait.blob)
    data = await asyncio.to_thread(write_character, character, await _list_lore_entries(records), origin, image)
    return ExportFile(build_file_name(character.name, ".png"), "image/png", io.BytesIO(data))


def build_file_name(title: str, suffix: str) -> str:
    """Keep the letters and digits of `title` in any script, and drop characters special to a shell or a header."""
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in title)
    stem = "-".join(letters.split())[:MAX_STEM_CHARS].rstrip("-") or UNTITLED
    return stem + "_" * bool(_WINDOWS_DEVICE_NAME.fullmatch(stem)) + suffix


def _get_title(session: Session) -> str:
    return session.row.title or session.row.caption or UNTITLED


def _get_public_records(session: Session) -> Records:
    return session.table.get_player_filter().project_records(session.log.state)


def _get_public_title(session: Session) -> str:
    """Never use the caption, which may quote a whisper, or the owner's title if the session has seats."""
    owner_title = "" if session.table.seats else session.row.title
    return owner_title or _get_public_records(session)[SETTING].get("campaign_name") or UNTITLED


def _get_player_name(session: Session) -> str:
    return expand_macros("{{user}}", _get_public_records(session)[MACROS])


def _get_speaker_name(message: Message, player: str) -> str:
    return message.speaker or (player if message.role == "player" else NARRATOR)


async def _load_records(session: Session) -> Records:
    async with session.log.write_lock:
        await session.ingest_file_edits()
        return session.log.state.records


async def _read_story_items(session: Session) -> list[StoryItem]:
    state = session.log.state
    events = await session.log.read_branch_events(state.head, kinds=STORY_KINDS)
    return await asyncio.to_thread(
        lambda: [item for event in events if (item := to_story_item(event, state.corrections))]
    )


def _render_paragraphs(title: str, player: str, visible_items: Iterable[StoryItem]) -> Iterator[str]:
    items = list(visible_items)
    model_speakers = {item.speaker for item in items if isinstance(item, Message) and item.role == "dm"}
    narrator_names = {fold_text(name).strip() for name in {NARRATOR, *model_speakers}}
    yield f"# {escape_inline(title)}"
    last_speaker = None
    for item in items:
        if isinstance(item, Message) and item.text:
            speaker = _get_speaker_name(item, player)
            if item.role == "player" and fold_text(speaker).strip() in narrator_names:
                speaker += " (player)"
            if speaker != last_speaker:
                yield f"**{escape_inline(speaker)}**"
            last_speaker = speaker
            yield escape_player_text(item.text) if item.role == "player" else escape_model_text(item.text)
            yield from (format_annotation("Picture", [image.label or UNTITLED]) for image in item.pictures)
        elif isinstance(item, ToolResult):
            blocks = (block for block in item.blocks if block.is_exported)
            yield from render_blocks(blocks, lambda image: format_annotation("Picture", [image["label"] or UNTITLED]))


async def _list_lore_entries(records: Records) -> list[LoreEntry]:
    book = await asyncio.to_thread(WorldBook.from_records, records[LORE])
    return [section.entry for section in book.sections.values()]


async def _find_imported_card(
    session: Session, records: Records, character: Character
) -> tuple[ImportedFile | None, bytes | None]:
    """Return the first card file of `character` and the first image. Imports store both in `cards/` under one stem."""
    files, names = records[FILES], set(map(normalize_name, character.names))
    first_card = None
    for path, record in files.items():
        if not (path.startswith(f"{card_storage.CARDS_DIRECTORY}/") and path.endswith(".json")):
            continue
        # Users can edit these files; one that no longer parses as a card is skipped.
        with suppress(RpdError):
            imported = await asyncio.to_thread(read_file, path, await session.log.read_blob(record["blob"]))
            if imported.card and not names.isdisjoint(
                map(normalize_name, (imported.card.name, imported.card.nickname))
            ):
                first_card = first_card or imported
                sibling_paths = (path.removesuffix("json") + suffix for suffix in IMAGE_SUFFIXES)
                if image := next(filter(None, map(files.get, sibling_paths)), None):
                    return first_card, await session.log.read_blob(image["blob"])
    return first_card, None
