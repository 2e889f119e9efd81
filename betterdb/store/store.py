"""The store: one Valkey database, in its parts."""

from betterdb.core.errors import NewerStoreError
from betterdb.core.times import Clock, wall_clock
from betterdb.core.version import STORE_FORMAT
from betterdb.store import keys
from betterdb.store.backlog import Backlog
from betterdb.store.catalog import Catalog
from betterdb.store.changes import ChangeLog
from betterdb.store.database import Database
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
from betterdb.store.vectors import Vectors


class Store:
    def __init__(self, database: Database, clock: Clock = wall_clock) -> None:
        self.database = database
        self.clock = clock
        self.transact = database.transact

        self.to_store = Backlog(database, "store", clock)
        self.to_extract = Backlog(database, "extract", clock)
        self.to_link = Backlog(database, "link", clock)
        self.to_find_mistakes = Backlog(database, "find-mistakes", clock)
        self.to_find_decisions = Backlog(database, "find-decisions", clock)
        self.to_embed = Backlog(database, "embed", clock)
        self.to_summarize = Backlog(database, "summarize", clock)
        self.to_judge = Backlog(database, "judge", clock)
        self.to_migrate = Backlog(database, "migrate", clock)
        self.to_reembed = Backlog(database, "reembed", clock)
        self.to_upkeep = Backlog(database, "upkeep", clock)
        self.backlogs = {backlog.lane: backlog for backlog in vars(self).values() if isinstance(backlog, Backlog)}

        self.inbox = Inbox(database, "store")
        self.catalog = Catalog(database)
        self.turns = Turns(database)
        self.changes = ChangeLog(database)
        self.vectors = Vectors(database, self.changes)
        self.graph = Graph(database)
        self.memories = Memories(database, self.changes, self.vectors, self.graph, self.backlogs, clock)
        self.sightings = Sightings(database)
        self.sections = Sections(database)
        self.purges = Purges(database)
        self.people = People(database, clock)
        self.uses = Uses(database)
        self.runs = Runs(database)
        self.health = Health(database, clock)

    def check_format(self) -> None:
        """Stamp a new store with our format, and refuse one that a later release wrote."""
        stored = self.database.call("GET", keys.FORMAT)
        if stored is None:
            self.database.call("SETNX", keys.FORMAT, STORE_FORMAT)
        elif not stored.isdigit() or int(stored) > STORE_FORMAT:
            raise NewerStoreError(
                f"The store has format {stored[:20].decode(errors='replace')}, and this version reads up to "
                f"{STORE_FORMAT}. Upgrade betterdb-memory."
            )

    def queued(self) -> int:
        """Count the items whose text is not yet stored."""
        return len(self.inbox) + self.backlogs["store"].size()
