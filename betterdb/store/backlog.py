"""A lane's backlog: the durable set of the ids that it has yet to work on.

Claiming an item only moves its due time a few seconds ahead, and its worker keeps doing so. If the worker dies, the
item comes due again by itself. It leaves the set in the transaction that stores its result.
"""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from betterdb.core.times import SECOND_MS, Clock
from betterdb.store import keys
from betterdb.store.database import Command, Database, Transaction, texts
from betterdb.store.signals import signal

LEASE_MS = 5 * SECOND_MS
FIRST = 0
"""The due time of what goes ahead of everything else."""

# A claim is one strike and a failure three more: an item is set aside after three failures, or twelve dead workers.
_STRIKES_PER_FAILURE = 4
_MOST_STRIKES = 12
_BACK_OFF_MS = SECOND_MS
_SOON_MS = 15 * SECOND_MS
_REAL_TIMES_MS = 1_000
"""Smaller due times only give an order."""

# What a dead worker held goes first, or it would wait behind a whole backfill.
# An item with strikes is claimed alone, so that it cannot take a batch of good ones down with it.
_CLAIM = """
for _, id in ipairs(redis.call('HKEYS', KEYS[2])) do
    local due = redis.call('ZSCORE', KEYS[1], id)
    if due and tonumber(due) <= tonumber(ARGV[2]) then redis.call('ZADD', KEYS[1], -1, id) end
end
local claimed, most = {}, 0
for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[2], 'LIMIT', 0, ARGV[4])) do
    if #claimed > 0 and redis.call('HEXISTS', KEYS[3], id) == 1 then break end
    most = redis.call('HINCRBY', KEYS[3], id, 1)
    redis.call('ZADD', KEYS[1], ARGV[3], id)
    redis.call('HSET', KEYS[2], id, ARGV[1])
    claimed[#claimed + 1] = id
    if most > 1 then break end
end
return {most, claimed}
"""
_IF_HELD = """
for i = 4, #ARGV do
    local id = ARGV[i]
    if redis.call('HGET', KEYS[2], id) == ARGV[1] then %s end
end
"""
_RENEW = _IF_HELD % "redis.call('ZADD', KEYS[1], ARGV[2], id)"
_RETURN = _IF_HELD % (
    "redis.call('ZADD', KEYS[1], ARGV[2], id) redis.call('HDEL', KEYS[2], id) "
    "if redis.call('HINCRBY', KEYS[3], id, ARGV[3]) <= 0 then redis.call('HDEL', KEYS[3], id) end"
)
_FINISH = _IF_HELD % (
    "redis.call('ZREM', KEYS[1], id) redis.call('HDEL', KEYS[2], id) redis.call('HDEL', KEYS[3], id) "
    "if ARGV[2] ~= '' then redis.call('HSET', KEYS[4], id, ARGV[2]) end"
)
_REPLAY = """
local count = 0
for _, id in ipairs(ARGV[2] and {ARGV[2]} or redis.call('HKEYS', KEYS[4])) do
    if redis.call('HEXISTS', KEYS[4], id) == 1 then
        redis.call('ZADD', KEYS[1], ARGV[1], id)
        count = count + redis.call('HDEL', KEYS[4], id)
    end
end
return count
"""


@dataclass(frozen=True)
class Claim:
    token: str
    ids: list[str]
    strikes: int

    @property
    def failures(self) -> int:
        return (self.strikes - 1) // _STRIKES_PER_FAILURE

    @property
    def is_last_try(self) -> bool:
        return self.strikes + _STRIKES_PER_FAILURE > _MOST_STRIKES

    @property
    def kills_workers(self) -> bool:
        return self.strikes > _MOST_STRIKES


class Backlog:
    def __init__(self, database: Database, lane: str, clock: Clock) -> None:
        self.lane = lane
        self._database = database
        self._clock = clock
        self._keys = keys.backlog(lane)
        self._due, self._leases, self._strikes, self._failed = self._keys
        self._held: Claim | None = None

    def add(self, transaction: Transaction, ids: Iterable[str], due_ms: int) -> None:
        """Make items due at `due_ms`. A worker that holds one loses its lease, so that the work is done again."""
        if ids := list(ids):
            transaction.add_for(("ZADD", self._due), (part for id in ids for part in (due_ms, id)))
            self._forget_tries(transaction, ids)
            transaction.add(*signal(self.lane))

    def cancel(self, transaction: Transaction, ids: Iterable[str]) -> None:
        ids = list(ids)
        transaction.add_for(("ZREM", self._due), ids)
        self._forget_tries(transaction, ids)

    def _forget_tries(self, transaction: Transaction, ids: list[str]) -> None:
        for key in (self._leases, self._strikes, self._failed):
            transaction.add_for(("HDEL", key), ids)

    def clear(self, transaction: Transaction) -> None:
        transaction.add("DEL", *self._keys)

    def take_over(self, transaction: Transaction, other: "Backlog") -> None:
        """Replace this backlog with `other`, which is left empty. Its workers lose their leases."""
        self.clear(transaction)
        transaction.add("COPY", other._due, self._due)
        transaction.add("COPY", other._failed, self._failed)
        other.clear(transaction)
        transaction.add(*signal(self.lane))

    def absent(self, ids: Sequence[str]) -> list[str]:
        """Return those that are neither in the backlog nor set aside."""
        due, failed = self._database.call_many([("ZMSCORE", self._due, *ids), ("HMGET", self._failed, *ids)])
        return [id for id, ms, error in zip(ids, due, failed, strict=True) if ms is None and error is None]

    def claim(self, most: int, after: Sequence[Command] = ()) -> Claim | None:
        """Lease up to `most` items that are due, or return None if none is. The commands `after` share its sync."""
        token, now = uuid.uuid4().hex, self._clock()
        claim: Command = ("EVAL", _CLAIM, 4, *self._keys, token, now, now + LEASE_MS, most)
        strikes, ids = self._database.call_many([*after, claim])[-1]
        self._held = Claim(token, texts(ids), strikes) if ids else None
        return self._held

    def renew(self) -> None:
        """Extend the lease on what this process is working on."""
        if claim := self._held:
            self._database.call(*self._if_held(_RENEW, claim, self._clock() + LEASE_MS))

    def stop_renewing(self) -> None:
        """Stop renewing, whatever became of the claim."""
        self._held = None

    def finish(self, transaction: Transaction, claim: Claim) -> None:
        transaction.add(*self._if_held(_FINISH, claim, ""))
        transaction.add("HSET", keys.SUCCESSES, self.lane, self._clock())
        transaction.add("HDEL", keys.STALLS, self.lane)

    def release(self, claim: Claim) -> None:
        """Give items back without counting a strike."""
        self._database.call(*self._if_held(_RETURN, claim, self._clock(), -1))

    def retry_later(self, claim: Claim) -> None:
        due_ms = self._clock() + _BACK_OFF_MS * 3**claim.failures
        self._database.call(*self._if_held(_RETURN, claim, due_ms, _STRIKES_PER_FAILURE - 1))

    def set_aside(self, transaction: Transaction, claim: Claim, error: str) -> None:
        transaction.add(*self._if_held(_FINISH, claim, error))

    def replay(self, id: str | None = None) -> int:
        """Put the items that were set aside, or this one, back in the backlog, and count them."""
        replay: Command = ("EVAL", _REPLAY, 4, *self._keys, self._clock(), *([id] if id else []))
        return int(self._database.call_many([replay, signal(self.lane)])[0])

    def discard(self, transaction: Transaction, id: str) -> bool:
        """Give up an item that was set aside. Return False if it no longer is, as after a replay."""
        transaction.watch(self._failed)
        transaction.add("HDEL", self._failed, id)
        return bool(self._database.call("HEXISTS", self._failed, id))

    def size(self) -> int:
        return int(self._database.call("ZCARD", self._due))

    def due(self) -> int:
        return int(self._database.call("ZCOUNT", self._due, "-inf", self._clock()))

    def oldest_due_ms(self) -> int | None:
        """Return when the item that has been due the longest came due. Those that go first have no such time."""
        found = self._database.call("ZRANGEBYSCORE", self._due, _REAL_TIMES_MS, self._clock(), "LIMIT", 0, 1)
        score = self._database.call("ZSCORE", self._due, found[0]) if found else None
        return None if score is None else int(float(score))

    def due_within(self, ms: int) -> int:
        """Count what is not due yet, but will be this soon."""
        now_ms = self._clock()
        return int(self._database.call("ZCOUNT", self._due, f"({now_ms}", now_ms + ms))

    def active(self) -> int:
        """Count what is due, being worked on, or about to be tried again."""
        return int(self._database.call("ZCOUNT", self._due, "-inf", self._clock() + _SOON_MS))

    def has_strikes(self) -> bool:
        """Say whether any item is being worked on, or has been tried in vain."""
        return bool(self._database.call("EXISTS", self._strikes))

    def failed(self) -> int:
        return int(self._database.call("HLEN", self._failed))

    def failures(self, most: int) -> dict[str, str]:
        """Return some of the items that were set aside, each with its error."""
        reply = texts(self._database.call("HRANDFIELD", self._failed, most, "WITHVALUES"))
        return dict(sorted(zip(reply[::2], reply[1::2], strict=True)))

    def _if_held(self, script: str, claim: Claim, value: int | str, strikes: int = 0) -> Command:
        return ("EVAL", script, 4, *self._keys, claim.token, value, strikes, *claim.ids)
