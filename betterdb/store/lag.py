"""How long the oldest work of each lane has waited."""

import threading
from collections import deque

from betterdb.store.store import Store


class Lag:
    """Reads the age of work from its due time and, where it has none, from when `sample` first saw it.

    The inbox's items carry no time, and neither does work that is urgent or was given back during an outage.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._busy_since_ms: dict[str, int] = {}
        self._arrivals: deque[tuple[int, int]] = deque()
        """How many items had ever been pushed, and when that was first seen, as far as they are still in the inbox."""

    def sample(self) -> None:
        """Note what waits now. The more often this is called, the more exact are the ages."""
        store = self._store
        with self._lock:
            now_ms, (admitted, waiting) = store.clock(), store.inbox.counts()
            arrivals = self._arrivals
            while arrivals and (not waiting or arrivals[0][0] <= admitted):
                arrivals.popleft()
            if waiting and (not arrivals or arrivals[-1][0] < admitted + waiting):
                arrivals.append((admitted + waiting, now_ms))
            busy = store.busy_lanes()
            self._busy_since_ms = {lane: self._busy_since_ms.get(lane, now_ms) for lane in busy}

    def seconds(self) -> dict[str, float]:
        self.sample()
        with self._lock:
            return {lane: self._seconds(lane) for lane in self._store.backlogs}

    def _seconds(self, lane: str) -> float:
        store = self._store
        times = [self._arrivals[0][1]] if lane == "store" and self._arrivals else []
        if lane in self._busy_since_ms:
            times.append(max(self._busy_since_ms[lane], store.health.last_success_ms(lane) or 0))
            times += filter(None, [store.backlogs[lane].oldest_due_ms()])
        return max(0, store.clock() - min(times)) / 1000 if times else 0.0
