"""Logs: JSON lines of bounded size. They name ids and errors, never what was said."""

import logging
import logging.handlers
import traceback
from pathlib import Path

import structlog

_FILE_BYTES = 2**20


def log_to(file: Path | None) -> None:
    """Send this process's logs, and its libraries' warnings, to `file`, or else to stderr."""
    handler = (
        logging.handlers.RotatingFileHandler(file, maxBytes=_FILE_BYTES, backupCount=1, encoding="utf-8")
        if file
        else logging.StreamHandler()
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, format="%(message)s", force=True)
    logging.raiseExceptions = False
    logging.getLogger("betterdb").setLevel(logging.INFO)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: logging.getLogger("betterdb"),
    )


def describe_error(error: BaseException) -> str:
    """Say where an unexpected error arose. Its message is left out, as it may quote a conversation."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return f"{type(error).__name__}{reason} at {where}"
