"""Shared logic of the `rp:turn` hooks: token budgets, deduplication and correction of earlier blocks."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rpd.game.macros import MACROS, expand_clock_macros, expand_macros
from rpd.inject.context import SessionMemo, format_bounded_list, limit_traces
from rpd.loop.events import Block, InjectionTrace
from rpd.loop.hooks import Offer, Step
from rpd.loop.reasons import CodedReason, Reason, split_reason
from rpd.text import estimate_tokens, truncate_text

CHANNEL = "rp:turn"
MIN_TRUNCATED_TOKENS = 60
MAX_OMITTED_TITLE_TOKENS = 60

# Values of `Block.revision` for a block that only retracts an earlier one.
GONE, STALE = "gone", "stale"

# By kind, the blocks verified as current. Reset when their origin or the macros change.
_verified_blocks: defaultdict[str, SessionMemo[dict[str, Block]]] = defaultdict(lambda: SessionMemo(lambda *_: {}))


class BlockSource(NamedTuple):
    """The content of a block before macro expansion."""

    id: str
    title: str
    text: str
    reason: Reason = ""


class InjectionBuilder:
    """Builds one hook's `Offer` for one step.

    The budget counts every applicable block, new or already in context, so that all fit after a compaction. A block's
    revision is its source's checksum and the number of tokens included.
    """

    def __init__(self, step: Step, kind: str, tool: str, budget: int) -> None:
        self._step = step
        self._prefix = f"{kind}:"
        self._kind = kind
        self._tool = tool
        self._budget = self._remaining_tokens = budget
        self._macros = step.thread.records[MACROS]
        self._blocks_in_context = step.thread.history.blocks_by_name
        self._blocks: dict[str, Block] = {}
        self._omitted: list[BlockSource] = []

    def add_untruncated(self, sources: Sequence[BlockSource]) -> None:
        for source in map(self._expand_macros, sources):
            if not self._try_add_source(source, estimate_tokens(source.text)):
                self.mark_omitted([source])

    def add_truncated(self, raw_sources: Iterable[BlockSource]) -> None:
        """Truncate the longest of `raw_sources` until all fit. If they still do not, omit the last ones."""
        sources = [self._expand_macros(source) for source in raw_sources]
        sizes = [estimate_tokens(source.text) for source in sources]
        title_tokens = sum(estimate_tokens(source.title) for source in sources)
        limit = max(_compute_size_limit(sizes, self._remaining_tokens - title_tokens), MIN_TRUNCATED_TOKENS)
        for source, size in zip(sources, sizes, strict=True):
            if not self._try_add_source(source, min(size, limit)):
                self.mark_omitted([source])

    def mark_omitted(self, sources: Sequence[BlockSource]) -> None:
        self._omitted += sources

    def correct_stale_blocks(self, origin: object, find_source: Callable[[str], BlockSource | None]) -> None:
        """Update the other blocks in context. `find_source` returns the source of an id in `origin`."""
        verified = _verified_blocks[self._kind](self._step, origin, self._macros)
        for name, existing in self._blocks_in_context.items():
            if name.startswith(self._prefix) and name not in self._blocks and verified.get(name) is not existing:
                self._correct_block(existing, find_source(name.removeprefix(self._prefix)))
                if name not in self._blocks:
                    verified[name] = existing

    def build_offer(self) -> Offer:
        blocks = list(self._blocks.values())
        missing = [source for source in self._omitted if not self._is_in_context(source)]
        if missing:
            titles = (expand_macros(source.title, self._macros) for source in missing)
            text = f"{format_bounded_list(titles, len(missing), MAX_OMITTED_TITLE_TOKENS)[0]}. Read with {self._tool}."
            reason = CodedReason("left_out", {"kind": self._kind})
            blocks.append(Block(CHANNEL, f"{self._kind}-cut", "Left out for space", text, "").with_reason(reason))
        budget: dict[str, int | Reason] = {"kind": self._kind, "tokens": self._budget}
        omissions = ((source.title, CodedReason("cut", budget | {"cause": source.reason})) for source in missing)
        traces = (InjectionTrace(title, *split_reason(reason)) for title, reason in omissions)
        return Offer(blocks, limit_traces(traces, len(missing), CodedReason("over", budget)))

    def _correct_block(self, existing: Block, source: BlockSource | None) -> None:
        if existing.revision == GONE:
            return
        if source is None:
            self._withdraw_block(existing, GONE, "No longer applies. Disregard the copy above.", "removed")
        elif existing.revision != STALE and not _is_current(existing, source := self._expand_macros(source)):
            source = source._replace(reason="edited since it was sent")
            if not self._try_add_source(source, estimate_tokens(source.text)):
                advice = f"Changed since the copy above. Read it with {self._tool}."
                self._withdraw_block(existing, STALE, advice, "edited, and too long to send again")

    def _try_add_source(self, source: BlockSource, tokens: int) -> bool:
        """Add the first `tokens` tokens of `source`. Return False if they exceed the remaining budget."""
        cost = tokens + estimate_tokens(source.title)
        if cost > self._remaining_tokens:
            return False
        self._remaining_tokens -= cost
        name = self._prefix + source.id
        existing = self._blocks_in_context.get(name)
        if existing and _is_current(existing, source) and int(existing.revision.partition(":")[2]) >= tokens:
            self._blocks[name] = existing.with_reason(source.reason)
        else:
            self._blocks[name] = self._build_block(name, source, tokens)
        return True

    def _build_block(self, name: str, source: BlockSource, tokens: int) -> Block:
        text, reason = source.text, source.reason
        if (size := estimate_tokens(text)) > tokens:
            marker = f"… (clipped; {self._tool} reads the rest)"
            text = truncate_text(text, tokens - estimate_tokens(marker), marker)
            reason = CodedReason("clipped", {"cause": reason, "size": size, "tokens": tokens, "kind": self._kind})
        title, text = (
            expand_clock_macros(template, self._step.now) if "{{" in template else template
            for template in (source.title, text)
        )
        if (existing := self._blocks_in_context.get(name)) and existing.title != title:
            text = f"(Replaces [{existing.title}].)\n{text}"
        return Block(CHANNEL, name, title, text, "", f"{_compute_checksum(source)}:{tokens}").with_reason(reason)

    def _withdraw_block(self, existing: Block, revision: str, text: str, reason: str) -> None:
        self._blocks[existing.name] = replace(existing, text=text, revision=revision).with_reason(reason)

    def _is_in_context(self, source: BlockSource) -> bool:
        name = self._prefix + source.id
        block = self._blocks.get(name) or self._blocks_in_context.get(name)
        return block is not None and block.revision not in (GONE, STALE)

    def _expand_macros(self, source: BlockSource) -> BlockSource:
        title, text = expand_macros(source.title, self._macros), expand_macros(source.text, self._macros)
        return BlockSource(source.id, title, text, source.reason)


def _compute_size_limit(sizes: Sequence[int], budget: int) -> int:
    """Return the largest per-item limit at which `sizes` sum to at most `budget`."""
    for index, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - index)
        if size > share:
            # Round down, so that a small change in one block does not lengthen and resend another.
            return share - share % MIN_TRUNCATED_TOKENS
        budget -= size
    return max(sizes, default=0)


def _is_current(existing: Block, source: BlockSource) -> bool:
    return existing.revision.startswith(f"{_compute_checksum(source)}:")


def _compute_checksum(source: BlockSource) -> int:
    return zlib.crc32(f"{source.title}\n{source.text}".encode(errors="replace"))
