"""The graph that leads from a name or a word to the memories that hold it. Its keys hold digests, never the names."""

from collections.abc import Iterable, Sequence

from betterdb.core.ids import derive_id
from betterdb.core.records import Memory, Partition
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction, texts

# A script, so that it also sees the edges that were added after the transaction began.
_REMOVE = """
for i = 2, #ARGV do
    for node in string.gmatch(redis.call('HGET', KEYS[1], ARGV[i]) or '', '%S+') do
        redis.call('ZREM', ARGV[1] .. node, ARGV[i])
    end
    redis.call('HDEL', KEYS[1], ARGV[i])
end
"""


class Graph(StorePart):
    def add(self, transaction: Transaction, memory: Memory, nodes: Iterable[str]) -> None:
        """Make these nodes lead to a memory. The memory must have no edges yet, and must be watched."""
        if digests := sorted({_digest(memory.partition, node) for node in nodes}):
            transaction.add("HSET", keys.EDGES, memory.id, " ".join(digests))
            for digest in digests:
                transaction.add("ZADD", keys.node(digest), memory.created_at_ms, memory.id)

    def remove(self, transaction: Transaction, ids: Sequence[str]) -> None:
        transaction.add_for(("EVAL", _REMOVE, 1, keys.EDGES, keys.node("")), ids)

    def holders(self, nodes: Sequence[tuple[Partition, str]], most: int) -> list[list[str]]:
        """Return each node's latest memories."""
        commands = [("ZREVRANGE", keys.node(_digest(*node)), 0, most - 1) for node in nodes]
        return [texts(reply) for reply in self._database.call_many(commands)]


def _digest(partition: Partition, node: str) -> str:
    return derive_id(partition.project, partition.owner, partition.scope, node)
