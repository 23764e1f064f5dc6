"""The readiness check and graceful shutdown of a daemon."""

import asyncio
from contextlib import suppress

import structlog
from sqlalchemy import select

from rpd.errors import RpdError
from rpd.sessions.health_checks import HealthCheck
from rpd.sessions.manager import Daemon
from rpd.sessions.task_tracker import TaskTracker

logger = structlog.get_logger()

DATABASE_TIMEOUT_SECONDS = 3.0
DRAIN_TIMEOUT_SECONDS = 20.0
"""Below Kubernetes' default termination grace period of 30 seconds."""


class NotReady(RpdError):
    status = 503


async def check_ready(daemon: Daemon) -> None:
    """Raise `NotReady` unless this node can serve. Upstream outages are ignored: they affect all nodes equally."""
    services = daemon.services
    if services.get_singleton(TaskTracker).is_stopping:
        raise NotReady("stopping", "rpd is finishing its turns before it stops.")
    for check in services.registry.list_extensions(HealthCheck):
        if reason := check.get_startup_blocker():
            raise NotReady("starting", reason)
    try:
        async with asyncio.timeout(DATABASE_TIMEOUT_SECONDS):
            await services.database.run_read(lambda connection: connection.scalar(select(1)))
    except RpdError, TimeoutError:
        raise NotReady(
            "database_unreachable",
            f"The database query failed or exceeded the {DATABASE_TIMEOUT_SECONDS:g}-second timeout.",
        ) from None


async def drain_tasks(daemon: Daemon) -> None:
    """Fail readiness checks and wait up to DRAIN_TIMEOUT_SECONDS for running tasks. Requests are still served."""
    task_tracker = daemon.services.get_singleton(TaskTracker)
    task_tracker.is_stopping = True
    logger.info("stopping", turns_running=len(task_tracker.active_logs))
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_TIMEOUT_SECONDS):
            await task_tracker.wait_until_idle()
