"""Suspends a tool call until one player answers a yes-or-no question. Anything but explicit acceptance declines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rpd.errors import NotFound
from rpd.game.names import normalize_name
from rpd.loop.events import Event, InputProvidedEvent, InputRequestedEvent
from rpd.loop.input_requests import submit_input, wait_for_input, was_input_requested
from rpd.loop.log import SessionLog
from rpd.sessions.broadcaster import PendingPrompt, UpdateBroadcaster
from rpd.sessions.multiplayer.viewer import HOST_SEAT_ID, Viewer
lazy from rpd.sessions.multiplayer.table import MultiplayerTable

PROMPT_TOPIC = "prompt"
PROMPT_TIMEOUT_SECONDS = 120.0


def find_prompt_answer(log: SessionLog, key: str) -> bool | None:
    """Return whether the prompt `key` was accepted, or None if it has no answer."""
    answers, answer_key = log.state.answers, InputRequestedEvent(key, PROMPT_TOPIC, {}).key
    return answers[answer_key] == {"accept": True} if answer_key in answers else None


class PromptService:
    def __init__(self, table: MultiplayerTable, broadcaster: UpdateBroadcaster) -> None:
        self._table = table
        self._log = table.log
        self._broadcaster = broadcaster
        self._publish_prompts()
        self._log.listeners.append(self._publish_prompts)

    async def request_confirmation(
        self, key: str, character: str, text: str, context: Sequence[str], details: Mapping[str, Any]
    ) -> bool:
        """Ask the player of `character`, or the host if it has none. Declines at once if they cannot answer.

        The caller must not hold the log's write lock.
        """
        seats = (
            seat
            for seat in self._table.seats.values()
            if normalize_name(seat.character_name) == normalize_name(character)
        )
        seat = next(seats, None)
        seat_id = seat.id if seat else HOST_SEAT_ID
        request = InputRequestedEvent(
            key, PROMPT_TOPIC, {"seat": seat_id, "text": text, "context": list(context), "details": details}
        )
        if seat and seat_id != HOST_SEAT_ID:
            can_answer = not seat.away and self._log.state.audience in ("", seat_id)
        else:
            can_answer = bool(self._broadcaster.host_subscriber_count) or await self._log.peers.has_remote_subscribers()
        if not (can_answer or was_input_requested(self._log, request)):
            await self._log.append_events(InputProvidedEvent(request.key))
            return False
        rules = self._table.rules
        await wait_for_input(self._log, request, (rules.rounds and rules.round_seconds) or PROMPT_TIMEOUT_SECONDS)
        return bool(find_prompt_answer(self._log, key))

    def list_prompts(self, viewer: Viewer) -> list[PendingPrompt]:
        visibility = self._table.get_visibility_filter(viewer)
        return list(filter(visibility.can_answer_prompt, self._broadcaster.waiting.prompts))

    async def answer_prompt(self, viewer: Viewer, prompt_id: int, accept: bool) -> None:
        if all(prompt.id != prompt_id for prompt in self.list_prompts(viewer)):
            raise NotFound("question_not_found", f"Prompt {prompt_id} is not waiting for you.")
        await submit_input(self._log, PROMPT_TOPIC, prompt_id, {"accept": accept})

    def _publish_prompts(self, _events: Sequence[Event] = ()) -> None:
        state = self._log.state
        prompts: tuple[PendingPrompt, ...] = ()
        if state.asked and state.asked.topic == PROMPT_TOPIC:
            seat, text, context, details = (
                state.asked.details[name] for name in ("seat", "text", "context", "details")
            )
            prompts = (PendingPrompt(state.asked_at, seat, text, tuple(context), state.audience, details),)
        if prompts != self._broadcaster.waiting.prompts:
            self._broadcaster.set_waiting(replace(self._broadcaster.waiting, prompts=prompts))
