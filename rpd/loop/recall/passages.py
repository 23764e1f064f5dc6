"""Splits messages into chunks, and fits the highest-ranked chunks into a character budget."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import Literal

from rpd.loop.recall.terms import extract_terms
from rpd.text import estimate_tokens

CHUNK_TOKENS = 64
MIN_EXCERPT_CHARS = 40
ELLIPSIS = "…"
# Chunk boundaries in order of preference: line, sentence, word.
_BOUNDARY_PATTERNS = tuple(map(re.compile, (r"\n\s*", r"[.!?…][\"'”’*_)]*\s+|[。！？；][”」』）*]*", r"\s+|[，、]")))


@dataclass(frozen=True)
class Passage:
    turn: int
    role: Literal["user", "assistant"]
    speaker: str
    text: str
    seq: int

    def format_citation(self) -> str:
        """Format the passage as a single line, so that its text cannot imitate further passages."""
        return " ".join(f"Turn {self.turn}, {self.speaker or self.role}: {self.text}".split())


@dataclass(frozen=True)
class Chunk:
    """A slice of a message, with the query terms that it contains."""

    message: Passage
    index: int
    chunk_count: int
    text: str
    terms: frozenset[str]

    @property
    def key(self) -> tuple[int, int]:
        return self.message.seq, self.index

    def compute_score(self, term_weights: Mapping[str, float]) -> float:
        return fsum(term_weights.get(term, 0) for term in self.terms)


def estimate_char_count(tokens: int, sample: str) -> int:
    """Estimate the number of characters in `tokens` tokens of text similar to `sample`."""
    return tokens * len(sample) // max(1, estimate_tokens(sample))


def split_into_chunks(text: str) -> list[str]:
    """Return chunks that concatenate to `text`. Embeddings are stored per chunk, so a change here invalidates them."""
    return list(_iter_chunk_texts(text, estimate_char_count(CHUNK_TOKENS, text)))


def build_chunks(message: Passage, terms: Collection[str]) -> list[Chunk]:
    texts = split_into_chunks(message.text)
    return [
        Chunk(message, index, len(texts), text, frozenset(extract_terms(text).intersection(terms)))
        for index, text in enumerate(texts)
    ]


def fit_passages(ranked: Iterable[Chunk], remaining_chars: int) -> list[Passage]:
    """Return one passage per message, ordered by its highest-ranked chunk, within `remaining_chars` in total."""
    selected: dict[int, list[Chunk]] = {}
    passages: dict[int, Passage] = {}
    seen: set[tuple[str, str]] = set()
    for chunk in ranked:
        seq, content_key = chunk.message.seq, (chunk.message.speaker, chunk.text.strip())
        if content_key in seen:
            continue
        seen.add(content_key)
        chunks = [*selected.get(seq, ()), chunk]
        text = _join_chunks(chunks)
        available_chars = remaining_chars + (len(passages[seq].text) if seq in passages else 0)
        if len(text) > available_chars:
            if seq in passages or (passages and (available_chars < MIN_EXCERPT_CHARS or not chunk.terms)):
                continue
            text = _extract_best_excerpt(chunk, available_chars)
        if text:
            selected[seq], passages[seq] = chunks, replace(chunk.message, text=text)
            remaining_chars = available_chars - len(text)
    return list(passages.values())


def _iter_chunk_texts(text: str, max_chars: int) -> Iterator[str]:
    start = 0
    while len(text) - start > max_chars:
        # Enforce a minimum length for both this chunk and the remainder.
        first, last = start + max_chars // 3, min(start + max_chars, len(text) - max_chars // 6)
        ends = ([match.end() for match in pattern.finditer(text, first, last)] for pattern in _BOUNDARY_PATTERNS)
        end = next(filter(None, ends), [last])[-1]
        yield text[start:end]
        start = end
    if text.strip():
        yield text[start:]


def _join_chunks(chunks: Sequence[Chunk]) -> str:
    text, expected_index = "", 0
    for chunk in sorted(chunks, key=lambda chunk: chunk.index):
        text += (ELLIPSIS if chunk.index != expected_index else "") + chunk.text
        expected_index = chunk.index + 1
    return text.strip() + (ELLIPSIS if expected_index < chunks[0].chunk_count else "")


def _extract_best_excerpt(chunk: Chunk, max_chars: int) -> str:
    """Return the excerpt of `chunk`, at most `max_chars` long, that contains the most of its terms."""
    text, size = chunk.text.strip(), max_chars - 2 * len(ELLIPSIS)
    if size <= 0:
        return ""
    starts = [0, *(match.end() for match in _BOUNDARY_PATTERNS[-1].finditer(text)), *range(0, len(text), size // 2 + 1)]
    start = max(starts, key=lambda start: len(extract_terms(text[start : start + size]) & chunk.terms))
    return (ELLIPSIS if start or chunk.index else "") + text[start : start + size].rstrip() + ELLIPSIS
