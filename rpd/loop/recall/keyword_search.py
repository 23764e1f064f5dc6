"""Keyword search: the full-text index selects candidate messages, and their text ranks the chunks.

All statistics are computed over the `BranchMessageIndex`, so other branches and sessions do not affect scores.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import islice
from math import log

from sqlalchemy import Connection

from rpd.loop.recall.branch_index import BranchMessageIndex
from rpd.loop.recall.passages import Chunk, build_chunks
from rpd.loop.recall.terms import extract_terms
from rpd.store import search, search_fts

MAX_QUERY_TERMS = 64
MAX_HITS_PER_QUERY = 3000
"""Divided among the terms of a query, which bounds the cost of common terms."""
MAX_GROUPED_COMMON_TERMS, MAX_GROUPED_RARE_TERMS = 4, 2
# The fraction of a hit's score that is added to the neighbour at each offset. Positive offsets weigh more, because an
# answer follows its question.
NEIGHBOR_WEIGHTS = {1: 0.4, -1: 0.25, 2: 0.15, -2: 0.1}
SPEAKER_BOOST = 1.5


@dataclass(frozen=True)
class Ranking:
    chunks: Sequence[Chunk] = ()
    """In descending order of score."""
    term_weights: Mapping[str, float] = field(default_factory=dict)
    """About 1 for a term that occurs in one message, and near 0 for a term that occurs in all."""


class KeywordSearch:
    """One query over the first `limit` messages of `branch_index`."""

    def __init__(
        self, connection: Connection, branch_index: BranchMessageIndex, terms: Mapping[str, float], limit: int
    ) -> None:
        self._connection, self._branch_index, self._limit = connection, branch_index, limit
        self._tree_number = search.get_tree_number(connection, branch_index.tree_id)
        # Keep the longest terms, which are the most likely to be rare.
        self._terms = {term: terms[term] for term in sorted(sorted(terms), key=len, reverse=True)[:MAX_QUERY_TERMS]}
        self._max_hits_per_term = MAX_HITS_PER_QUERY // max(len(self._terms), 5)

    def rank_chunks(self, message_count: int) -> Ranking:
        """Rank the chunks of the `message_count` highest-scoring messages."""
        hits = {term: positions for term in self._terms if (positions := self._find_positions_with_terms([term]))}
        term_weights = {term: self._terms[term] * self._compute_idf(positions) for term, positions in hits.items()}
        speaker_positions = {
            speaker: positions
            for speaker in self._list_queried_speakers()
            if (positions := self._find_speaker_positions(speaker))
        }
        speaker_weights = {speaker: self._compute_idf(positions) for speaker, positions in speaker_positions.items()}
        scores = self._score_messages(hits, term_weights)
        for speaker, positions in speaker_positions.items():
            for position in positions:
                scores[position] += speaker_weights[speaker]
        if not scores:
            return Ranking()
        top_scores = {
            position: scores[position]
            for position in self._select_top_positions(scores, speaker_weights, message_count)
        }
        messages = self._branch_index.read_messages(
            self._connection,
            self._select_top_positions(_add_neighbor_scores(top_scores), speaker_weights, message_count),
        )
        chunks = {position: build_chunks(messages[position], term_weights) for position in sorted(messages)}
        return Ranking(_sort_chunks_by_score(chunks, term_weights, speaker_weights), term_weights)

    def _find_positions_with_terms(self, terms: Collection[str]) -> list[int]:
        """Return the positions of the newest messages that contain all of `terms`."""
        with closing(search_fts.find_events_with_terms(self._connection, self._tree_number, terms)) as seqs:
            positions = (position for position in self._branch_index.iter_positions(seqs) if position < self._limit)
            return list(islice(positions, self._max_hits_per_term))

    def _list_queried_speakers(self) -> list[str]:
        return [name for name in set(self._branch_index.speakers) if not extract_terms(name).isdisjoint(self._terms)]

    def _find_speaker_positions(self, speaker: str) -> list[int]:
        speakers = self._branch_index.speakers
        positions = (position for position in reversed(range(self._limit)) if speakers[position] == speaker)
        return list(islice(positions, self._max_hits_per_term))

    def _compute_idf(self, positions: Sequence[int]) -> float:
        """Return the inverse document frequency over the scanned part of the branch."""
        scanned_count = self._limit - positions[-1] if len(positions) == self._max_hits_per_term else self._limit
        return log((max(scanned_count, len(positions)) + 1) / (len(positions) + 0.5)) / log(self._limit + 1)

    def _score_messages(
        self, hits: Mapping[str, list[int]], term_weights: Mapping[str, float]
    ) -> defaultdict[int, float]:
        positions_by_term = {term: set(positions) for term, positions in hits.items()}
        for group in self._build_term_groups(hits, term_weights):
            group_positions = self._find_positions_with_terms(group)
            for term in group:
                positions_by_term[term].update(group_positions)
        scores: defaultdict[int, float] = defaultdict(float)
        for term, positions in positions_by_term.items():
            for position in positions:
                scores[position] += term_weights[term]
        return scores

    def _build_term_groups(self, hits: Mapping[str, list[int]], term_weights: Mapping[str, float]) -> list[list[str]]:
        """Return term groups for AND queries, which find the older hits that a common term's own query truncated."""
        terms = sorted(term_weights, key=term_weights.__getitem__, reverse=True)
        common = [term for term in terms if len(hits[term]) == self._max_hits_per_term][:MAX_GROUPED_COMMON_TERMS]
        rarer = [term for term in terms if 1 < len(hits[term]) < self._max_hits_per_term][:MAX_GROUPED_RARE_TERMS]
        groups = [common, *([term, *common[:1]] for term in rarer)]
        return [group for group in groups if len(group) > 1]

    def _select_top_positions(
        self, scores: Mapping[int, float], speaker_weights: Collection[str], message_count: int
    ) -> list[int]:
        speakers = self._branch_index.speakers
        weighted_scores = (
            (score * (SPEAKER_BOOST if speakers[position] in speaker_weights else 1), position)
            for position, score in scores.items()
            if 0 <= position < self._limit
        )
        return [position for _, position in nlargest(message_count, weighted_scores)]


def _add_neighbor_scores(base_scores: Mapping[int, float]) -> dict[int, float]:
    """Add to each position the largest weighted score among its neighbours."""
    scores = dict(base_scores)
    for position, score in base_scores.items():
        for offset, weight in NEIGHBOR_WEIGHTS.items():
            neighbor = position + offset
            scores[neighbor] = max(scores.get(neighbor, 0), base_scores.get(neighbor, 0) + weight * score)
    return scores


def _sort_chunks_by_score(
    chunks: Mapping[int, list[Chunk]], term_weights: Mapping[str, float], speaker_weights: Mapping[str, float]
) -> list[Chunk]:
    # Number the chunks consecutively, leaving one position for each unread message between them.
    sequence: dict[int, Chunk] = {}
    for read_count, (message_position, message_chunks) in enumerate(chunks.items()):
        sequence.update(enumerate(message_chunks, len(sequence) + message_position - read_count))
    base_scores = {
        position: chunk.compute_score(term_weights) + speaker_weights.get(chunk.message.speaker, 0)
        for position, chunk in sequence.items()
    }
    scores = _add_neighbor_scores(base_scores)
    weighted_scores = (
        (scores[position] * (SPEAKER_BOOST if chunk.message.speaker in speaker_weights else 1), position)
        for position, chunk in sequence.items()
    )
    return [sequence[position] for score, position in sorted(weighted_scores, reverse=True) if score]
