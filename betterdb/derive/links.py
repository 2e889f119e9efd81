"""Writes links. Both ends hold each link, so a memory by itself says whether it is current."""

from collections.abc import Iterable

from msgspec.structs import replace

from betterdb.core.records import Link, Memory, Relation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_LOOSE_LINKS = 10
"""Of one memory and relation, unless they replace. A topic that comes up daily would otherwise link everything."""


class Links:
    """Gathers one transaction's changes to links, so that each memory is written once."""

    def __init__(self, store: Store, transaction: Transaction) -> None:
        self._store = store
        self._transaction = transaction
        self._memories: dict[str, Memory] = {}
        self._changed: set[str] = set()

    def get(self, ids: Iterable[str]) -> list[Memory]:
        ids = list(ids)
        self._memories |= self._store.memories.get([id for id in ids if id not in self._memories], self._transaction)
        return [self._memories[id] for id in ids if id in self._memories]

    def find(self, id: str) -> Memory | None:
        return next(iter(self.get([id])), None)

    def put(self, memory: Memory) -> None:
        self._memories[memory.id] = memory
        self._changed.add(memory.id)

    def join(self, earlier_id: str, relation: Relation, later_id: str) -> None:
        """Link two memories of one partition, at both ends. Replacing a memory settles its conflicts."""
        ends = self.get([earlier_id, later_id])
        if len(ends) < 2 or earlier_id == later_id or ends[0].partition != ends[1].partition:
            return
        earlier, later = ends
        if relation == "updates":
            if self._leads_to(later, earlier_id):
                return
            for id in earlier.conflicts_with:
                self._set(earlier_id, id, None)
                self._set(id, earlier_id, None)
        elif any(end.replaced_by or [to.relation for to in end.links].count(relation) >= _LOOSE_LINKS for end in ends):
            return
        self._set(earlier_id, later_id, Link(relation, later_id, True))
        self._set(later_id, earlier_id, Link(relation, earlier_id, False))

    def repair(self, memory: Memory) -> None:
        """Complete or drop half links: an import may bring only one end, or bring it to another partition."""
        others = {each.id: each for each in self.get(link.id for link in memory.links)}
        for link in memory.links:
            other = others.get(link.id)
            if other is None and link.id in memory.replaced_by:
                continue  # its successor was forgotten, and it stays replaced
            # Two projects that are being merged move page by page, so only the readers must agree.
            if other is None or (other.owner, other.scope) != (memory.owner, memory.scope):
                self._set(memory.id, link.id, None)
            elif not other.is_linked_to(memory.id):
                self._set(other.id, memory.id, Link(link.relation, memory.id, not link.is_later))

    def save(self) -> None:
        self._store.memories.update_state(self._transaction, [self._memories[id] for id in sorted(self._changed)])

    def _set(self, id: str, other: str, link: Link | None) -> None:
        if memory := self.find(id):
            kept = (each for each in memory.links if each.id != other)
            self.put(replace(memory, links=(*kept, link) if link else tuple(kept)))

    def _leads_to(self, memory: Memory, id: str) -> bool:
        """Say whether `id` is among the memory's successors. In a ring of replacements nothing would be current."""
        seen: set[str] = set()
        waiting = set(memory.replaced_by)
        while waiting and id not in waiting:
            seen |= waiting
            waiting = {later for each in self.get(waiting) for later in each.replaced_by} - seen
        return bool(waiting)
