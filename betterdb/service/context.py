"""What the service holds for as long as it runs."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.operations.status import Pids
from betterdb.core.records import Generations, ProjectLocation
from betterdb.core.settings import Settings
from betterdb.guard.rule_files import RuleFiles
from betterdb.host import service_info
from betterdb.host.activity import Activity
from betterdb.host.home import Home
from betterdb.ingest.capture import Capture
from betterdb.ingest.queue_switches import publish_switches
from betterdb.ingest.redating import redate_future_turns
from betterdb.ingest.switches import Switch, Switches
from betterdb.memories.forget.purging import Purger
from betterdb.providers.choice import Models
from betterdb.recall.search import Searcher
from betterdb.service.background.lost_writes import LostWrites
from betterdb.service.background.watcher import Watcher
from betterdb.service.background.workers import WorkerSupervisor
from betterdb.service.hooks.not_useful import NotUseful
from betterdb.service.hooks.receipts import Receipts
from betterdb.service.hooks.sessions import Sessions
from betterdb.service.hooks.store_choice import StoreChoice
from betterdb.service.team.client import TeamClient
from betterdb.service.team.outbox import Outbox
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import EmbeddedValkey, embedded_url
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store
from betterdb.upkeep.git_checks import GitChecks

T = TypeVar("T")

_OUTAGE_S = 15


class Context:
    def __init__(self, home: Home, settings: Settings, *, serves_team: bool = False) -> None:
        self.home = home
        self.settings = settings
        self.valkey = None if settings.valkey_url else EmbeddedValkey(home)
        self.store = Store(Database(settings.valkey_url or embedded_url(home)))
        self.models = Models.from_settings(settings)
        self.activity = Activity()
        logs = home.folder("logs")
        self.workers = WorkerSupervisor(self.store, self.models, logs, self.activity, keeps_resident=serves_team)
        self.switches = Switches(home.folder("switches"), self.store.clock)
        self.capture = Capture(home.folder("cursors"), self.switches.admit)
        self.spool = Outbox(home, self.store)
        self.lost_writes = LostWrites(home.path, self.store, self.capture)
        self.store_choice = StoreChoice(home, settings)
        self.sessions = Sessions(home.folder("sessions"), self.store.clock(), self.store_choice.accepted)
        self.program_sessions = Sessions(
            home.folder("program-sessions"), self.store.clock(), self.store_choice.accepted
        )
        self.rule_files = RuleFiles(home)
        self.receipts = Receipts(home.folder("hooks"))
        self.not_useful = NotUseful(home.folder("hooks"))
        self.watcher = Watcher(self.sessions, self.capture, self.spool, self.store.clock)
        self.indexes = Indexes(self.store, home.folder("indexes"))
        self.searcher = Searcher(self.store, self.indexes, self.models, serves_team=serves_team)
        self.git_checks = GitChecks(self.store, home.folder("git"))
        self.purger = Purger(home, self.store, self.indexes, self.valkey)
        self.stopping = threading.Event()
        self.last_used = time.monotonic()
        self._is_open = False
        self._published_switches: list[Switch] | None = []
        self._announcing = threading.Lock()
        self._announced: Generations | None = None

    @property
    def team(self) -> TeamClient | None:
        """The team that this machine is connected to. Only chosen projects go there: see `team_for`."""
        return self.spool.team

    def team_for(self, location: ProjectLocation) -> TeamClient | None:
        """Return the team if this project goes to it, and None if it stays in `store`."""
        team = self.team
        return team if team and team.takes(location) else None

    def team_problems(self) -> list[str]:
        """List the faults of the connection that show without asking the server."""
        found = []
        if (team := self.team) and not team.projects:
            found.append(f"Nothing goes to the team until you choose: `betterdb connect {team.url} --project NAME`.")
        if refused := self.spool.refused():
            found.append(
                f"The team's server refused {len(refused)} captured items, which are set aside in "
                f"{refused[0].parent}. `betterdb replay` tries again."
            )
        return found

    def note_use(self) -> None:
        """Note a request: it puts off the idle exit, and wakes the background loops."""
        self.last_used = time.monotonic()
        self.activity.note()

    def open(self) -> None:
        """Check the store, which another machine may upgrade at any time. The first time, bring the indexes up."""
        self.store.check_format()
        if self._published_switches != self.switches.periods():
            self.publish_switches()
        if not self._is_open:
            with contextlib.suppress(StoreUnavailableError):  # a store that refuses writes can still be read
                redate_future_turns(self.store)
            self.indexes.catch_up()
            self._is_open = True
            self.searcher.warm_up()

    def publish_switches(self) -> None:
        """Give the workers the off switches. After an outage, the next operation does."""
        self._published_switches = None
        with contextlib.suppress(StoreUnavailableError):
            publish_switches(self.store, periods := self.switches.periods())
            self._published_switches = periods

    def mark_writes(self) -> None:
        """Check the embedded Valkey for lost writes, and note how far it has come. An outage puts that off."""
        if self.valkey:
            with contextlib.suppress(StoreUnavailableError, OSError):
                self.lost_writes.check()

    def retry_on_outage(self, action: Callable[[], T]) -> T:
        """Run the action again and again while Valkey is away, for longer than its restart takes."""
        deadline = time.monotonic() + _OUTAGE_S
        while time.monotonic() < deadline and not self.stopping.is_set():
            with contextlib.suppress(StoreUnavailableError):
                return action()
            time.sleep(0.2)
        return action()

    def announce(self) -> None:
        """Tell callers which embedders are in use, unless our own settings are at odds with them."""
        with self._announcing:
            stored = self.store.vectors.generations()
            if stored != self._announced:
                service_info.write_generations(self.home, stored if stored.accepts(self.settings.embedder) else None)
                self._announced = stored

    def drop_cached_briefs(self) -> None:
        for cached in self.home.folder("briefs").iterdir():
            cached.unlink(missing_ok=True)

    def pids(self) -> Pids:
        return Pids(service=os.getpid(), valkey=self.valkey.pid if self.valkey else None, workers=self.workers.pids)
