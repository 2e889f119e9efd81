"""Says in a worker's log why it cannot use Valkey."""

import time

import structlog

log = structlog.get_logger()

_REPEAT_S = 60
_quiet_until: dict[str, float] = {}


def log_outage(error: Exception) -> None:
    """Log the error, at most once a minute for each type, since a worker tries again several times a second."""
    kind, now = type(error).__name__, time.monotonic()
    if now >= _quiet_until.get(kind, now):
        _quiet_until[kind] = now + _REPEAT_S
        log.warning("cannot use Valkey", error=str(error))
