"""A view of the store for one answer, which weighs the same memories again and again."""

import copy
from collections.abc import Sequence

from betterdb.core.records import Memory
from betterdb.store import keys
from betterdb.store.database import Transaction, texts
from betterdb.store.memories import Memories
from betterdb.store.store import Store


def read_once(store: Store, around: Sequence[Memory] = ()) -> Store:
    """Return a view that fetches each memory once. It misses later changes, so keep it for one request only.

    It fetches ahead, in two round trips, the passages of the memories `around` and all that their conversations gave.
    """
    view = copy.copy(store)
    view.memories = _MemoriesReadOnce(store.memories, around)
    return view


class _MemoriesReadOnce(Memories):
    def __init__(self, memories: Memories, around: Sequence[Memory]) -> None:
        vars(self).update(vars(memories))
        self._read: dict[str, Memory | None] = {}
        self._derived: dict[tuple[str, bool], list[Memory]] = {}
        self._replaced: dict[str, list[Memory]] = {}
        self._read_ahead(around)

    def _read_ahead(self, memories: Sequence[Memory]) -> None:
        self._read |= {each.id: each for each in memories}
        conversations = list({each.conversation for each in memories} - {""})
        asked = (
            (("ZRANGE", keys.derived_from(each), 0, -1), ("SMEMBERS", keys.replaced_in(each))) for each in conversations
        )
        lists = [texts(reply) for reply in self._database.call_many([command for pair in asked for command in pair])]
        found = self.get([id for ids in (*lists, *(each.passages for each in memories)) for id in ids])
        for conversation, derived, replaced in zip(conversations, lists[::2], lists[1::2], strict=True):
            self._derived[conversation, True] = [found[id] for id in derived if id in found]
            self._replaced[conversation] = [found[id] for id in replaced if id in found]

    def replaced(self, conversation: str) -> list[Memory]:
        if conversation not in self._replaced:
            self._replaced[conversation] = super().replaced(conversation)
        return list(self._replaced[conversation])

    def get(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, Memory]:
        assert transaction is None, "This view is for reading."
        if unread := [id for id in ids if id not in self._read]:
            self._read |= dict.fromkeys(unread) | super().get(unread)
        return {id: memory for id in ids if (memory := self._read[id])}

    def derived(self, conversation: str, transaction: Transaction | None = None, *, all: bool = True) -> list[Memory]:
        if (conversation, all) not in self._derived:
            self._derived[conversation, all] = super().derived(conversation, transaction, all=all)
        return list(self._derived[conversation, all])
