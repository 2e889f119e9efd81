"""The public ingest queue, and receipts for those who wait on their items."""

import hashlib
from collections.abc import Iterator, Sequence

from betterdb.core.times import Clock
from betterdb.store import keys
from betterdb.store.backlog import FIRST
from betterdb.store.database import Command, Database, Transaction, damaged_reply, texts

SET_ASIDE = -1

_RECEIPT_S = 24 * 60 * 60
_IGNORED_S = 24 * 60 * 60
_PAGE = 20

# Our own batches carry their positions. Any other item waits until those before it are stored, so that several
# workers keep its order, and do not take two items of the same bytes for one.
# The item is written before it is popped: a Valkey that is out of memory refuses only a script's first write.
_ADMIT = """
local item = redis.call('LINDEX', KEYS[1], 0)
if not item then return 0 end
if string.sub(item, 1, 10) ~= '{"format":' and redis.call('EXISTS', KEYS[3]) == 1 then return 0 end
local id = string.sub(redis.sha1hex(item), 1, 16)
redis.call('HSET', KEYS[2], id, item)
redis.call('ZADD', KEYS[3], 'NX', ARGV[1], id)
redis.call('HDEL', KEYS[4], id)
redis.call('HSET', KEYS[5], 'count', (redis.call('HGET', KEYS[5], 'count') or 0) + 1, 'at', ARGV[2])
redis.call('LPOP', KEYS[1])
return 1
"""
_READ_PAGE = """
local page = redis.call('LRANGE', KEYS[1], ARGV[1], ARGV[2])
for i, item in ipairs(page) do page[i] = {item, redis.sha1hex(item)} end
return page
"""
_READ = "local item = redis.call('HGET', KEYS[1], ARGV[1]) return item and {item, redis.sha1hex(item)}"
# An item that a forget took away meanwhile must not be written again.
_REPLACE = "if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end"


def item_id(item: bytes) -> str:
    """Return the id that an item gets when it is admitted."""
    return hashlib.sha1(item, usedforsecurity=False).hexdigest()[:16]


def _intact(item: bytes, digest: bytes) -> bytes:
    if not digest.startswith(item_id(item).encode()):
        raise damaged_reply()
    return item


class Inbox:
    def __init__(self, database: Database, lane: str, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._due, _, _, self._failed = keys.backlog(lane)

    def push(self, item: bytes, *, first: bool = False) -> None:
        self._database.call("LPUSH" if first else "RPUSH", keys.INBOX, item)

    def push_in_transaction(self, transaction: Transaction, item: bytes) -> None:
        transaction.add("RPUSH", keys.INBOX, item)

    def withdraw(self, transaction: Transaction, item: bytes) -> None:
        transaction.add("LREM", keys.INBOX, 0, item)

    def withdraw_once(self, transaction: Transaction, item: bytes) -> bool:
        """Take out the oldest item of these bytes, and return whether one is queued."""
        transaction.add("LREM", keys.INBOX, 1, item)
        return self._database.call("LPOS", keys.INBOX, item) is not None

    def newest_first(self) -> Iterator[bytes]:
        """Yield the queued items. Counted from the tail, none is skipped while others pop. A push makes some repeat.

        Each reply is checked: a forget would overlook an item that was damaged on its way, and its text would stay.
        """
        end = -1
        while page := self._database.call("EVAL", _READ_PAGE, 1, keys.INBOX, end - _PAGE + 1, end):
            yield from (_intact(item, digest) for item, digest in reversed(page))
            end -= _PAGE

    def admitted(self) -> Iterator[bytes]:
        """Yield the items that are being stored, wait for another try or were set aside."""
        for id in sorted(self._database.call("HKEYS", keys.ITEMS)):
            if item := self.item(id.decode()):
                yield item

    def awaits_storing(self, item: bytes) -> bool:
        """Say whether an item is still queued, being stored, or set aside."""
        is_queued = self._database.call("LPOS", keys.INBOX, item) is not None
        return is_queued or bool(self._database.call("HEXISTS", keys.ITEMS, item_id(item)))

    def ids_of(self, item: bytes) -> list[str]:
        """Return the ids under which these bytes are kept. An item that was redacted later keeps its first id."""
        ids = texts(self._database.call("HKEYS", keys.ITEMS))
        same_size = (id for id in ids if self._database.call("HSTRLEN", keys.ITEMS, id) == len(item))
        return [id for id in same_size if self.item(id) == item]

    def __len__(self) -> int:
        return int(self._database.call("LLEN", keys.INBOX))

    def counts(self) -> tuple[int, int]:
        """Return how many items have ever been admitted, and how many wait to be."""
        admitted, waiting = self._database.call_many([("HGET", keys.ADMITTED, "count"), ("LLEN", keys.INBOX)])
        return int(admitted or 0), int(waiting)

    def last_admitted_ms(self) -> int:
        return int(self._database.call("HGET", keys.ADMITTED, "at") or 0)

    def wait(self, seconds: float) -> bool:
        """Wait until the queue holds an item, and say whether it does. Moving the head to the head changes nothing."""
        return self._database.call("BLMOVE", keys.INBOX, keys.INBOX, "LEFT", "LEFT", seconds) is not None

    def admission(self) -> Command:
        """Return the command that moves the next item from the queue into the store lane's backlog, in one step."""
        used = (keys.INBOX, keys.ITEMS, self._due, self._failed, keys.ADMITTED)
        return ("EVAL", _ADMIT, len(used), *used, FIRST, self._clock())

    def item(self, id: str) -> bytes | None:
        """Return an admitted item. The reply is checked, or a damaged one would be set aside in its stead."""
        item, digest = self._database.call("EVAL", _READ, 1, keys.ITEMS, id) or (None, b"")
        return None if item is None else _intact(item, digest)

    def holds(self, id: str) -> bool:
        return bool(self._database.call("HEXISTS", keys.ITEMS, id))

    def replace(self, transaction: Transaction, id: str, item: bytes) -> None:
        transaction.add("EVAL", _REPLACE, 1, keys.ITEMS, id, item)

    def remove(self, transaction: Transaction, id: str) -> None:
        transaction.add("HDEL", keys.ITEMS, id)

    def note_ignored(self, transaction: Transaction, phrases: Sequence[str]) -> None:
        """Keep for a day, for `status`, what was of no use in an item."""
        transaction.add("SET", keys.IGNORED, "\n".join(phrases), "EX", _IGNORED_S)

    def ignored(self) -> list[str]:
        return bytes(self._database.call("GET", keys.IGNORED) or b"").decode(errors="replace").splitlines()

    def count_in_receipt(self, transaction: Transaction, receipt: str, id: str, new_turns: int) -> None:
        """Count an item's new turns, or `SET_ASIDE`, in the receipt that its sender waits on."""
        if receipt:
            transaction.add("HSETNX", keys.receipt(receipt), id, new_turns)
            transaction.add("EXPIRE", keys.receipt(receipt), _RECEIPT_S)

    def receipt_counts(self, receipt: str) -> list[int]:
        return [int(count) for count in self._database.call("HVALS", keys.receipt(receipt))]

    def discard_receipt(self, receipt: str) -> None:
        self._database.call("DEL", keys.receipt(receipt))
