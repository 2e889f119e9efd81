"""A view of the store for one answer, which weighs the same memories again and again."""

import copy
from collections.abc import Sequence

from betterdb.core.records import Memory
from betterdb.store.database import Transaction
from betterdb.store.memories import Memories
from betterdb.store.store import Store


def read_once(store: Store) -> Store:
    """Return a view that fetches each memory once. It misses later changes, so keep it for one request only."""
    view = copy.copy(store)
    view.memories = _MemoriesReadOnce(store.memories)
    return view


class _MemoriesReadOnce(Memories):
    def __init__(self, memories: Memories) -> None:
        vars(self).update(vars(memories))
        self._read: dict[str, Memory | None] = {}
        self._derived: dict[tuple[str, bool], list[Memory]] = {}

    def get(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, Memory]:
        assert transaction is None, "This view is for reading."
        if unread := [id for id in ids if id not in self._read]:
            self._read |= dict.fromkeys(unread) | super().get(unread)
        return {id: memory for id in ids if (memory := self._read[id])}

    def derived(self, conversation: str, transaction: Transaction | None = None, *, all: bool = True) -> list[Memory]:
        if (conversation, all) not in self._derived:
            self._derived[conversation, all] = super().derived(conversation, transaction, all=all)
        return list(self._derived[conversation, all])
