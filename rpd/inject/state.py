"""`rp:state`: inject the game state, with one block for each independently changing section."""

from rpd.game.state import facts
from rpd.game.state.rendering import render_state_sections
from rpd.inject.builder import CHANNEL, BlockSource, InjectionBuilder
from rpd.inject.context import SessionMemo, get_game_state
from rpd.inject.system_section import get_system_section_info
from rpd.loop.events import Block
from rpd.loop.hooks import Offer, Step, StepHook
from rpd.loop.reasons import CodedReason
from rpd.loop.session_state import SessionState

BUDGET_FRACTION = 0.15
TURNS_BEFORE_REMINDER = 6


async def _build_offer(step: Step) -> Offer:
    state = get_game_state(step)
    onstage, offstage = _build_sources(step, state)
    builder = InjectionBuilder(
        step, "state", "rp_state get", (await get_system_section_info(step)).compute_budget(step, BUDGET_FRACTION)
    )
    builder.add_truncated(onstage.values())
    builder.add_truncated(offstage.values())
    builder.correct_stale_blocks(state, lambda id: onstage.get(id) or offstage.get(id))
    offer = builder.build_offer()
    return Offer([*offer.blocks, *_build_reminder(step.thread)], offer.omitted)


@SessionMemo
def _build_sources(state: facts.GameState) -> tuple[dict[str, BlockSource], dict[str, BlockSource]]:
    onstage: dict[str, BlockSource] = {}
    offstage: dict[str, BlockSource] = {}
    for part in render_state_sections(state.resolve_facts().values()):
        source = BlockSource(part.id, part.title, part.text, "the state of play")
        (offstage if part.is_absent else onstage)[part.id] = source
    return onstage, offstage


def _build_reminder(state: SessionState) -> list[Block]:
    """Return one reminder for each period without a state change.

    An imported chat starts after the turn on which the reminder is due, so it gets one in its first request.
    """
    last_changed_turn = state.changed_in_turn.get(facts.STATE, 0)
    overdue_turns = state.turn - last_changed_turn - TURNS_BEFORE_REMINDER
    if overdue_turns < 0 or (overdue_turns > 0 and state.frame):
        return []
    description = f"has not changed since turn {last_changed_turn}" if last_changed_turn else "has not been updated"
    text = f"The state {description}. If the story has moved on, record it with rp_state."
    reason = CodedReason("quiet", {"description": description})
    return [Block(CHANNEL, "state-reminder", "Reminder", text, "").with_reason(reason)]


STATE_HOOK = StepHook("rp:state", _build_offer)
