"""A reproducible random number generator that is unpredictable without its key."""

import hmac
import json
from itertools import count

ROLL_COUNTERS = "dice"
"""The records collection that counts each actor's rolls in the turn."""


class DeterministicRandom:
    """Sample `n` is HMAC-SHA256(key, JSON of [*labels, n]), read as a big-endian integer."""

    def __init__(self, key: bytes, *labels: str | int) -> None:
        self._key = key
        self._labels = labels
        self._counter = count()

    def randbelow(self, limit: int) -> int:
        """Return an integer in [0, `limit`). With 256 bits per sample, the modulo bias is negligible."""
        message = json.dumps([*self._labels, next(self._counter)]).encode()
        return int.from_bytes(hmac.digest(self._key, message, "sha256")) % limit

    def generate_float(self) -> float:
        """Return a float in [0, 1)."""
        return self.randbelow(2**53) / 2**53
