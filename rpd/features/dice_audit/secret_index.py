"""Finds the closed secret that was active for a roll."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from rpd.formats.bundle_manifest import BundleDiceSecret


def hash_secret(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


class DiceSecretIndex:
    def __init__(self, closed_secrets: Sequence[BundleDiceSecret]) -> None:
        self._closed_secrets = closed_secrets
        self._max_closed_seqs = list(accumulate((entry.closed_after for entry in closed_secrets), max))
        # A restored fork lists its inherited secrets twice.
        self.secrets = list(dict.fromkeys(entry.secret for entry in closed_secrets if entry.secret))

    def find_secret(self, seq: int) -> bytes | None:
        """Return the first secret closed at or after the event `seq`. It is empty if a backup withheld it."""
        index = bisect_left(self._max_closed_seqs, seq)
        return self._closed_secrets[index].secret if index < len(self._closed_secrets) else None
