"""Caches a value derived from an immutable object while that object is referenced elsewhere."""

import sys
import threading

# The references from the cache's own tuple and from the argument of `getrefcount`.
_OWN_REFERENCES = 2


class IdentityCache[Value]:
    """A thread-safe cache keyed by identity. Values must not reference their keys.

    A dict does not support weak references, so its reference count shows when it is otherwise unreferenced.
    `max_unreferenced` such values are retained, because the next version of each reuses its parts.
    """

    def __init__(self, max_size: int, max_unreferenced: int) -> None:
        self._max_size = max_size
        self._max_unreferenced = max_unreferenced
        self._pairs: dict[int, tuple[object, Value]] = {}
        self._lock = threading.Lock()

    def get_value(self, key: object) -> Value | None:
        with self._lock:
            pair = self._pairs.pop(id(key), None)
            if pair is None:
                return None
            self._pairs[id(key)] = pair
            return pair[1]

    def put_value(self, key: object, value: Value) -> Value:
        """Cache and return `value`, or return the existing value if another thread stored one first."""
        with self._lock:
            value = self._pairs.setdefault(id(key), (key, value))[1]
            unreferenced = [
                key_id for key_id, pair in self._pairs.items() if sys.getrefcount(pair[0]) <= _OWN_REFERENCES
            ]
            for key_id in unreferenced[: -self._max_unreferenced]:
                del self._pairs[key_id]
            if len(self._pairs) > self._max_size:
                del self._pairs[next(iter(self._pairs))]
        return value
