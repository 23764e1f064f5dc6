"""Renders a turn as append-only Markdown, because streamed text cannot be retracted."""

import re
from collections.abc import Callable
from itertools import takewhile

from rpd.game.results import ImageRecord
from rpd.sessions.broadcaster import Piece, Update
from rpd.sessions.updates import Message, ToolResult
from rpd.transfer.story_markdown import escape_inline, render_blocks

PARAGRAPH_BREAK = "\n\n"
RETRY_SEPARATOR = "… "
_ANNOTATION_LINE = re.compile(r"^(> (Roll|State|Note): |!\[).*", re.MULTILINE)
_TRAILING_PARTIAL_WORD = re.compile(r"(?<![A-Za-z0-9'’])[A-Za-z0-9'’]*\Z")


class MarkdownStreamRenderer:
    """Each method returns the text to send next."""

    def __init__(self, build_image_url: Callable[[str], str]) -> None:
        self._build_image_url = build_image_url
        self._draft = ""
        self._sent_text = ""
        """The text of the current reply that the client has received, from this attempt or an abandoned one."""
        self._pending_separator = ""

    def render_note(self, text: str) -> str:
        return self._render_block(f"> Note: {text}")

    def render_update(self, update: Update) -> str:
        match update:
            case Piece(kind="restart"):
                self._draft = ""
            case Piece(kind="text"):
                self._draft += update.text
                return self._render_unsent_text(self._draft.strip())
            case Message(role="dm"):
                return self._finish_message(update)
            case ToolResult():
                return "".join(map(self._render_block, render_blocks(update.blocks, self._render_image)))
        return ""

    def _finish_message(self, message: Message) -> str:
        self._draft, unsent_text = "", self._render_unsent_text(message.text)
        # A message with no text may have been withheld, and the next one may then repeat its start.
        if message.text:
            self._sent_text, self._pending_separator = "", PARAGRAPH_BREAK
        return unsent_text + self._render_block(render_choices(message))

    def _render_unsent_text(self, text: str) -> str:
        """Return the unsent part of `text`. A retry emits nothing until it diverges from the previous attempt."""
        if self._sent_text.startswith(text):
            return ""
        if text.startswith(self._sent_text):
            unsent_text = text[len(self._sent_text) :]
        else:
            common_prefix = _TRAILING_PARTIAL_WORD.sub("", _find_common_prefix(self._sent_text, text))
            unsent_text = text[len(common_prefix) :]
            self._pending_separator = self._pending_separator or (
                RETRY_SEPARATOR if common_prefix else RETRY_SEPARATOR.strip() + PARAGRAPH_BREAK
            )
        separator, self._pending_separator, self._sent_text = self._pending_separator, "", text
        return separator + unsent_text.lstrip() if separator else unsent_text

    def _render_block(self, text: str) -> str:
        if not text:
            return ""
        separator, self._pending_separator = (
            PARAGRAPH_BREAK if self._pending_separator or self._sent_text else "",
            PARAGRAPH_BREAK,
        )
        return separator + text

    def _render_image(self, image: ImageRecord) -> str:
        return f"![{escape_inline(image['label'])}]({self._build_image_url(image['id'])})"


def _find_common_prefix(first: str, second: str) -> str:
    equal_pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return "".join(character for character, _ in equal_pairs)


def render_choices(message: Message) -> str:
    return "\n".join(f"{number}. {escape_inline(choice)}" for number, choice in enumerate(message.choices, 1))


def strip_annotations(reply: str) -> str:
    """Return `reply` without the roll, state, note and image lines that the renderer inserted."""
    return re.sub(r"\n{3,}", PARAGRAPH_BREAK, _ANNOTATION_LINE.sub("", reply.replace("\r\n", "\n"))).strip()
