"""The hooks that a preset gets if it has dice or state."""

from collections.abc import Callable
from functools import partial

from rpd.config.presets import Preset
from rpd.features.narration_check.checker import NarrationChecker
from rpd.features.narration_check.context import build_turn_context
from rpd.features.narration_check.guards import create_call_guard, create_loop_hook
from rpd.features.narration_check.views import NAME
from rpd.loop.hooks import Hook, ResponseHook, SentenceChecker, Step
from rpd.sessions.extensions import ExcludedTopics
from rpd.sessions.multiplayer.tools import TableRegistry
from rpd.sessions.services import Services

GAME_TOOLS = frozenset({"rp_random", "rp_state", "resolve_actions"})


def create_hooks(services: Services, preset: Preset) -> list[Hook]:
    def get_mode() -> str:
        # The demo's text is fixed, so a retry cannot change it.
        return "off" if services.models.is_demo else services.config.settings.narration_check

    async def prepare_checker(step: Step) -> Callable[[], SentenceChecker] | None:
        if get_mode() == "off":
            return None
        sources = services.registry.list_extensions(ExcludedTopics)
        topics = [topic for source in sources for topic in await source.list_topics(step)]
        table = services.get_singleton(TableRegistry).tables_by_session.get(step.log.id)
        seat_characters = [seat.character_name for seat in table.seats.values()] if table else []
        return partial(NarrationChecker, await build_turn_context(step, seat_characters, topics))

    if GAME_TOOLS.isdisjoint(preset.tools):
        return []
    response_hook = ResponseHook(NAME, prepare_checker, lambda: get_mode() == "on")
    return [response_hook, create_call_guard(NAME, get_mode), create_loop_hook()]
