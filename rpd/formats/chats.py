"""SillyTavern chat files: a header line, then one message on each line."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from rpd.errors import Invalid, TooLarge
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lenient_json import LenientJsonObject, coerce_to_text
from rpd.loop.reasoning import remove_reasoning

MAX_MESSAGES = 500_000
# The placeholder that newer headers have for both names.
UNUSED_NAME = "unused"


@dataclass(frozen=True, slots=True)
class ChatFileMessage:
    speaker: str
    is_player: bool
    text: str


def is_chat_row(row: Any) -> bool:
    return isinstance(row, dict) and ("mes" in row or _is_header(row))


def read_chat(rows: Iterable[Any], warnings: ImportWarnings) -> tuple[str, tuple[ChatFileMessage, ...]]:
    """Return the chat's character name, or "" if it has none, and its messages."""
    character, messages = "", []
    normalizer = CardTextNormalizer(warnings)
    rows = list(islice(rows, MAX_MESSAGES + 1))
    if len(rows) > MAX_MESSAGES:
        raise TooLarge("file_too_large", f"The chat has more than {MAX_MESSAGES:,} messages. Split it up.")
    for row_number, row in enumerate(rows, 1):
        if not is_chat_row(row):
            raise Invalid("broken_chat", f"Record {row_number} of the chat is not a message. Mend or remove it.")
        fields = LenientJsonObject(row)
        if "mes" not in row:
            character = character or _read_header(fields, normalizer)
        elif fields.get_bool("issystem"):
            warnings.add_warning("hidden_messages")
        else:
            speaker, is_player = normalizer.normalize_line(fields.get_value("name")), fields.get_bool("isuser")
            source_text = _get_selected_text(fields, warnings)
            if not is_player:
                character = character or speaker
                original_text, source_text = source_text, remove_reasoning(source_text)
                if source_text != original_text:
                    warnings.add_warning("reasoning_removed")
            text = CardTextNormalizer(warnings, character if is_player else speaker or character)(source_text)
            if fields.get_object("extra").get_value("image", "media", "file", "files"):
                warnings.add_warning("attachments")
            if text:
                messages.append(ChatFileMessage(speaker, is_player, text))
            else:
                warnings.add_warning("empty_messages")
    return character, tuple(messages)


def write_chat(messages: Iterable[ChatFileMessage], *, player: str, character: str, date: datetime) -> bytes:
    """Serialize a chat. SillyTavern requires a date on the chat and on each message; all use `date`."""
    timestamp = date.isoformat(timespec="seconds")
    header = {"user_name": player, "character_name": character, "create_date": timestamp, "chat_metadata": {}}
    rows = (
        {
            "name": message.speaker,
            "is_user": message.is_player,
            "is_system": False,
            "send_date": timestamp,
            "mes": message.text,
            "extra": {},
        }
        for message in messages
    )
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in (header, *rows)).encode()


def _is_header(row: dict[str, Any]) -> bool:
    return "chat_metadata" in row or ("user_name" in row and "character_name" in row)


def _read_header(header: LenientJsonObject, normalizer: CardTextNormalizer) -> str:
    if note := header.get_object("chatmetadata").get_text("noteprompt").strip():
        normalizer.warnings.add_warning("authors_note", note)
    name = normalizer.normalize_line(header.get_value("charactername"))
    return "" if name == UNUSED_NAME else name


def _get_selected_text(message: LenientJsonObject, warnings: ImportWarnings) -> str:
    message_text = message.get_text("mes")
    swipes = [coerce_to_text(swipe) for swipe in message.get_list("swipes")]
    if len(swipes) > 1:
        warnings.add_warning("other_swipes", count=len(swipes) - 1)
    swipe_index = message.get_number("swipeid", default=-1)
    # Text that matches no swipe is the player's later edit of the selected swipe.
    if 0 <= swipe_index < len(swipes) and (not message_text or message_text in swipes):
        return swipes[int(swipe_index)]
    return message_text
