"""Detects a response that repeats one of its own sentences, or the previous reply."""

from collections import Counter

MAX_OCCURRENCES = 2
MIN_SENTENCE_BYTES = 24
MAX_SHORT_RUN = 5
"""A sentence below `MIN_SENTENCE_BYTES` may be a refrain or a label, so only a long run of it counts."""
MIN_REPLY_BYTES = 60
COPIED_FRACTION = 0.8
"""The part of the previous reply that a copy must cover. A shared heading or status line covers less."""


class RepetitionDetector:
    def __init__(self, previous_reply: str) -> None:
        self._previous_reply = "".join(previous_reply.split())
        self._counts = Counter[str]()
        self._last_sentence, self._run_length = "", 0
        self._copied_length = 0 if len(self._previous_reply.encode()) >= MIN_REPLY_BYTES else None
        """The length of the common prefix with the previous reply. None once the response has diverged."""

    @property
    def is_copying(self) -> bool:
        return bool(self._copied_length)

    def add_sentence(self, sentence: str) -> str | None:
        """Return what is wrong, or None."""
        text = "".join(sentence.split())
        if self._copied_length is not None:
            is_copy = self._previous_reply.startswith(text, self._copied_length)
            self._copied_length = self._copied_length + len(text) if is_copy else None
            if (self._copied_length or 0) >= COPIED_FRACTION * len(self._previous_reply):
                return "It repeats your previous reply. Answer the latest message with something new."
        if not any(map(str.isalpha, text)):
            return None
        self._counts[text] += 1
        self._last_sentence, self._run_length = text, self._run_length + 1 if text == self._last_sentence else 1
        is_long = len(text.encode()) >= MIN_SENTENCE_BYTES
        # A long sentence may recur in a report of several attacks, but not three times with little else.
        is_frequent = self._counts[text] > max(MAX_OCCURRENCES, len(self._counts) // 2)
        if self._run_length > (MAX_OCCURRENCES if is_long else MAX_SHORT_RUN) or (is_long and is_frequent):
            return "You are repeating this sentence. Write something new, or end your answer."
        return None
