"""What the workers report of themselves, for `status` on any machine."""

import contextlib

import msgspec
from valkey.exceptions import ResponseError

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.records import Record
from betterdb.core.times import Clock
from betterdb.store import keys
from betterdb.store.database import Database, Transaction

_RETRY_MS = 2_000
_HIGH_WATER = f"{keys.PREFIX}:high-water"
"""Hash: when the service first and last noted how far the writes had come."""


class Stall(Record, frozen=True):
    """An outage that holds up a lane. It is cleared when the lane next finishes an item."""

    error: str
    at_ms: int


class Health:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def report_stall(self, lane: str, error: str) -> None:
        self._database.call("HSET", keys.STALLS, lane, msgspec.json.encode(Stall(error, self._clock())))

    def clear_stalls(self, transaction: Transaction, *lanes: str) -> None:
        transaction.add("HDEL", keys.STALLS, *lanes)

    def stall(self, lane: str) -> Stall | None:
        raw = self._database.call("HGET", keys.STALLS, lane)
        return msgspec.json.decode(raw, type=Stall) if raw else None

    def seconds_until_retry(self, lane: str) -> float:
        """Return how much longer a lane rests after it met an outage."""
        stall = self.stall(lane)
        return max(0, _RETRY_MS - abs(self._clock() - stall.at_ms)) / 1000 if stall else 0

    def last_success_ms(self, lane: str) -> int | None:
        raw = self._database.call("HGET", keys.SUCCESSES, lane)
        return int(raw) if raw else None

    def note_success(self, work: str) -> None:
        """Note the success of work that is no lane's. A store that refuses writes does not make it a failure."""
        with contextlib.suppress(StoreUnavailableError):
            self._database.call("HSET", keys.SUCCESSES, work, self._clock())

    def high_water_ms(self) -> int:
        """Return the time up to which the store has all writes, or 0 if it lacks the earliest."""
        first, last = self._database.call("HMGET", _HIGH_WATER, "first", "last")
        return int(last) if first and last else 0

    def set_high_water(self, at_ms: int, *, is_first: bool) -> None:
        self._database.call("HSET", _HIGH_WATER, "last", at_ms, *(("first", at_ms) if is_first else ()))

    def durability_faults(self) -> list[tuple[str, str]]:
        """List the ways in which Valkey would lose acknowledged writes, each after the name of `doctor`'s check.

        Only what the server shows counts. Managed servers mostly allow INFO and hide CONFIG, which is no fault.
        """
        info, faults = self._ask_if_allowed("INFO"), []
        if info.get("aof_enabled") == 0:
            cause = "Valkey keeps no append-only file, so a crash loses all that came after its last snapshot, if any."
            faults.append(("persistence", f"{cause} Set `appendonly yes` and `appendfsync always` in its settings."))
        elif info.get("aof_last_write_status", "ok") != "ok" or (
            info.get("aof_rewrite_scheduled") and info.get("aof_last_bgrewrite_status") == "err"
        ):
            faults.append(("persistence", "Valkey fails to write its append-only file. Check its disk and its log."))
        elif (sync := self._ask_if_allowed("CONFIG GET", "appendfsync").get("appendfsync", "always")) != "always":
            cause = f"Valkey has `appendfsync {sync}`, so a power cut loses the latest writes that it acknowledged."
            faults.append(("persistence", f"{cause} Set `appendfsync always` in its settings."))
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            cause = f"Valkey's memory policy is {policy}, so it drops keys silently when it is full."
            faults.append(("eviction", f"{cause} Set `maxmemory-policy noeviction` in its settings."))
        return faults

    def _ask_if_allowed(self, *command: str) -> dict[str, object]:
        try:
            return dict(self._database.call(*command))
        except (ResponseError, StoreUnavailableError):
            return {}

    def is_out_of_memory(self) -> bool:
        """Try a write that changes nothing. Workers cannot report this, as a report is a write; INFO may be barred."""
        try:
            self._database.call("SET", keys.NEVER_SET, "", "XX")
        except StoreUnavailableError as error:
            return "maxmemory" in str(error)
        return False

    def has_typescript_neighbour(self) -> bool:
        return bool(self._database.call("EXISTS", *keys.TYPESCRIPT_MARKS))
