"""Embeds a turn's few memories in the service, whose embedder is loaded. A worker would take a second to start."""

import threading

from betterdb.ingest.embedding import embed_next
from betterdb.providers.choice import Models
from betterdb.store.store import Store

_MOST_MEMORIES = 32


class SmallEmbedBacklog:
    """Whatever is large or goes wrong is left to the worker, which runs at a low priority and reports outages."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store = store
        self._models = models
        self._thread = threading.Thread()
        self._has_failed = False

    def is_taken_on(self) -> bool:
        """Have the backlog worked off in a thread. Return False if a worker has to be started for it."""
        if self._thread.is_alive():
            return True
        has_failed, self._has_failed = self._has_failed, False
        if has_failed or not self._is_small() or self._store.health.stall("embed"):
            return False
        self._thread = threading.Thread(target=self._embed, name="embedding", daemon=True)
        self._thread.start()
        return True

    def _is_small(self) -> bool:
        backlog = self._store.backlogs["embed"]
        return backlog.size() <= _MOST_MEMORIES and not backlog.has_strikes()

    def _embed(self) -> None:
        try:
            while embed_next(self._store, self._models) and self._is_small():
                pass
        except Exception:  # the worker meets it too, and says what it is
            self._has_failed = True
