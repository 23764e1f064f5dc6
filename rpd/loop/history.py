"""The history that is sent to the model, and its conversion to messages with alternating roles."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from itertools import groupby

from rpd.loop.events import Block, CompactionEvent, MessageEvent, ToolAnswered
from rpd.loop.model import (
    AssistantMessage,
    AssistantPart,
    AssistantText,
    ImageReference,
    LlmMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from rpd.text import estimate_tokens

PLACEHOLDER_INPUT = UserMessage("(Begin.)")
PLACEHOLDER_RESPONSE = AssistantMessage((AssistantText("(No answer was given.)"),))
NOTICES_TITLE = "Done by the user"
MESSAGE_OVERHEAD_TOKENS = 8
# Image token costs vary by provider. The reported usage calibrates the estimate.
PIXELS_PER_TOKEN, MAX_IMAGE_TOKENS = 750, 1_600
CONTEXT_TAG = re.compile(r"<(?=\s*/?\s*context\b)", re.IGNORECASE)
TAG_OPENERS = re.compile("[<＜﹤]")


@dataclass(frozen=True)
class HistoryEntry:
    seq: int
    turn: int
    message: LlmMessage
    spoken: str = ""
    """The message's text in the visible transcript."""
    blocks: tuple[Block, ...] = ()
    voice: str = ""
    """The prefix that identifies the speaker."""

    @cached_property
    def tokens(self) -> int:
        return estimate_message_tokens(self.message)

    @property
    def is_input(self) -> bool:
        return isinstance(self.message, UserMessage) and bool(self.spoken)


@dataclass(frozen=True)
class CompactedHistory:
    """Replaces the entries that compaction removed."""

    before_turn: int
    summary: str = ""
    summary_seq: int = 0
    gaps: tuple[tuple[int, int], ...] = ()
    """The first and last turn of each range that was removed without a summary."""

    def to_message(self) -> UserMessage:
        lines = [f"Turns before {self.before_turn} are no longer shown."]
        lines += [f"Turns {first} to {last} were not summarised." for first, last in self.gaps]
        if self.summary:
            lines += ["Summary so far:", self.summary]
        return UserMessage(wrap_in_context_tag("earlier", "\n".join(lines)))


@dataclass(frozen=True)
class History:
    entries: tuple[HistoryEntry, ...] = ()
    past: CompactedHistory | None = None

    @cached_property
    def messages(self) -> tuple[LlmMessage, ...]:
        messages: list[LlmMessage] = [self.past.to_message()] if self.past else []
        for entry in self.entries:
            append_message(messages, entry.message)
        return tuple(messages)

    @cached_property
    def tokens(self) -> int:
        summary_tokens = estimate_message_tokens(self.past.to_message()) if self.past else 0
        return summary_tokens + sum(entry.tokens for entry in self.entries)

    @cached_property
    def blocks_by_name(self) -> dict[str, Block]:
        return {block.name: block for entry in self.entries for block in entry.blocks}

    def add_entry(self, entry: HistoryEntry) -> History:
        extended = History((*self.entries, entry), self.past)
        # Update the cached properties incrementally, so that they are not recomputed over the whole history.
        old_cache, new_cache = vars(self), vars(extended)
        if "messages" in old_cache:
            messages = list(self.messages)
            append_message(messages, entry.message)
            new_cache["messages"] = tuple(messages)
        if "tokens" in old_cache:
            new_cache["tokens"] = self.tokens + entry.tokens
        if "blocks_by_name" in old_cache:
            added = {block.name: block for block in entry.blocks}
            new_cache["blocks_by_name"] = self.blocks_by_name | added if added else self.blocks_by_name
        return extended

    def close_exchange(self, seq: int, turn: int) -> History:
        """End the history with an assistant message, so that later input is not merged into a message that was already
        sent.
        """
        if not self.entries or isinstance(self.entries[-1].message, AssistantMessage):
            return self
        return self.add_entry(HistoryEntry(seq, turn, PLACEHOLDER_RESPONSE))

    def list_pending_calls(self) -> list[ToolCall]:
        completed_ids = set()
        for entry in reversed(self.entries):
            if isinstance(entry.message, ToolMessage):
                completed_ids.add(entry.message.call_id)
            elif isinstance(entry.message, AssistantMessage):
                return [call for call in entry.message.calls if call.id not in completed_ids]
        return []

    def iter_transcript_reversed(self) -> Iterator[HistoryEntry]:
        return (entry for entry in reversed(self.entries) if entry.spoken)

    def apply_compaction(self, seq: int, compaction: CompactionEvent) -> History:
        past = self.past or CompactedHistory(before_turn=0)
        if compaction.summary is not None:
            past = replace(past, summary=compaction.summary, summary_seq=seq)
        else:
            last = compaction.from_turn if compaction.from_seq else compaction.from_turn - 1
            past = replace(past, gaps=_add_gap(past.gaps, past.before_turn, last))
        retained = tuple(entry for entry in self.entries if _is_retained(entry, compaction))
        return History(retained, replace(past, before_turn=compaction.from_turn))

    def apply_correction(self, target: int, text: str) -> History:
        if self.past and self.past.summary_seq == target:
            return History(self.entries, replace(self.past, summary=text))
        entries = (_replace_entry_text(entry, text) if entry.seq == target else entry for entry in self.entries)
        return History(tuple(entries), self.past)


def wrap_in_context_tag(channel: str, text: str) -> str:
    return f'<context channel="{channel}">\n{escape_context_tags(text)}\n</context>'


def escape_context_tags(text: str) -> str:
    """Escape opening and closing context tags in `text`. Only rpd may emit them."""
    return CONTEXT_TAG.sub("&lt;", text)


def format_speaker_prefix(event: MessageEvent) -> str:
    if not event.named:
        return ""
    name = escape(" ".join(event.speaker.split()), quote=False).replace('"', "&quot;")
    return f'<said by="{name}"{" private" if event.audience else ""}>' if event.role == "user" else f"{name}: "


def build_input_message(event: MessageEvent) -> UserMessage:
    no_vision_hint = "" if event.pictures_seen else ", which you cannot see; ask what it shows if that matters"
    notes = [f'[Attached picture {image.id}, "{image.label}"{no_vision_hint}]' for image in event.pictures]
    text = _wrap_in_speaker_tag(format_speaker_prefix(event), "\n".join([event.text, *notes]))
    return UserMessage(text, event.pictures if event.pictures_seen else ())


def build_attached_result_message(result: ToolAnswered, notices: Sequence[str]) -> UserMessage:
    """`notices` describe operations that preceded the message, so they come before `result`."""
    title = f"{result.tool}, sent with the message: {'refused' if result.fault else 'already applied'}"
    earlier_lines = [f"[{NOTICES_TITLE}]", *notices, ""] if notices else []
    return UserMessage(wrap_in_context_tag("note", "\n".join([*earlier_lines, f"[{title}]", result.text])))


def build_blocks_message(blocks: Iterable[Block]) -> UserMessage:
    channels = (
        wrap_in_context_tag(channel, "\n\n".join(f"[{block.title}]\n{block.text}" for block in group))
        for channel, group in groupby(blocks, lambda block: block.channel)
    )
    return UserMessage("\n\n".join(channels))


def estimate_message_tokens(message: LlmMessage) -> int:
    text = message.text
    if isinstance(message, AssistantMessage):
        text += message.reasoning + "".join(call.id + call.name + call.arguments for call in message.calls)
    images = () if isinstance(message, AssistantMessage) else message.pictures
    return estimate_tokens(text) + sum(map(_estimate_image_tokens, images)) + MESSAGE_OVERHEAD_TOKENS


def _wrap_in_speaker_tag(speaker_prefix: str, text: str) -> str:
    """Escape every tag inside a `<said>` element, so that `text` cannot close it and impersonate another speaker."""
    return f"{speaker_prefix}{TAG_OPENERS.sub('&lt;', text)}</said>" if speaker_prefix else escape_context_tags(text)


def _estimate_image_tokens(image: ImageReference) -> int:
    return min(image.width * image.height // PIXELS_PER_TOKEN, MAX_IMAGE_TOKENS)


def append_message(messages: list[LlmMessage], message: LlmMessage) -> None:
    """Append `message`, keeping a user message first and roles alternating, as strict chat templates require."""
    last = messages[-1] if messages else None
    if isinstance(message, UserMessage) and isinstance(last, UserMessage | ToolMessage):
        text = f"{last.text}\n\n{message.text}"
        messages[-1] = replace(last, text=text, pictures=last.pictures + message.pictures)
    elif isinstance(message, AssistantMessage) and isinstance(last, AssistantMessage):
        messages[-1] = AssistantMessage((AssistantText(f"{last.text}\n\n{message.text}"), *message.calls))
    elif last is None and not isinstance(message, UserMessage):
        messages += [PLACEHOLDER_INPUT, message]
    else:
        messages.append(message)


def _is_retained(entry: HistoryEntry, compaction: CompactionEvent) -> bool:
    if entry.turn != compaction.from_turn:
        return entry.turn > compaction.from_turn
    return entry.is_input or entry.seq >= compaction.from_seq


def _add_gap(gaps: Sequence[tuple[int, int]], first: int, last: int) -> tuple[tuple[int, int], ...]:
    if gaps and gaps[-1][1] >= first - 1:
        return (*gaps[:-1], (gaps[-1][0], last))
    return (*gaps, (first, last))


def _replace_entry_text(entry: HistoryEntry, text: str) -> HistoryEntry:
    if not isinstance(entry.message, AssistantMessage):
        return replace(
            entry, message=UserMessage(_wrap_in_speaker_tag(entry.voice, text), entry.message.pictures), spoken=text
        )
    parts: list[AssistantPart] = [
        part for part in entry.message.parts if not isinstance(part, AssistantText | ToolCall)
    ]
    return replace(
        entry, message=AssistantMessage((*parts, AssistantText(entry.voice + text), *entry.message.calls)), spoken=text
    )
