"""Inject earlier passages when the input refers to content that is no longer in the context window."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rpd.inject.context import get_roster
from rpd.loop.events import Block
from rpd.loop.history import History
from rpd.loop.hooks import Offer, Step, StepHook
from rpd.loop.recall.passages import Chunk, estimate_char_count, fit_passages
from rpd.loop.recall.search import MAX_QUERY_CHARS, Passage, Recall
from rpd.loop.recall.terms import build_query_weights, extract_key_terms, extract_new_terms, extract_terms

TOKEN_BUDGET_DIVISOR, MAX_RECALL_TOKENS, MAX_CHUNKS = 20, 400, 8
# Minimum scores for automatic injection. A term that occurs once in the log scores about 1.
MIN_TERM_SCORE, MIN_HINTED_TERM_SCORE, MIN_NAME_SCORE = 1.3, 0.75, 0.45
BLOCK_NAME = "recall"

_EXPLICIT_PAST_REFERENCE = re.compile(
    r"\b(remember|recall|remind me|forgot|forgotten|i forget|earlier|ago|last time|back (when|then)"
    r"|think back|(didn|wasn|weren)['’]t (we|i|you|s?he|they|there))\b|\bagain\?"
    r"|\b(what(?! was that)|where|when|who|why|how|which)\b[^.?!,]{0,30}\b(did|was|were|had)\b[^.?!]{0,200}\?"
    r"|[记記]得|回想|回[忆憶]|想起|(?<![别別])忘了|[当當][初时時]|那[时時]|上[次回]|先前|早先|[来來][着著]"
    r"|[说說提][过過]|[之以]前(?![，,])",
    re.IGNORECASE,
)
# "The key we found" refers to the past, but possibly to a recent turn.
_IMPLICIT_PAST_REFERENCE = re.compile(
    r"\bthe( \w+){1,3} (we|i|you|s?he|they) (\w+ed|found|met|saw|heard|took|gave|left|hid|made|got|had)\b"
    r"|[过過到给給]的",
    re.IGNORECASE,
)
# Chinese has no capitals, but a surname often comes with a form of address.
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁任沈"
    "姚卢姜崔钟谭陆汪范金石廖贾夏韦方白邹孟熊秦邱江尹薛段雷侯龙史陶黎贺顾毛郝龚邵万钱严武戴莫孔柳萧楚"
)
_HONORIFICS = "先生|夫人|小姐|姑娘|公子|大人|将军|掌柜|老板|师[父傅]|长老|道长|婆婆|大[侠哥姐娘爷]|[伯叔婶嫂]"
_NAME = re.compile(rf"(?<=[\w,] )[A-Z]\w+|[{_SURNAMES}](?={_HONORIFICS}).")


def create_recall_hook(recall: Recall) -> StepHook:
    async def build_offer(step: Step) -> Offer:
        history = step.thread.history
        if history.past is None:
            return Offer()
        top_chunks = (await _find_referenced_chunks(recall, step))[:MAX_CHUNKS]
        chunks = [chunk for chunk in top_chunks if not _is_in_context(chunk, history)]
        tokens = min(step.available_tokens // TOKEN_BUDGET_DIVISOR, MAX_RECALL_TOKENS)
        passages = fit_passages(chunks, estimate_char_count(tokens, "".join(chunk.text for chunk in chunks)))
        return Offer([_build_block(passages)] if passages else [])

    return StepHook("rp:recall", build_offer)


async def _find_referenced_chunks(recall: Recall, step: Step) -> Sequence[Chunk]:
    """Return chunks that the input refers to explicitly, or by rare terms or names absent from the context."""
    state, text = step.thread, step.input[-MAX_QUERY_CHARS:]
    before_seq = next((entry.seq for entry in state.history.entries), state.head + 1)
    context_terms = [
        _extract_term_set(entry.spoken) for entry in state.history.iter_transcript_reversed() if entry.turn < state.turn
    ]
    keys = extract_key_terms(text)
    # "What did she say?" refers to the last exchange.
    if keys <= set().union(*context_terms[:2]):
        return []
    if _EXPLICIT_PAST_REFERENCE.search(text):
        return (
            await recall.rank_chunks(step.log, build_query_weights(text), vector_query=text, before=before_seq)
        ).chunks
    known_terms = {term for term in keys if any(term in terms for terms in context_terms)}
    mentioned_names = [*_NAME.findall(text), *(name for _, name in get_roster(step).find_mentions(text))]
    new_names = extract_new_terms(" ".join(mentioned_names), known_terms)
    ranking = await recall.rank_chunks(
        step.log, dict.fromkeys(extract_new_terms(text, known_terms) | new_names, 1.0), before=before_seq
    )
    name_weights = {term: ranking.term_weights.get(term, 0) for term in new_names}
    min_score = MIN_HINTED_TERM_SCORE if _IMPLICIT_PAST_REFERENCE.search(text) else MIN_TERM_SCORE
    return [
        chunk
        for chunk in ranking.chunks
        if chunk.compute_score(ranking.term_weights) >= min_score or chunk.compute_score(name_weights) >= MIN_NAME_SCORE
    ]


@lru_cache(maxsize=1000)
def _extract_term_set(text: str) -> frozenset[str]:
    return frozenset(extract_terms(text))


def _is_in_context(chunk: Chunk, history: History) -> bool:
    text, line = chunk.text.strip(), " ".join(chunk.text.split())
    return any(
        text in entry.spoken or any(block.name == BLOCK_NAME and line in block.text for block in entry.blocks)
        for entry in history.entries
    )


def _build_block(passages: Sequence[Passage]) -> Block:
    text = "\n".join(passage.format_citation() for passage in sorted(passages, key=lambda passage: passage.seq))
    reason = "the input points at turns that have left the window"
    return Block("rp:turn", BLOCK_NAME, "Recalled from earlier turns", text, reason)
