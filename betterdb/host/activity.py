"""Lets a process's background loops sleep until something happens."""

import threading
import time
from collections.abc import Callable

_QUIET_PER_PAUSE = 4


class Activity:
    """When something last happened that may have left work for a loop. Times are those of `time.monotonic`."""

    def __init__(self) -> None:
        self._noted = threading.Condition()
        self._noted_at = time.monotonic()

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._noted_at

    def note(self) -> None:
        with self._noted:
            self._noted_at = time.monotonic()
            self._noted.notify_all()

    def note_when(self, wait: Callable[[], object]) -> None:
        """Call `wait` in a thread of its own, and note its return."""

        def wait_and_note() -> None:
            wait()
            self.note()

        threading.Thread(target=wait_and_note, name="note_when", daemon=True).start()

    def wait(self, since: float, timeout_s: float | None) -> None:
        """Wait for a note at or after `since`. A loop passes the start of its last round, and so misses none."""
        with self._noted:
            self._noted.wait_for(lambda: self._noted_at >= since, timeout_s)

    def pause_s(self, least_s: float, most_s: float) -> float:
        """Return how long to pause between looks at what gives no signal, as files: the longer, the quieter it is."""
        return min(most_s, max(least_s, self.quiet_s / _QUIET_PER_PAUSE))
