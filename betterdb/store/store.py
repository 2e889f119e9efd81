"""The store: one Valkey database, in its parts."""

import contextlib
import math
from collections.abc import Sequence

from betterdb.core.errors import NewerStoreError, StoreUnavailableError
from betterdb.core.lanes import LANES
from betterdb.core.records import Generations
from betterdb.core.times import Clock, wall_clock
from betterdb.core.version import STORE_FORMAT
from betterdb.store import keys
from betterdb.store.backlog import Backlog
from betterdb.store.bookmarks import Bookmarks
from betterdb.store.catalog import Catalog
from betterdb.store.changes import ChangeLog
from betterdb.store.database import Database
from betterdb.store.drafts import Drafts
from betterdb.store.graph import Graph
from betterdb.store.health import Health
from betterdb.store.inbox import Inbox
from betterdb.store.memories import Memories
from betterdb.store.people import People
from betterdb.store.purges import Purges
from betterdb.store.runs import Runs
from betterdb.store.sections import Sections
from betterdb.store.sightings import Sightings
from betterdb.store.turns import Turns
from betterdb.store.uses import Uses
from betterdb.store.vectors import Vectors, decode_generations

_FIRST_DUE_TIMES = """
local found = {redis.call('LLEN', KEYS[1])}
for i = 2, #KEYS do found[i] = redis.call('ZRANGE', KEYS[i], 0, 0, 'WITHSCORES')[2] or false end
return found
"""


class Store:
    def __init__(self, database: Database, clock: Clock = wall_clock) -> None:
        self.database = database
        self.clock = clock
        self.transact = database.transact

        self.backlogs = {lane: Backlog(database, lane, clock) for lane in LANES}
        self.inbox = Inbox(database, "store", clock)
        self.catalog = Catalog(database)
        self.turns = Turns(database)
        self.changes = ChangeLog(database)
        self.vectors = Vectors(database, self.changes)
        self.graph = Graph(database)
        self.memories = Memories(database, self.changes, self.vectors, self.graph, self.backlogs, clock)
        self.sightings = Sightings(database)
        self.sections = Sections(database)
        self.drafts = Drafts(database)
        self.bookmarks = Bookmarks(database)
        self.purges = Purges(database)
        self.people = People(database, clock)
        self.uses = Uses(database)
        self.runs = Runs(database)
        self.health = Health(database, clock)

    def check_format(self) -> None:
        """Stamp a new or older store with our format, and refuse one that a later release wrote."""
        stored = self.database.call("GET", keys.FORMAT)
        if stored is None:
            self.database.call("SETNX", keys.FORMAT, STORE_FORMAT)
        elif stored.isdigit() and int(stored) < STORE_FORMAT:
            with contextlib.suppress(StoreUnavailableError):  # one that refuses writes can still be read
                self.database.call("SET", keys.FORMAT, STORE_FORMAT)
        elif not stored.isdigit() or int(stored) > STORE_FORMAT:
            raise NewerStoreError(
                f"The store has format {stored[:20].decode(errors='replace')}, and this version reads up to "
                f"{STORE_FORMAT}. Upgrade betterdb-memory."
            )

    def seconds_until_due(self, lanes: Sequence[str]) -> dict[str, float]:
        """Return how long it is until each lane has work: 0 if it has some now, and infinity if it holds none."""
        due_keys = [keys.backlog(lane)[0] for lane in lanes]
        queued, *firsts = self.database.call("EVAL", _FIRST_DUE_TIMES, 1 + len(lanes), keys.INBOX, *due_keys)
        now_ms = self.clock()
        waits = [math.inf if first is None else max(0, float(first) - now_ms) / 1000 for first in firsts]
        return {lane: 0 if queued and lane == "store" else wait for lane, wait in zip(lanes, waits, strict=True)}

    def busy_lanes(self) -> list[str]:
        """List the lanes with items that are due, being worked on, or waiting for another try."""
        waits = self.seconds_until_due(list(LANES))
        strikes = self.database.call_many([("EXISTS", keys.backlog(lane)[2]) for lane in LANES])
        return [lane for lane, has_strikes in zip(LANES, strikes, strict=True) if has_strikes or not waits[lane]]

    def unsearchable(self) -> tuple[int, int, Generations]:
        """Return, in one round trip, the number `queued`, the memories that lack a vector, and the generations."""
        sizes = [("LLEN", keys.INBOX), *(("ZCARD", keys.backlog(lane)[0]) for lane in ("store", "embed"))]
        inbox, to_store, to_embed, raw = self.database.call_many([*sizes, ("GET", keys.GENERATIONS)])
        return inbox + to_store, to_embed, decode_generations(raw)

    def queued(self) -> int:
        """Count the items whose text is not yet stored."""
        return len(self.inbox) + self.backlogs["store"].size()
