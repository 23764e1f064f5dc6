"""Splits streamed text into sentences. The result does not depend on how the text is chunked."""

import re

MAX_SENTENCE_CHARS = 1000
_TERMINATORS = ".!?。！？\n"
# A quotation stays in one sentence with the text that follows it, which may name its speaker. An ellipsis, a decimal
# point and a list number end no sentence.
_SENTENCE = re.compile(
    r"""\s*+(?:\d++\.)?+
    (?:[^"“「.!?。！？\n]++|"[^"\n]*+"?+|“[^”\n]*+”?+|「[^」\n]*+」?+|\.\.++|[.!?]++(?![*_)\]]*+(?:\s|$)))*+
    (?:[.!?。！？]++[*_)\]）]*+(?=[\s\S])|(?=\n))""",
    re.VERBOSE,
)
_POSSIBLE_END = re.compile(f"[{_TERMINATORS}]")
_FINAL_TERMINATOR = re.compile(r"(?:[^\d.]\.|[!?。！？])[*_)\]）]*\s*$")


class SentenceSplitter:
    def __init__(self) -> None:
        self.pending_text = ""

    @property
    def has_terminator(self) -> bool:
        """Whether `pending_text` looks like a sentence, which the next character would confirm."""
        return bool(_FINAL_TERMINATOR.search(self.pending_text[-8:])) and not re.search('["“「]', self.pending_text)

    def add_text(self, chunk: str) -> list[str]:
        """Return the sentences that `chunk` completes, each with its leading whitespace."""
        text, sentences, start = self.pending_text + chunk, list[str](), 0
        if len(text) > MAX_SENTENCE_CHARS or _POSSIBLE_END.search(text, max(len(self.pending_text) - 4, 0)):
            while end := _find_sentence_end(text, start):
                sentences.append(text[start:end])
                start = end
        self.pending_text = text[start:]
        return sentences

    def flush_text(self) -> str:
        text, self.pending_text = self.pending_text, ""
        return text


def split_sentences(text: str) -> list[str]:
    splitter = SentenceSplitter()
    return [sentence for sentence in (*splitter.add_text(text), splitter.flush_text()) if sentence]


def _find_sentence_end(text: str, start: int) -> int:
    """Return 0 if the sentence at `start` is incomplete."""
    limit = start + MAX_SENTENCE_CHARS
    if match := _SENTENCE.match(text, start, limit):
        return match.end()
    if len(text) <= limit:
        return 0
    return space_index if (space_index := text.rfind(" ", start, limit)) > start else limit
