"""This node's view of one session's table: seats, rules, presence and the current round."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate

from sqlalchemy import Connection

from rpd.loop.events import Event, MessageEvent
from rpd.loop.log import SessionLog
from rpd.loop.peers import CHANGED_TOPIC
from rpd.sessions.broadcaster import UpdateBroadcaster
from rpd.sessions.multiplayer import rounds
from rpd.sessions.multiplayer.prompts import PromptService
from rpd.sessions.multiplayer.rate_limits import RateLimiter
from rpd.sessions.multiplayer.updates import PendingCheck, SeatStatus, TableChatUpdate, TableStatus
from rpd.sessions.multiplayer.viewer import HOST_SEAT_ID, Viewer, build_seat_closed_error
from rpd.sessions.multiplayer.visibility import VisibilityFilter
from rpd.sessions.tool_views import ToolViewIndex
from rpd.sessions.turn_scheduler import TurnScheduler
from rpd.store import seats
from rpd.store.seats import Seat, TableChatMessage, TableRules

CHECK_TOPIC = "check"
TYPING_TOPIC = "table_typing"
PRESENCE_TTL_SECONDS = 60.0
"""Long enough to cover a phone's screen lock or a brief switch to another app."""
PRESENCE_WRITE_INTERVAL_SECONDS = 20.0
TYPING_TTL_SECONDS = 4.0
MAX_CHAT_MESSAGES = 30


class MultiplayerTable:
    def __init__(
        self, log: SessionLog, broadcaster: UpdateBroadcaster, scheduler: TurnScheduler, tool_views: ToolViewIndex
    ) -> None:
        self.log = log
        self._tool_views = tool_views
        self.rules = TableRules()
        self.seats: Mapping[str, Seat] = {}
        """Empty until a player is invited. The host's seat is first."""
        self.rate_limiter = RateLimiter(log.peers)
        self.change_listeners: set[Callable[[], None]] = set()
        """Called when the seats or the rules may have changed."""
        self._broadcaster = broadcaster
        self._scheduler = scheduler
        self._typing_until: dict[str, float] = {}
        self._load_lock = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False
        self.prompts = PromptService(self, broadcaster)
        scheduler.select_messages, scheduler.on_pending_change = self._select_turn_messages, self.publish_status
        log.listeners.append(self.publish_status)
        log.peers.subscribe_to_topic(TYPING_TOPIC, self._on_typing)

    @property
    def pending_messages(self) -> list[MessageEvent]:
        return list(self._scheduler.pending_messages.values())

    def get_visibility_filter(self, viewer: Viewer) -> VisibilityFilter:
        sees_all = viewer.is_host and not self.rules.hide_spoilers
        return VisibilityFilter(viewer.seat, viewer.is_host, sees_all, self._tool_views)

    def get_player_filter(self, seat: str = "") -> VisibilityFilter:
        """Return the filter for a player in `seat` or, if `seat` is empty, for what all players see."""
        return VisibilityFilter(seat, is_host=False, sees_all=False, tool_views=self._tool_views)

    def is_authorized(self, viewer: Viewer) -> bool:
        seat = self.seats.get(viewer.seat)
        return viewer.is_host or (seat is not None and seat.digest == viewer.digest)

    def find_seat(self, viewer: Viewer) -> Seat | None:
        """Return None for the host of a solo game. Raises `Unauthorized` if the viewer's token was revoked."""
        if not self.is_authorized(viewer):
            raise build_seat_closed_error()
        return self.seats.get(viewer.seat)

    async def load_from_database(self) -> None:
        async with self._load_lock:
            self.rules, seat_rows, chat_messages = await self.log.database.run_read(_read_table, self.log.id)
            self.seats = {seat.id: seat for seat in sorted(seat_rows, key=lambda seat: seat.id != HOST_SEAT_ID)}
        for listener in list(self.change_listeners):
            listener()
        if self.seats:
            self._broadcaster.publish_retained(TableChatUpdate(tuple(chat_messages)))
        self._publish_and_schedule()

    async def apply_write[**P, T](
        self, write: Callable[Concatenate[Connection, str, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `write` with the session's id, and make every node reload the table."""
        result = await self.log.database.run_write(write, self.log.id, *args, **kwargs)
        self.log.peers.publish_to_peers(CHANGED_TOPIC)
        await self.load_from_database()
        return result

    async def record_presence(self, viewer: Viewer) -> None:
        """Persist presence, so that a round waits for the same seats after a restart and on every node."""
        seat, now = self.seats.get(viewer.seat), time.time()
        if seat and now - seat.seen_at > PRESENCE_WRITE_INTERVAL_SECONDS:
            await self.apply_write(seats.update_seat, seat.id, seen_at=now)

    def set_typing(self, seat: Seat) -> None:
        if self._typing_until.get(seat.id, 0) - time.time() < TYPING_TTL_SECONDS - 1:
            self.log.peers.publish_message(TYPING_TOPIC, [seat.id, TYPING_TTL_SECONDS])

    def end_typing(self, seat: Seat) -> None:
        if self._typing_until.get(seat.id, 0) > time.time():
            self.log.peers.publish_message(TYPING_TOPIC, [seat.id, 0])

    def build_status(self) -> TableStatus:
        now, pending = time.time(), self.pending_messages
        acted_seat_ids = {message.seat for message in pending if not message.audience}
        people = (
            SeatStatus(
                seat.id,
                seat.name,
                seat.character,
                present=_is_present(seat, now),
                away=seat.away,
                acted=seat.id in acted_seat_ids,
                typing=self._typing_until.get(seat.id, 0) > now,
            )
            for seat in self.seats.values()
        )
        ends_at = rounds.compute_round_deadline(pending, self.rules)
        dice_hash = hashlib.sha256(self.log.dice_secret).hexdigest()
        return TableStatus(tuple(people), self.rules.rounds, ends_at, self.find_pending_check(), dice_hash)

    def find_pending_check(self) -> PendingCheck | None:
        state = self.log.state
        if state.asked is None or state.asked.topic != CHECK_TOPIC:
            return None
        return PendingCheck(state.asked_at, **state.asked.details, audience=state.audience)

    def publish_status(self, _events: Sequence[Event] = ()) -> None:
        if self.seats and not self._closed:
            status = self.build_status()
            self._broadcaster.publish_retained(status)
            self._schedule_timer(status.round_ends_at)

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()

    def _select_turn_messages(self, pending: Mapping[str, MessageEvent]) -> list[str]:
        now = time.time()
        expected_seats = [seat.id for seat in self.seats.values() if _is_present(seat, now) and not seat.away]
        return rounds.select_turn_messages(pending, self.rules, expected_seats, now)

    def _publish_and_schedule(self) -> None:
        self.publish_status()
        if self.seats:
            self._scheduler.schedule_if_due()

    def _schedule_timer(self, round_ends_at: float | None) -> None:
        """Schedule a timer for the earliest of `round_ends_at`, a presence expiry and a typing expiry."""
        now, presence_expiries = time.time(), (seat.seen_at + PRESENCE_TTL_SECONDS for seat in self.seats.values())
        delays = [
            deadline - now
            for deadline in (round_ends_at or 0, *presence_expiries, *self._typing_until.values())
            if deadline > now
        ]
        loop = asyncio.get_running_loop()
        # An earlier timer is retained, because it may be overdue.
        if delays and (self._timer is None or loop.time() + min(delays) < self._timer.when()):
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_later(min(delays), self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._publish_and_schedule()

    def _on_typing(self, message: list[Any]) -> None:
        seat_id, ttl_seconds = message
        self._typing_until[seat_id] = time.time() + ttl_seconds
        self.publish_status()


def _is_present(seat: Seat, now: float) -> bool:
    return now < seat.seen_at + PRESENCE_TTL_SECONDS


def _read_table(connection: Connection, session_id: str) -> tuple[TableRules, list[Seat], list[TableChatMessage]]:
    rules = seats.find_rules(connection, session_id)
    if rules is None:
        return TableRules(), [], []
    return (
        rules,
        seats.list_seats(connection, session_id),
        seats.list_chat_messages(connection, session_id, MAX_CHAT_MESSAGES),
    )
