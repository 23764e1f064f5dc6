"""History operations: regenerate, edit, correct, rewind and switch branch."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rpd.errors import Conflict, Invalid, NotFound
from rpd.loop import branches
from rpd.loop.compaction import Compactor
from rpd.loop.events import CorrectionEvent
from rpd.loop.log import SessionLog
from rpd.loop.patches import GetPolicy
from rpd.sessions.turn_scheduler import TurnHandle, TurnScheduler
from rpd.sessions.updates import Message, extract_messages

MAX_LISTED_BRANCHES = 100


class Timeline:
    def __init__(
        self, log: SessionLog, scheduler: TurnScheduler, compactor: Compactor, get_patch_policy: GetPolicy
    ) -> None:
        self.get_patch_policy = get_patch_policy
        self._log = log
        self._scheduler = scheduler
        self._compactor = compactor

    async def regenerate_turn(self) -> TurnHandle:
        """Rerun the latest turn with the same dice results. This also retries a failed turn."""
        async with self.lock_between_turns():
            await branches.restart_turn(self._log, self._log.state.turn, self.get_patch_policy)
            return self._scheduler.run_open_turn()

    async def edit_message(self, message_id: int, text: str) -> TurnHandle:
        """Replace the text of a player's message, and rerun its turn on a new branch."""
        async with self.lock_between_turns():
            message = await self._read_message(message_id)
            if message.role != "player":
                raise Invalid("not_a_player_message", "To change the DM's words, correct them and rewind there.")
            await branches.restart_turn(self._log, message.turn, self.get_patch_policy, (message_id, text))
            return self._scheduler.run_open_turn()

    async def correct_message(self, message_id: int, text: str) -> None:
        """Replace the text of any message. Later turns are retained."""
        async with self.lock_between_turns():
            await self._read_message(message_id)
            await self._log.append_events(CorrectionEvent(message_id, text))

    async def correct_summary(self, text: str, expected_head: int | None = None) -> None:
        """Replace the summary. `expected_head` is the head at which the user read it."""
        async with self.lock_between_turns():
            compacted_history = self._log.state.history.past
            if compacted_history is None or not compacted_history.summary_seq:
                raise NotFound("no_summary", "Nothing has been summarised yet. Pin a fact to make it stay.")
            if (
                expected_head is not None
                and (await self._log.load_state_or_empty(expected_head)).history.past != compacted_history
            ):
                raise Conflict("stale", f"The summary changed after event {expected_head}. Reload it and retry.")
            await self._log.append_events(CorrectionEvent(compacted_history.summary_seq, text))

    async def rewind_to_turn(self, turn: int) -> None:
        async with self.lock_between_turns():
            await branches.rewind_to_turn(self._log, turn, self.get_patch_policy)

    async def switch_branch(self, event_id: int) -> None:
        """Switch to `event_id`, the id of a branch or of a version of a turn."""
        async with self.lock_between_turns():
            await branches.switch_branch(self._log, event_id, self.get_patch_policy)

    async def list_branches(self) -> list[branches.Branch]:
        return await branches.list_branches(self._log, MAX_LISTED_BRANCHES)

    @asynccontextmanager
    async def lock_between_turns(self) -> AsyncIterator[None]:
        """Block new turns and cancel any running compaction, so that no summary of the old history is stored later."""
        async with self._scheduler.lock_between_turns():
            await self._compactor.cancel_compaction()
            yield

    async def _read_message(self, message_id: int) -> Message:
        messages = extract_messages(await self._log.read_branch_events(after=message_id - 1, before=message_id + 1), {})
        if not messages:
            raise NotFound("message_not_found", f"There is no message {message_id} on the current branch.")
        return messages[0]
