"""What the workers report of themselves, for `status` on any machine."""

import msgspec
from valkey.exceptions import ResponseError

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.records import Record
from betterdb.core.times import Clock
from betterdb.store import keys
from betterdb.store.database import Database, Transaction

_RETRY_MS = 2_000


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

    def has_just_stalled(self, lane: str) -> bool:
        stall = self.stall(lane)
        return stall is not None and abs(self._clock() - stall.at_ms) <= _RETRY_MS

    def last_success_ms(self, lane: str) -> int | None:
        raw = self._database.call("HGET", keys.SUCCESSES, lane)
        return int(raw) if raw else None

    def server_info(self) -> dict[str, object]:
        """Return Valkey's INFO, or nothing if that is forbidden. Managed servers mostly allow it, unlike CONFIG."""
        try:
            return dict(self._database.call("INFO"))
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
