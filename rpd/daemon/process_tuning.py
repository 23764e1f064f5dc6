"""Garbage collector, allocator and import settings for `rpd serve`. An embedded daemon applies none.

docs/performance.md gives the measured effect of each setting.
"""

import asyncio
import ctypes
import gc
import platform
import sys
import time
from contextlib import suppress
from importlib import import_module

lazy from rpd.errors import RpdError
lazy from rpd.sessions.services import Services

# These import structlog, which `configure_process` must import first.
lazy from rpd.sessions.task_tracker import TaskTracker

M_ARENA_MAX = -8
UNUSED_STRUCTLOG_IMPORTS = ("rich", "greenlet")
POLL_INTERVAL_SECONDS = 0.5
IDLE_GC_INTERVAL_SECONDS = 60.0
GC_SESSION_THRESHOLD = 50

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def configure_process() -> None:
    """Must run before any thread starts and before structlog or httpx is imported."""
    # With the default thresholds, start-up and large imports trigger full collections.
    gc.set_threshold(20_000, 50, 100)
    if _glibc:
        # With per-thread arenas, one thread cannot reuse the memory that another has freed.
        _glibc.mallopt(M_ARENA_MAX, 1)
    blocked_modules = [name for name in UNUSED_STRUCTLOG_IMPORTS if name not in sys.modules]
    _block_imports(*blocked_modules)
    import_module("structlog")
    for name in blocked_modules:
        del sys.modules[name]
    # httpx imports its optional CLI, and with it Rich, Click and Pygments.
    _block_imports("httpx._main")


async def run_periodic_gc(services: Services) -> None:
    """Frees evicted sessions, which are reference cycles in the oldest generation.

    Runs a full collection after GC_SESSION_THRESHOLD more sessions have been loaded, or, while no turn is
    running, after IDLE_GC_INTERVAL_SECONDS in which objects were allocated.
    """
    with suppress(RpdError):
        await services.models.get_current_model()
    gc.freeze()  # Excludes the objects of the libraries imported so far from every collection.
    task_tracker = services.get_singleton(TaskTracker)
    while True:
        if _glibc:
            await asyncio.to_thread(_glibc.malloc_trim, 0)
        session_count = task_tracker.sessions_in_memory
        collection_count = _count_young_collections()
        started_at = time.monotonic()
        while task_tracker.sessions_in_memory < session_count + GC_SESSION_THRESHOLD:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            is_due = time.monotonic() - started_at > IDLE_GC_INTERVAL_SECONDS
            if is_due and not task_tracker.active_logs and _count_young_collections() != collection_count:
                break
        gc.collect()


def _count_young_collections() -> int:
    return int(gc.get_stats()[0]["collections"])


def _block_imports(*module_names: str) -> None:
    """Makes importing each of `module_names` raise ModuleNotFoundError."""
    sys.modules.update(dict.fromkeys(module_names))  # type: ignore[arg-type]
