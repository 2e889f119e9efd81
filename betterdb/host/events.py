"""Events: the log lines that say what became of the work. docs/monitoring.md lists them."""

import structlog

_log = structlog.get_logger()


def log_event(name: str, **fields: object) -> None:
    """Log one JSON line, with `name` as its `event`. Fields hold ids, counts and causes, never what was said."""
    _log.info(name, **fields)
