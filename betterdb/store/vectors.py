"""Stored vectors, and the pointer to their live generation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from betterdb.core.errors import ModelReplyError
from betterdb.core.records import Generation, Generations, Memory, Partition, Visibility
from betterdb.store import keys
from betterdb.store.changes import Change, ChangeLog
from betterdb.store.database import Database, Transaction, damaged_reply, texts

if TYPE_CHECKING:
    from betterdb.store.floats import Floats

# The hash is written anew, which is how the search module learns for certain that a vector has left it.
_MOVE = """
local raw = redis.call('HGET', KEYS[1], 'vector') or redis.call('HGET', KEYS[1], 'cold')
if raw then
    redis.call('DEL', KEYS[1])
    redis.call('HSET', KEYS[1], ARGV[1], raw, 'project', ARGV[2], 'owner', ARGV[3], 'scope', ARGV[4])
end
"""


class Vectors:
    def __init__(self, database: Database, changes: ChangeLog) -> None:
        self._database = database
        self._changes = changes

    def generations(self, transaction: Transaction | None = None) -> Generations:
        raw = self._database.get_many([keys.GENERATIONS], transaction)[0]
        return decode_generations(raw)

    def set_generations(self, transaction: Transaction, generations: Generations) -> None:
        transaction.add("SET", keys.GENERATIONS, msgspec.json.encode(generations))
        self._changes.add(transaction, [])  # wakes the indexes

    def put(self, transaction: Transaction, generation: Generation, pairs: Sequence[tuple[Memory, Floats]]) -> None:
        for memory, vector in pairs:
            # The search module would store a vector of another width, and silently leave it out of the index.
            if vector.shape != (generation.dim,):
                raise ModelReplyError(f"The embedder gave {len(vector)} dimensions, where {generation} is stored.")
            fields = {_field(memory): vector.astype("<f4").tobytes(), **msgspec.structs.asdict(memory.partition)}
            transaction.add("DEL", key := keys.vector(generation.number, memory.id))
            transaction.hset(key, fields)
        self._changes.add(transaction, (Change(memory.id, memory.partition, vector_only=True) for memory, _ in pairs))

    def move(self, transaction: Transaction, generation: Generation, memory: Memory) -> None:
        """File a memory's vector under the memory's new partition, or in or out of the index."""
        key = keys.vector(generation.number, memory.id)
        transaction.add("EVAL", _MOVE, 1, key, _field(memory), *msgspec.structs.astuple(memory.partition))

    def remove(self, transaction: Transaction, generation: Generation, ids: Sequence[str]) -> None:
        transaction.add_for(("DEL",), (keys.vector(generation.number, id) for id in ids))

    def drop(self, number: int) -> None:
        """Delete a retired generation's vectors. A restart of Valkey voids a scan, so the last one finds nothing."""
        while any(self._database.scan(keys.vector(number, ""))):
            for page in self._database.scan(keys.vector(number, "")):
                self._database.call("UNLINK", *page)

    def ids(self, generation: Generation) -> Iterator[list[str]]:
        return self._database.scan_ids(keys.vector(generation.number, ""))

    def similarities(
        self, generation: Generation, query: Floats, visibility: Visibility, ids: Sequence[str]
    ) -> dict[str, float]:
        return {
            id: float(vector @ query)
            for id, ((project, owner, scope), vector) in self.get(generation, ids).items()
            if visibility.includes(Partition(project, owner, "shared" if scope == "shared" else "personal"))
        }

    def lacking(self, generation: Generation, ids: Sequence[str]) -> list[str]:
        """Return those that have no vector, or a damaged one."""
        for field in ("vector", "cold"):
            sizes = self._database.call_many([("HSTRLEN", keys.vector(generation.number, id), field) for id in ids])
            ids = [id for id, size in zip(ids, sizes, strict=True) if size != 4 * generation.dim]
        return list(ids)

    def get(
        self, generation: Generation, ids: Sequence[str], *, cold: bool = True
    ) -> dict[str, tuple[tuple[str, ...], Floats]]:
        """Return each vector that exists, after its project, owner and scope. An index asks for no `cold` ones."""
        import numpy as np  # the store worker reads no vectors, and is 10 MB smaller without this

        fields = ("vector", "cold", "project", "owner", "scope")
        rows = self._database.call_many([("HMGET", keys.vector(generation.number, id), *fields) for id in ids])
        found = {}
        for id, (indexed, unindexed, *partition) in zip(ids, rows, strict=True):
            raw, field = (unindexed, "cold") if indexed is None else (indexed, "vector")
            if raw is not None and len(raw) != 4 * generation.dim:
                # An index would go without this vector for good, if it were left out only because of a bad reply.
                if self._database.call("HSTRLEN", keys.vector(generation.number, id), field) != len(raw):
                    raise damaged_reply()
            elif raw and all(partition) and (cold or field == "vector"):
                found[id] = tuple(texts(partition)), np.frombuffer(raw, dtype="<f4")
        return found


def decode_generations(raw: bytes | None) -> Generations:
    return msgspec.json.decode(raw or b"{}", type=Generations)


def _field(memory: Memory) -> str:
    return "cold" if memory.cold else "vector"
