"""`rp:lore`: inject the world book entries that this turn activates."""

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.lore.book import WorldBook
from rpd.game.lore.selection import ActivatedEntry, select_turn_entries
from rpd.game.macros import MACROS, expand_macros
from rpd.inject.builder import BlockSource, InjectionBuilder
from rpd.inject.context import get_world_book, list_recent_messages
from rpd.inject.system_section import get_system_section_info
from rpd.loop.hooks import Offer, Step, StepHook
from rpd.loop.reasons import CodedReason, Reason

BUDGET_FRACTION = 0.22
KIND = "lore"
BLOCK_PREFIX = f"{KIND}:"


async def _build_offer(step: Step) -> Offer:
    book, section_info, state = await get_world_book(step), await get_system_section_info(step), step.thread
    budget = section_info.compute_budget(step, BUDGET_FRACTION)
    selection = select_turn_entries(
        book,
        step.input,
        list_recent_messages(step)[::-1],
        token_budget=budget,
        system_ids=section_info.lore_ids,
        expand=lambda text: expand_macros(text, state.records[MACROS]),
        create_rng=lambda title: DeterministicRandom(step.log.id.encode(), "lore", state.turn, title),
    )
    builder = InjectionBuilder(step, KIND, "rp_lore", budget)
    builder.add_untruncated([_build_source(activated) for activated in selection.included])
    builder.mark_omitted([_build_source(activated) for activated in selection.omitted])
    builder.correct_stale_blocks(book, lambda id: _find_source(book, id))
    return builder.build_offer()


def _build_source(activated: ActivatedEntry) -> BlockSource:
    return BlockSource(activated.id, activated.entry.title, activated.entry.text, _build_reason(activated))


def _build_reason(activated: ActivatedEntry) -> Reason:
    if activated.cause != "constant":
        return CodedReason(activated.cause, {"key": activated.key, "source": activated.source})
    return "constant" if activated.entry.prob == 100 else CodedReason("chance", {"percent": activated.entry.prob})


def _find_source(book: WorldBook, id: str) -> BlockSource | None:
    section = book.index.sections.get(id)
    return BlockSource(id, section.entry.title, section.entry.text) if section and section.entry.text else None


LORE_HOOK = StepHook("rp:lore", _build_offer)
