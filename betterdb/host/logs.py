"""Logs: JSON lines of bounded size. They name ids and errors, never what was said."""

import logging
import logging.handlers
import time
import traceback
from pathlib import Path

import structlog

from betterdb.host.events import log_fault

_FILE_BYTES = 2**20
_MESSAGE_CHARS = 300
_REPEAT_S = 60


class _LibraryHandler(logging.Handler):
    """Logs a library's warnings as events: each once a minute at most, and without a traceback, which may quote."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        where, now = (record.pathname, record.lineno), time.monotonic()
        if now >= self._quiet_until.get(where, now):
            self._quiet_until[where] = now + _REPEAT_S
            message = record.getMessage().partition("\n")[0][:_MESSAGE_CHARS]
            error = {"error": describe_error(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
            log_fault("library_warning", library=record.name, message=message, **error)


def log_to(file: Path | None, process: str) -> None:
    """Send this process's logs, and its libraries' warnings, to `file`, or else to stderr. Each line names it."""
    handler = (
        logging.handlers.RotatingFileHandler(file, maxBytes=_FILE_BYTES, backupCount=1, encoding="utf-8")
        if file
        else logging.StreamHandler()
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False
    own = logging.getLogger("betterdb")
    own.handlers, own.propagate = [handler], False
    own.setLevel(logging.INFO)
    structlog.configure(
        processors=[
            lambda _logger, _level, line: {"event": line["event"], **line, "process": process},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: own,
    )


def describe_error(error: BaseException) -> str:
    """Say where an unexpected error arose. Its message is left out, as it may quote a conversation."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return f"{type(error).__name__}{reason} at {where}"
