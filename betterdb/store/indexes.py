"""Keeps the two indexes in step with the store. What is on the local disk is a cache, and is rebuilt when in doubt."""

import shutil
import threading
from pathlib import Path

from betterdb.core.batching import batched
from betterdb.core.errors import OutageError
from betterdb.core.records import Generation, Partition
from betterdb.host.events import log_event, log_fault
from betterdb.host.files import full_disk
from betterdb.host.logs import describe_error
from betterdb.store.changes import Change
from betterdb.store.exact_index import ExactIndex
from betterdb.store.keywords import KeywordIndex
from betterdb.store.module_index import ModuleIndex, has_search_module, open_module_index
from betterdb.store.store import Store

_PAGE = 2_000
_REPAIRED_AT_ONCE = 250
"""Few, so that writes wait little, and so that tantivy soon has enough small segments to merge the rest in."""
_ANY_PARTITION = Partition("", "", "personal")
"""The keyword index reads a memory's partition from the memory."""

VectorIndex = ExactIndex | ModuleIndex
"""Both give cosines by memory id: `nearest` the best first, and `similarities` for those ids that have a vector."""
_Follower = KeywordIndex | ExactIndex
"""An index on the local disk, which follows the change log."""


class Indexes:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._lock = threading.Lock()
        self.keywords = KeywordIndex(folder / "keywords", store.memories)
        self.vectors: VectorIndex | None = None
        """None until the first memory is embedded."""
        self._in_use: dict[Generation, VectorIndex] | None = None

    def catch_up(self) -> None:
        """Take in everything that was written before this call."""
        with self._lock:
            self._follow(self.keywords)
            # A migration's index is filled along the way, so that it is ready at the switch.
            generations, known = self._store.vectors.generations(), self._in_use
            in_use = {each: (known or {}).get(each) or self._open(each) for each in generations.in_use}
            for index in in_use.values():
                if isinstance(index, ExactIndex):
                    self._follow(index)
            self._in_use, self.vectors = in_use, in_use[generations.live] if generations.live else None
            if in_use != known:
                kept = {self._vector_folder(each) for each, index in in_use.items() if isinstance(index, ExactIndex)}
                for folder in set(self._folder.glob("vectors-*")) - kept:
                    shutil.rmtree(folder, ignore_errors=True)

    def scrub(self) -> None:
        """Leave no trace in the folder of what was removed. Call `repair` afterwards, until it returns False."""
        self.catch_up()
        with self._lock:
            self.keywords.unlink_deleted()

    def repair(self) -> bool:
        """Write back a little of what a scrub took off the disk. Return False if nothing is left."""
        with self._lock:
            if ids := self.keywords.in_unlinked_segments(_REPAIRED_AT_ONCE):
                self.keywords.apply([Change(id, _ANY_PARTITION) for id in ids])
                self.keywords.commit(self.keywords.position)
            return bool(ids)

    def vector_index_name(self) -> str:
        """Say which kind of vector index is used, or will be."""
        if self.vectors:
            return self.vectors.name
        return ModuleIndex.name if has_search_module(self._store.database) else ExactIndex.name

    def _open(self, generation: Generation) -> VectorIndex:
        in_module = open_module_index(self._store.database, generation, self._store.vectors)
        return in_module or ExactIndex(self._vector_folder(generation), generation, self._store.vectors)

    def _vector_folder(self, generation: Generation) -> Path:
        return self._folder / f"vectors-{generation.number}"

    def _follow(self, index: _Follower) -> None:
        try:
            self._read_log(index)
        except OutageError:
            raise
        except Exception as error:
            if outage := full_disk(self._folder):  # a rebuild would fail too, and leave nothing to search
                raise outage from error
            log_fault("index_damaged", index=type(index).__name__, error=describe_error(error))
            self._rebuild(index)
            self._read_log(index)

    def _read_log(self, index: _Follower) -> None:
        head = self._store.changes.head()
        while index.position != head:
            news = self._store.changes.after(index.position)
            if news is None:
                self._rebuild(index)
                continue
            changes, position = news
            for batch in batched(changes, _PAGE):
                index.apply(batch)
            is_last = position == index.position or _order(position) >= _order(head)
            index.commit(position)
            if is_last:
                return

    def _rebuild(self, index: _Follower) -> None:
        log_event("index_rebuilding", index=type(index).__name__)
        head = self._store.changes.head()
        index.clear()
        for partition in self._store.memories.partitions():
            for ids in self._store.memories.ids(partition):
                index.apply([Change(id, partition) for id in ids])
        index.commit(head)


def _order(position: str) -> list[int]:
    return [int(part) for part in position.split("-")]
