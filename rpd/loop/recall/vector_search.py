"""Embedding search. Embeddings are computed in the background.

Memory holds one sign bit per dimension. Hamming distance selects candidates, and the stored vectors rank them.
"""

import asyncio
import time
from array import array
from collections.abc import Collection, Sequence
from heapq import nsmallest
from math import hypot
from operator import mul
from typing import Protocol
from weakref import WeakKeyDictionary

import structlog
from sqlalchemy import Connection

from rpd.errors import RpdError
from rpd.loop.log import SessionLog
from rpd.loop.recall.branch_index import BranchMessageIndex
from rpd.loop.recall.passages import Chunk, build_chunks, split_into_chunks
from rpd.store import search_vectors
from rpd.store.search_vectors import VectorRow

logger = structlog.get_logger()

QUERY_TIMEOUT_SECONDS = 1.0
BACKOFF_SECONDS = 30.0
BATCH_SIZE = 32
MAX_CANDIDATES = 100
MAX_RESULTS = 20

type Vector = Sequence[float]


class Embedder(Protocol):
    @property
    def model(self) -> str:
        """The model name. Only vectors with the same model name are compared."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Vector]:
        """Return one vector for each of `texts`, or raise `RpdError`."""

    async def aclose(self) -> None: ...


class VectorSearch:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._sign_bits: WeakKeyDictionary[SessionLog, dict[int, list[int]]] = WeakKeyDictionary()
        self._backoff_until = 0.0

    @property
    def is_backing_off(self) -> bool:
        """True for `BACKOFF_SECONDS` after an embedder failure, so that not every turn waits for the timeout."""
        return time.monotonic() < self._backoff_until

    async def find_nearest_chunks(
        self, log: SessionLog, branch_index: BranchMessageIndex, query: str, terms: Collection[str], limit: int
    ) -> list[Chunk]:
        """Return chunks of the first `limit` messages, most similar first. Empty if the embedder fails."""
        sign_bits = {} if self.is_backing_off else await self._load_sign_bits(log, branch_index)
        if not sign_bits:
            return []
        try:
            async with asyncio.timeout(QUERY_TIMEOUT_SECONDS):
                (vector,) = await self.embedder.embed([query])
        except (RpdError, TimeoutError) as error:
            self._start_backoff(error)
            return []

        def read_chunks(connection: Connection) -> list[Chunk]:
            keys = self._find_nearest_keys(connection, branch_index, sign_bits, vector, limit)
            messages = branch_index.read_messages(connection, set(branch_index.iter_positions(seq for seq, _ in keys)))
            chunks = {
                branch_index.sources[position]: build_chunks(message, terms) for position, message in messages.items()
            }
            return [chunks[seq][chunk_index] for seq, chunk_index in keys]

        return await log.database.run_read(read_chunks)

    async def embed_new_messages(self, log: SessionLog, branch_index: BranchMessageIndex) -> None:
        """Embed the messages that have no vectors, oldest first."""
        sign_bits = await self._load_sign_bits(log, branch_index)
        pending_positions = [position for position, seq in enumerate(branch_index.sources) if seq not in sign_bits]
        try:
            for start in range(0, len(pending_positions), BATCH_SIZE):
                await self._embed_messages(log, branch_index, pending_positions[start : start + BATCH_SIZE])
        except RpdError as error:
            self._start_backoff(error)

    async def _embed_messages(
        self, log: SessionLog, branch_index: BranchMessageIndex, positions: Sequence[int]
    ) -> None:
        messages = await log.database.run_read(branch_index.read_messages, positions)
        chunks = {
            (branch_index.sources[position], chunk_index): f"{message.speaker}: {text}" if message.speaker else text
            for position, message in messages.items()
            for chunk_index, text in enumerate(split_into_chunks(message.text))
        }
        texts = list(chunks.values())
        vectors: list[Vector] = []
        for start in range(0, len(texts), BATCH_SIZE):
            vectors += await self.embedder.embed(texts[start : start + BATCH_SIZE])

        def store_vectors(connection: Connection) -> None:
            rows = [
                VectorRow(*key, _pack_sign_bits(vector), _encode_int8(vector))
                for key, vector in zip(chunks, vectors, strict=True)
            ]
            search_vectors.add_vectors(connection, log.tree_id, self.embedder.model, rows)

        await log.database.run_write(store_vectors)
        # A message corrected to empty text has no vectors. Mark it, so that it does not stay pending.
        empty_seqs = {branch_index.sources[position] for position in positions} - {seq for seq, _ in chunks}
        self._sign_bits[log] = self._sign_bits[log] | {seq: [] for seq in empty_seqs}

    async def _load_sign_bits(self, log: SessionLog, branch_index: BranchMessageIndex) -> dict[int, list[int]]:
        cached_bits = self._sign_bits.get(log, {})

        def read_sign_bits(connection: Connection) -> dict[int, list[int]]:
            first_missing_seq = min(set(branch_index.sources).difference(cached_bits), default=0)
            loaded_bits: dict[int, list[int]] = {}
            for seq, bits in (
                search_vectors.read_sign_bits(connection, log.tree_id, self.embedder.model, first_missing_seq)
                if first_missing_seq
                else ()
            ):
                loaded_bits.setdefault(seq, []).append(int.from_bytes(bits))
            return cached_bits | loaded_bits

        self._sign_bits[log] = await log.database.run_read(read_sign_bits)
        return self._sign_bits[log]

    def _find_nearest_keys(
        self,
        connection: Connection,
        branch_index: BranchMessageIndex,
        sign_bits: dict[int, list[int]],
        vector: Vector,
        limit: int,
    ) -> list[tuple[int, int]]:
        query_bits = int.from_bytes(_pack_sign_bits(vector))
        distances = (
            ((bits ^ query_bits).bit_count(), seq, chunk_index)
            for seq in branch_index.sources[:limit]
            for chunk_index, bits in enumerate(sign_bits.get(seq, ()))
        )
        keys = [(seq, chunk_index) for _, seq, chunk_index in nsmallest(MAX_CANDIDATES, distances)]
        stored_vectors = search_vectors.read_vectors(
            connection, branch_index.tree_id, self.embedder.model, {seq for seq, _ in keys}
        )
        # The server may have changed the model, and so the dimension count, without changing its name.
        keys = [key for key in keys if len(stored_vectors[key]) == len(vector)]
        return nsmallest(
            MAX_RESULTS, keys, key=lambda key: -_compute_similarity(vector, array("b", stored_vectors[key]))
        )

    def _start_backoff(self, error: Exception) -> None:
        self._backoff_until = time.monotonic() + BACKOFF_SECONDS
        logger.warning("embeddings_failed", cause=str(error) or "timed out", recall="keyword search only")


def _pack_sign_bits(vector: Vector) -> bytes:
    return int("".join("1" if value > 0 else "0" for value in vector), 2).to_bytes(len(vector) // 8 + 1)


def _encode_int8(vector: Vector) -> bytes:
    scale = 127 / (max(map(abs, vector)) or 1)
    return array("b", [round(value * scale) for value in vector]).tobytes()


def _compute_similarity(query: Vector, stored: Vector) -> float:
    """Return the cosine similarity times the norm of `query`, which is constant across candidates."""
    return float(sum(map(mul, query, stored, strict=False))) / (hypot(*stored) or 1)
