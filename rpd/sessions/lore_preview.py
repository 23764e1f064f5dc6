"""Previews the lore entries that a text activates, using the same hooks as a real turn."""

from dataclasses import dataclass, replace

from rpd.errors import RpdError
from rpd.inject.lore import BLOCK_PREFIX, LORE_HOOK
from rpd.inject.system_section import SYSTEM_SECTION_HOOK
from rpd.loop.events import InjectionTrace, RequestPrefix
from rpd.loop.history import History
from rpd.loop.hooks import Step
from rpd.loop.prepare import prepare_step
from rpd.loop.reasons import CodedReason
from rpd.loop.session_state import SessionState
from rpd.sessions.session import Session
from rpd.text import estimate_tokens


@dataclass(frozen=True)
class LoreActivation:
    id: str
    title: str
    reason: str
    tokens: int
    coded_reason: CodedReason | None


@dataclass(frozen=True)
class LorePreview:
    fired: list[LoreActivation]
    cut: tuple[InjectionTrace, ...]
    constant: list[str]
    """The titles of the entries in the system section, which need no key."""


@dataclass(frozen=True)
class _DryRunStep(Step):
    """The first step of a turn that is never run."""

    @property
    def thread(self) -> SessionState:
        state = self.log.state
        # With no injected block in the history, the hook offers every activated entry and no corrections.
        chat_entries = tuple(entry for entry in state.history.entries if not entry.blocks)
        return replace(state, turn=state.turn + 1, history=History(chat_entries, state.history.past))


async def preview_lore(session: Session, text: str) -> LorePreview:
    """Select lore as if `text` started the next turn, applying recent messages, probabilities and the budget.

    Logs nothing.
    """
    model = await session.services.models.get_current_model()
    context_window = session.compactor.get_context_window(model)
    hooks = tuple(hook for hook in session.agent.hooks if hook.name in (SYSTEM_SECTION_HOOK.name, LORE_HOOK.name))
    agent = replace(session.agent, hooks=hooks)
    step = _DryRunStep(session.log, text, agent.get_available_tokens(context_window), session.services.now())
    async with session.log.write_lock:
        await session.ingest_file_edits()
        step_event = await prepare_step(agent, step, model.name, context_window, is_first_step=True)
        constant_titles = _list_constant_titles(step_event.frame or session.log.state.frame)
    if step_event.faults:
        raise RpdError(step_event.faults[0].code, step_event.faults[0].message)
    activations = [
        LoreActivation(
            block.name.removeprefix(BLOCK_PREFIX),
            block.title,
            block.reason,
            estimate_tokens(block.text),
            block.coded_reason,
        )
        for block in step_event.blocks
        if block.name.startswith(BLOCK_PREFIX)
    ]
    return LorePreview(activations, step_event.cut, constant_titles)


def _list_constant_titles(request_prefix: RequestPrefix | None) -> list[str]:
    sections = request_prefix.sections if request_prefix else ()
    return [trace.title for section in sections for trace in section.holds if trace.reason == "constant"]
