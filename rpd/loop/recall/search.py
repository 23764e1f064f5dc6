"""Searches all messages on a session's current branch."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import structlog
from sqlalchemy import Connection

from rpd.errors import Invalid
from rpd.loop.log import SessionLog
from rpd.loop.recall.branch_index import BranchMessageIndex
from rpd.loop.recall.keyword_search import KeywordSearch, Ranking
from rpd.loop.recall.passages import Chunk, Passage, fit_passages
from rpd.loop.recall.terms import build_query_weights
from rpd.loop.recall.vector_search import Embedder, VectorSearch
from rpd.store.events import NO_LIMIT

__all__ = ["Embedder", "Passage", "Recall"]

logger = structlog.get_logger()

MAX_QUERY_CHARS = 4000
MAX_RESULT_CHARS = 100_000
# A search reads `MIN_CANDIDATES` messages, plus one for each `CHARS_PER_MESSAGE` of its budget.
MIN_CANDIDATES, CHARS_PER_MESSAGE = 16, 100
# The constant k of reciprocal rank fusion. A lower value favours a top rank in one ranking over middle ranks in both.
FUSION_DAMPING = 5


class Recall:
    def __init__(self, embedder: Embedder | None = None) -> None:
        self._vector_search = VectorSearch(embedder) if embedder else None
        self._branch_indexes: WeakKeyDictionary[SessionLog, BranchMessageIndex] = WeakKeyDictionary()
        self._embedding_tasks: dict[SessionLog, asyncio.Task[None]] = {}

    async def search_passages(self, log: SessionLog, query: str, max_chars: int) -> list[Passage]:
        """Return passages in descending order of score, with at most `max_chars` of text in total."""
        if len(query) > MAX_QUERY_CHARS:
            raise Invalid("query_too_long", f"Search with at most {MAX_QUERY_CHARS} characters.")
        max_chars = min(max(max_chars, 0), MAX_RESULT_CHARS)
        ranking = await self.rank_chunks(log, build_query_weights(query), max_chars=max_chars, vector_query=query)
        return fit_passages(ranking.chunks, max_chars)

    async def rank_chunks(
        self,
        log: SessionLog,
        terms: Mapping[str, float],
        *,
        max_chars: int = 0,
        vector_query: str = "",
        before: int = NO_LIMIT,
    ) -> Ranking:
        """Rank enough chunks to fill `max_chars`, from messages before the event `before`.

        If an embedder is configured, similarity to `vector_query` contributes to the ranking.
        """
        if not terms:
            return Ranking()
        cached_index, state = self._branch_indexes.get(log) or BranchMessageIndex(log.tree_id), log.state

        def search_keywords(connection: Connection) -> tuple[BranchMessageIndex, Ranking]:
            branch_index = cached_index.sync_to_state(connection, state)
            keyword_search = KeywordSearch(connection, branch_index, terms, branch_index.count_messages_before(before))
            return branch_index, keyword_search.rank_chunks(MIN_CANDIDATES + max_chars // CHARS_PER_MESSAGE)

        branch_index, ranking = await log.database.run_read(search_keywords)
        self._branch_indexes[log] = branch_index
        if not (self._vector_search and vector_query):
            return ranking
        nearest = await self._vector_search.find_nearest_chunks(
            log, branch_index, vector_query, ranking.term_weights, branch_index.count_messages_before(before)
        )
        return replace(ranking, chunks=_merge_rankings(ranking.chunks, nearest))

    def start_embedding(self, log: SessionLog) -> asyncio.Task[None] | None:
        """Start embedding the branch's new messages, if there is an embedder. Awaiting the task is optional."""
        if self._vector_search and not self._vector_search.is_backing_off and log not in self._embedding_tasks:
            self._embedding_tasks[log] = asyncio.create_task(self._embed_branch(self._vector_search, log))
        return self._embedding_tasks.get(log)

    async def aclose(self) -> None:
        """Cancel the embedding tasks and close the embedder. Call before closing the database."""
        tasks = list(self._embedding_tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._vector_search:
            await self._vector_search.embedder.aclose()

    async def _embed_branch(self, vector_search: VectorSearch, log: SessionLog) -> None:
        try:
            head = None
            while head != log.state.head and not vector_search.is_backing_off:
                head, cached_index = log.state.head, self._branch_indexes.get(log) or BranchMessageIndex(log.tree_id)
                branch_index = self._branch_indexes[log] = await log.database.run_read(
                    cached_index.sync_to_state, log.state
                )
                await vector_search.embed_new_messages(log, branch_index)
        except Exception:
            logger.exception("embedding_stopped", session=log.id)
        finally:
            del self._embedding_tasks[log]


def _merge_rankings(*rankings: Sequence[Chunk]) -> list[Chunk]:
    """Merge `rankings` by reciprocal rank fusion."""
    chunks = {chunk.key: chunk for ranking in rankings for chunk in ranking}
    scores = dict.fromkeys(chunks, 0.0)
    for ranking in rankings:
        for rank, chunk in enumerate(ranking):
            scores[chunk.key] += 1 / (FUSION_DAMPING + rank)
    return sorted(chunks.values(), key=lambda chunk: -scores[chunk.key])
