"""The daemon's log on standard error. It contains ids and codes, never story text or keys."""

import logging
import sys
import traceback
from contextlib import suppress
from typing import Literal, TextIO

import structlog
from structlog.typing import ExcInfo

from rpd.errors import RpdError


def configure_logs(log_format: Literal["text", "json"], level: str = "info") -> None:
    log = _BestEffortLogger(sys.stderr)
    console_renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.ExceptionRenderer(_format_redacted_exception),
            structlog.processors.JSONRenderer() if log_format == "json" else console_renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: log,
    )


class _BestEffortLogger:
    """Ignores write errors, such as a full disk, so that logging never fails the operation being logged."""

    def __init__(self, stream: TextIO) -> None:
        self._log = structlog.PrintLogger(stream)

    def msg(self, line: str) -> None:
        with suppress(OSError):
            self._log.msg(line)

    debug = info = warning = error = exception = critical = msg


def capture_library_logs() -> None:
    """Redirect stdlib logging, only in a process that rpd owns.

    Messages may quote input, so only the source location is logged.
    """
    logging.basicConfig(handlers=[_LibraryLogHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _LibraryLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        logger = structlog.get_logger()
        log_method = logger.error if record.levelno >= logging.ERROR else logger.warning
        location = f"{record.pathname}:{record.lineno}"
        log_method("library_message", library=record.name, at=location, exc_info=record.exc_info)


def _format_redacted_exception(exc_info: ExcInfo) -> str:
    """Format a traceback with only types and source locations, because exception messages may quote a request."""
    return "".join(_format_traceback(exc_info[1], set())).rstrip()


def _format_traceback(error: BaseException | None, visited_ids: set[int]) -> list[str]:
    if error is None or id(error) in visited_ids:
        return []
    visited_ids.add(id(error))
    direct_cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    causes = [direct_cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())]
    code = error.code if isinstance(error, RpdError) else error.strerror if isinstance(error, OSError) else ""
    return [
        *(line for cause in causes for line in _format_traceback(cause, visited_ids)),
        "Traceback (most recent call last):\n",
        *traceback.format_tb(error.__traceback__),
        f"{type(error).__name__}{f': {code}' if code else ''}\n",
    ]
