"""Events: the log lines that say what became of the work. docs/monitoring.md lists them."""

import threading

import structlog

_log = structlog.get_logger()


def log_event(name: str, **fields: object) -> None:
    """Log one JSON line, with `name` as its `event`. Fields hold ids, counts and causes, never what was said."""
    _log.info(name, **fields)


def log_fault(name: str, **fields: object) -> None:
    """Log an event as a warning."""
    _log.warning(name, **fields)


class OutageLog:
    """Logs the start and the end of an outage, and each new cause, however many threads meet it however often."""

    def __init__(self, of: str) -> None:
        self._of = of
        self._lock = threading.Lock()
        self._failing: set[int] = set()
        self._causes: set[str] = set()

    def failed(self, error: Exception) -> None:
        with self._lock:
            if str(error) not in self._causes:
                log_fault("outage_changed" if self._failing else "outage_started", of=self._of, error=str(error))
            self._causes.add(str(error))
            self._failing.add(threading.get_ident())

    def succeeded(self) -> None:
        """Note that this thread got through. The outage is over once all that failed have."""
        with self._lock:
            self._failing.discard(threading.get_ident())
            if self._causes and not self._failing:
                self._causes.clear()
                log_event("outage_ended", of=self._of)
