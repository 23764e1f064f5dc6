"""Releases a streamed response sentence by sentence, until a `SentenceChecker` rejects one."""

import asyncio
from collections.abc import Callable, Sequence

import structlog

from rpd.loop.events import Catch
from rpd.loop.hooks import SentenceChecker
from rpd.loop.model import Delta, OnDelta
from rpd.loop.sentences import SentenceSplitter

logger = structlog.get_logger()

STALL_SECONDS = 0.4
"""After this long without a complete sentence, the checker decides whether the incomplete one may be shown."""
MAX_DISCARDED_CHARS = 2000
"""The text after a catch is read up to this limit, because tool calls that make the sentence true may follow it."""


class SentenceGate:
    def __init__(
        self, create_checker: Callable[[], SentenceChecker], on_delta: OnDelta, shown_sentences: Sequence[str] = ()
    ) -> None:
        """If the response starts with any of `shown_sentences`, which users have already read, those are omitted."""
        self._create_checker, self._on_delta, self._shown_sentences = create_checker, on_delta, shown_sentences
        self.abort_request: Callable[[], None] = lambda: None
        self._stall_timer: asyncio.TimerHandle | None = None
        self._reset_state()

    @property
    def visible_text(self) -> str:
        return "".join(self.released_sentences)

    def add_delta(self, delta: Delta) -> None:
        if delta.kind != "text":
            if delta.kind == "restart":
                self._reset_state()
            self._on_delta(delta)
            return
        self._add_text(delta.text)
        if self.catch and len(self.received_text) - self.checked_length > MAX_DISCARDED_CHARS:
            self.abort_request()
        elif self._stall_timer is None and not self.catch:
            self._stall_timer = asyncio.get_running_loop().call_later(
                STALL_SECONDS, self._on_stall, self.checked_length
            )

    def finish_text(self, text: str) -> None:
        """Check what remains of `text`, the complete response, which may differ from the streamed text."""
        if not text.startswith(self.received_text):
            self._reset_state()
            self._on_delta = lambda _delta: None
        self._add_text(text[len(self.received_text) :])
        self._check_sentence(self._splitter.flush_text())
        if not self.catch:
            self._apply_verdict(self._call_checker(self._checker.finish_response))
        self.cancel_timer()

    def cancel_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
        self._stall_timer = None

    def _reset_state(self) -> None:
        self.catch: Catch | None = None
        self.received_text = ""
        self.released_sentences: list[str] = []
        self.checked_length = 0
        """The length of the text up to the end of the last checked sentence."""
        self._held_sentences: list[str] = []
        self._fragment_length = 0
        """The number of characters of the incomplete sentence that were emitted."""
        self._splitter, self._checker = SentenceSplitter(), self._create_checker()

    def _add_text(self, chunk: str) -> None:
        self.received_text += chunk
        for sentence in () if self.catch else self._splitter.add_text(chunk):
            self._check_sentence(sentence)

    def _check_sentence(self, sentence: str) -> None:
        if self.catch or not sentence:
            return
        self.checked_length += len(sentence)
        if self.released_sentences or self._held_sentences or sentence.strip() not in self._shown_sentences:
            self._held_sentences.append(sentence)
            verdict = self._call_checker(lambda: self._checker.check_sentence(sentence))
            if verdict or not self._checker.is_undecided:
                self._apply_verdict(verdict)

    def _apply_verdict(self, catch: Catch | None) -> None:
        self.catch = catch
        if catch is None:
            self._emit_text("".join(self._held_sentences)[self._fragment_length :])
            self.released_sentences += self._held_sentences
        elif self._fragment_length:
            self._on_delta(Delta("restart"))
            self._emit_text(self.visible_text)
        self._held_sentences, self._fragment_length = [], 0

    def _on_stall(self, checked_length: int) -> None:
        self._stall_timer, fragment = None, self._splitter.pending_text
        if self.catch or not fragment:
            return
        if checked_length != self.checked_length:
            self.add_delta(Delta("text"))  # Restarts the timer for the new sentence.
        elif self._splitter.has_terminator:
            self._check_sentence(self._splitter.flush_text())
        elif not (self._held_sentences or self._shown_sentences) and self._call_checker(
            lambda: self._checker.can_show_fragment(fragment)
        ):
            self._emit_text(fragment[self._fragment_length :])
            self._fragment_length = len(fragment)

    def _emit_text(self, text: str) -> None:
        if text:
            self._on_delta(Delta("text", text))

    def _call_checker[T](self, function: Callable[[], T]) -> T | None:
        """A checker that raises fails open, because it would otherwise block every response."""
        try:
            return function()
        except Exception:
            logger.exception("sentence_checker_failed")
            return None
