"""Separates inline reasoning and echoed context blocks from the text of a reply, streamed or complete."""

import re
from functools import cache

from rpd.loop.model import Delta, OnDelta
from rpd.loop.reasoning_markers import ANSWER_DELIMITERS, IMPLICIT_END_MARKERS, MARKER_PAIRS, MarkerPair

PAIRS_BY_START = frozendict({pair.start: pair for pair in MARKER_PAIRS})


class MarkerTokenizer:
    """Finds markers in a buffer that may end in the middle of one."""

    def __init__(self, markers: set[str]) -> None:
        # A marker in backticks is inline code. It matches as a longer token that has no effect.
        tokens = sorted(markers | {f"`{marker}`" for marker in markers}, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, tokens)))
        self._prefixes = {token[:length] for token in tokens for length in range(1, len(token))}
        self._max_length = len(tokens[0])

    def find_incomplete_token(self, buffer: str, start: int) -> int:
        """Returns the index, from `start`, of the longest suffix that more input could extend to a token."""
        indexes = range(max(start, len(buffer) - self._max_length), len(buffer))
        return next((index for index in indexes if buffer[index:] in self._prefixes), len(buffer))


@cache
def get_tokenizer(open_pair: MarkerPair | None, *, has_text: bool) -> MarkerTokenizer:
    if open_pair:
        return MarkerTokenizer({open_pair.end, *ANSWER_DELIMITERS})
    starts = {pair.start for pair in MARKER_PAIRS if pair.kind != "phrase" or not has_text}
    return MarkerTokenizer(starts | IMPLICIT_END_MARKERS | ANSWER_DELIMITERS)


class ReasoningParser:
    """An incremental parser whose result does not depend on chunk boundaries.

    With `is_buffering`, no text goes to `on_delta` until a reasoning block has ended or the reply is
    complete. Without it, an unmatched end marker withdraws the emitted text with a `restart` delta.
    `expected_end` is the end marker of a block that the chat template is known to open.
    """

    def __init__(
        self,
        on_delta: OnDelta = lambda _: None,
        *,
        is_buffering: bool = False,
        expected_end: str | None = None,
    ) -> None:
        self._on_delta = on_delta
        self._is_buffering = is_buffering
        self._expected_end = expected_end
        self._unparsed = ""
        self._open_pair: MarkerPair | None = None
        self._text_chunks: list[str] = []
        self._reasoning_chunks: list[str] = []
        self._emitted_count = 0
        self._has_text = False
        self._strips_whitespace = False
        self.has_reasoning_marker = False
        self.implicit_end: str | None = None
        """The end marker that was received without its start marker, if any."""

    @property
    def text(self) -> str:
        return "".join(self._text_chunks)

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning_chunks)

    def feed_chunk(self, chunk: str) -> None:
        self._parse_buffer(self._unparsed + chunk, is_final=False)

    def finish_reply(self, last_chunk: str = "", *, is_interrupted: bool = False) -> None:
        """With `is_interrupted`, text that is still waiting for `expected_end` is reasoning."""
        self._parse_buffer(self._unparsed + last_chunk, is_final=True)
        if is_interrupted and self._expected_end:
            self._reclassify_text()
        self.stop_buffering()

    def stop_buffering(self) -> None:
        self._is_buffering, self._expected_end = False, None
        self._emit_text()

    def _parse_buffer(self, buffer: str, *, is_final: bool) -> None:
        index = 0
        while index < len(buffer):
            tokenizer = get_tokenizer(self._open_pair, has_text=self._has_text)
            limit = len(buffer) if is_final else tokenizer.find_incomplete_token(buffer, index)
            match = tokenizer.pattern.search(buffer, index)
            end = min(match.start(), limit) if match else limit
            if end > index:
                self._append_content(buffer[index:end])
                index = end
            elif match and match.start() < limit:
                self._handle_token(match[0])
                index = match.end()
            else:
                break
        self._unparsed = buffer[index:]
        self._emit_text()

    def _handle_token(self, token: str) -> None:
        if self._open_pair and token == self._open_pair.end:
            self._close_block(self._open_pair)
        elif pair := PAIRS_BY_START.get(token):
            self._open_pair = pair
            self.has_reasoning_marker |= pair.kind != "context"
            if not self._has_text:
                self._text_chunks, self._strips_whitespace = [], True
        elif token in IMPLICIT_END_MARKERS:
            self._close_implicit_block(token)
        elif not (token in ANSWER_DELIMITERS and self.has_reasoning_marker):
            self._append_content(token)

    def _close_block(self, pair: MarkerPair) -> None:
        self._open_pair = None
        if pair.end == self._expected_end:
            self._close_implicit_block(pair.end)
        elif pair.kind != "context" and not (self._has_text or self._expected_end):
            self.stop_buffering()

    def _close_implicit_block(self, end_marker: str) -> None:
        self.has_reasoning_marker, self.implicit_end = True, end_marker
        self._reclassify_text()
        self.stop_buffering()

    def _reclassify_text(self) -> None:
        """Moves all text so far to the reasoning."""
        text = self.text
        if self._emitted_count:
            self._on_delta(Delta("restart"))
            text, self._reasoning_chunks = self.reasoning + text, []
        self._text_chunks, self._emitted_count = [], 0
        self._has_text, self._strips_whitespace = False, True
        self._append_reasoning(text)

    def _append_content(self, content: str) -> None:
        if self._open_pair:
            self._append_reasoning(content)
        elif text := content.lstrip() if self._strips_whitespace and not self._has_text else content:
            self._text_chunks.append(text)
            self._has_text = self._has_text or not text.isspace()

    def _append_reasoning(self, reasoning: str) -> None:
        if reasoning:
            self._reasoning_chunks.append(reasoning)
            self._on_delta(Delta("reasoning", reasoning))

    def _emit_text(self) -> None:
        if self._has_text and not self._is_buffering and self._emitted_count < len(self._text_chunks):
            text = "".join(self._text_chunks[self._emitted_count :])
            self._emitted_count = len(self._text_chunks)
            self._on_delta(Delta("text", text))


def remove_reasoning(reply: str) -> str:
    """Returns a complete `reply` without its inline reasoning and context blocks."""
    parser = ReasoningParser()
    parser.finish_reply(reply)
    return parser.text
