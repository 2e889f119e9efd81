"""Removes from the data folder what a forget took out of the store.

The store counts its forgets, and a file here says up to which count the folder is purged. So a purge that a crash cut
short is made at the next start, and each service on a shared Valkey purges its own folder.
"""

import contextlib
import os
import time

import msgspec

from betterdb.core.errors import BetterDBError
from betterdb.host.children import OUTPUTS
from betterdb.host.events import log_event
from betterdb.host.files import read_json, write_atomically
from betterdb.host.home import Home
from betterdb.host.logs import describe_error
from betterdb.host.waiting import wait_until
from betterdb.store import outside_valkey
from betterdb.store.embedded_valkey import EmbeddedValkey
from betterdb.store.indexes import Indexes
from betterdb.store.purges import PurgeMark
from betterdb.store.store import Store

_TIMEOUT_S = 30
_POLL_S = 0.02
_REPAIR_S = 2
_RETRY_S = 10
"""Each failed rewrite costs Valkey a fork and leaves it one more file."""


class Purger:
    def __init__(self, home: Home, store: Store, indexes: Indexes, valkey: EmbeddedValkey | None) -> None:
        self._home = home
        self._store = store
        self._indexes = indexes
        self._valkey = valkey
        self._file = home.path / "purged.json"
        self._started_at = time.time()
        self._not_before = 0.0
        self._is_repairing = False
        self.problem: str | None = None
        self.out_of_reach: list[str] = []
        """A notice for each file of an outside Valkey that the last purge could not rewrite."""
        self.done = read_json(self._file, PurgeMark) or PurgeMark()

    def is_pending(self) -> bool:
        return self._is_repairing or self._store.purges.mark() != self.done

    def purge_if_pending(self) -> None:
        """Purge if a forget asks for it, or else go on repairing the index. Call this from one thread only."""
        mark = self._store.purges.mark()
        if mark == self.done or time.monotonic() < self._not_before:
            self._repair_index()
            return
        try:
            self._purge(mark)
        except Exception as error:
            reason = str(error) if isinstance(error, BetterDBError) else f"{describe_error(error)}. Check the disk."
            self.problem = f"Forgotten text is still in the data folder's files, as removing it failed: {reason}"
            self._not_before = time.monotonic() + _RETRY_S
            raise
        self.done, self.problem = mark, None
        log_event("purged", forgets=mark.forgets)

    def wait(self) -> list[str]:
        """Wait until what was forgotten so far is off the disk. If it is not, return a notice that says so."""
        mark = self._store.purges.mark()

        def is_purged() -> bool:
            return self.done.forgets >= mark.forgets and self.done.repeats >= mark.repeats

        wait_until(lambda: is_purged() or self.problem, _TIMEOUT_S)
        notice = self.problem or "The service is still removing the forgotten text from its files."
        return list(self.out_of_reach) if is_purged() else [notice]

    def _repair_index(self) -> None:
        """Work on the index for a short while, so that the next purge need not wait for all of it."""
        deadline = time.monotonic() + _REPAIR_S
        while self._is_repairing and time.monotonic() < deadline:
            self._is_repairing = self._indexes.repair()
            time.sleep(_POLL_S)  # lets others have the index

    def _purge(self, mark: PurgeMark) -> None:
        for file in (self._home.path / "spool").glob(".*.tmp"):
            with contextlib.suppress(FileNotFoundError):
                if file.stat().st_mtime < self._started_at:  # half written when an earlier service died
                    file.unlink()
        if self._valkey:
            self._valkey.rewrite_files()
        else:
            self.out_of_reach = outside_valkey.rewrite_files(self._store.database)
        if mark.forgets != self.done.forgets:
            self._indexes.catch_up()
            for brief in (self._home.path / "briefs").glob("*"):
                brief.unlink(missing_ok=True)
            self._indexes.scrub()
            self._is_repairing = True
            self._repair_index()  # so that most stores are whole again when the forget returns
        for name in OUTPUTS:  # our own logs hold no text, but a crash report may
            if (output := self._home.path / "logs" / name).exists():
                os.truncate(output, 0)
        write_atomically(self._file, msgspec.json.encode(mark))
