"""Cooperative scheduling between streaming responses and the other tasks on the event loop."""

import asyncio

TIME_SLICE_SECONDS = 0.001


class TimeSlicer:
    """Limits the time that streams take in each event loop iteration.

    Otherwise every stream decodes a chunk in each iteration, which delays HTTP requests that need several iterations.
    """

    def __init__(self) -> None:
        self._slice_deadline: float | None = None

    async def yield_if_time_slice_expired(self) -> None:
        """Return immediately, unless the streams have used `TIME_SLICE_SECONDS` in this event loop iteration."""
        loop = asyncio.get_running_loop()
        while self._slice_deadline is not None and loop.time() > self._slice_deadline:  # noqa: ASYNC110 - brief
            await asyncio.sleep(0)
        if self._slice_deadline is None:
            self._slice_deadline = loop.time() + TIME_SLICE_SECONDS
            loop.call_soon(self._reset_deadline)

    def _reset_deadline(self) -> None:
        self._slice_deadline = None
