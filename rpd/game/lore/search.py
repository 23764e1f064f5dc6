"""Full-text search over a book's titles, keys and text."""

import re

from rpd.game.lore.book import WorldBook
from rpd.game.lore.section import LoreSection
from rpd.text import CJK, fold_text

MAX_TERMS = 32

_TOKEN = re.compile(rf"(?P<cjk>[{CJK}]+)|[^\s{CJK},.;:!?\"()、。]+")


def search_entries(book: WorldBook, query: str) -> list[str]:
    """Return entry ids by descending score: those that contain every term of `query` or, failing that, any term."""
    terms = _tokenize_query(query)
    phrase = " ".join(fold_text(query).split())
    scores = {id: score for id, section in book.sections.items() if (score := _score_section(section, terms, phrase))}
    full_match_ids = [id for id, score in scores.items() if score[0] == len(terms)]
    return sorted(full_match_ids or scores, key=scores.__getitem__, reverse=True)


def build_excerpt(text: str, query: str, length: int) -> str:
    """Return `length` characters of `text` as one line, starting shortly before the first term of `query` that it
    contains.
    """
    line = " ".join(text.split())
    hits = (re.search(re.escape(term), line, re.IGNORECASE) for term in _tokenize_query(query))
    match_offset = next((hit.start() for hit in hits if hit), 0)
    start = max(0, min(match_offset - length // 4, len(line) - length))
    return ("…" if start else "") + line[start : start + length] + ("…" if start + length < len(line) else "")


def _tokenize_query(query: str) -> list[str]:
    """Split `query` into words, and CJK text, which has no word delimiters, into bigrams."""
    terms: list[str] = []
    for match in _TOKEN.finditer(fold_text(query)):
        word = match[0]
        terms += [word[index : index + 2] for index in range(max(1, len(word) - 1))] if match["cjk"] else [word]
    return list(dict.fromkeys(terms))[:MAX_TERMS]


def _score_section(section: LoreSection, terms: list[str], phrase: str) -> tuple[int, ...] | None:
    title, text = section.folded_title, fold_text(section.entry.text)
    keys = fold_text("\n".join(section.entry.keys + section.entry.secondary))
    matched_terms = [term for term in terms if term in title or term in keys or term in text]
    if not matched_terms:
        return None
    return (
        len(matched_terms),
        phrase == title,
        phrase in keys.split("\n"),
        sum(term in title for term in matched_terms),
        sum(term in keys for term in matched_terms),
        phrase in text,
        sum(text.count(term) for term in matched_terms),
    )
