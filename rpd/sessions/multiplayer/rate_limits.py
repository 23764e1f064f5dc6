"""Sliding-window rate limits per seat. Every node that has the session open counts each use."""

import time
from collections import defaultdict, deque
from math import ceil

from rpd.errors import TooMany
from rpd.loop.peers import Peers

USAGE_TOPIC = "table_used"
WINDOW_SECONDS = 60


class RateLimiter:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._timestamps: defaultdict[str, deque[float]] = defaultdict(deque)
        peers.subscribe_to_topic(USAGE_TOPIC, self._record_use)

    def acquire(self, seat_id: str, action_name: str, max_per_minute: int) -> None:
        key = f"{seat_id} {action_name}"
        timestamps = self._get_recent_timestamps(key)
        if len(timestamps) >= max_per_minute:
            retry_seconds = ceil(timestamps[-max_per_minute] + WINDOW_SECONDS - time.monotonic())
            raise TooMany(
                "too_fast", f"A seat has {max_per_minute} {action_name} a minute. Wait {retry_seconds} seconds."
            )
        self._peers.publish_message(USAGE_TOPIC, key)

    def _record_use(self, key: str) -> None:
        self._get_recent_timestamps(key).append(time.monotonic())

    def _get_recent_timestamps(self, key: str) -> deque[float]:
        timestamps = self._timestamps[key]
        while timestamps and timestamps[0] <= time.monotonic() - WINDOW_SECONDS:
            timestamps.popleft()
        return timestamps
