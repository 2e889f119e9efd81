"""One simulated run: the processes, what their users were promised, and the scheduler."""

import random
from collections import Counter, defaultdict
from functools import cached_property

import msgspec

from betterdb.core.errors import BetterDBError
from betterdb.core.settings import Settings
from betterdb.ingest.capture import Capture
from betterdb.ingest.spool import Spool
from betterdb.ingest.switches import Switches
from betterdb.providers.choice import Models
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store
from tests.simulation.checks import check_always
from tests.simulation.faults import Crash, FaultyDatabase, Weather
from tests.simulation.models import Chat, Embedder

_DEEPEST = 3
"""How many steps may be under way at once."""


class Process:
    """What one process holds in memory, and loses when it crashes."""

    def __init__(self, world):
        weather = world.weather
        self.is_dead = False
        self.folder = world.folder
        self.store = Store(FaultyDatabase(world.truth.database, weather, self), lambda: weather.now_ms)
        self.models = Models(
            Settings(), lambda _, name: Embedder(name, world.pulls, weather, self), Chat(weather, self)
        )
        self.models.choose = lambda _: Embedder("narrow", world.pulls).identify()
        self.capture = Capture(world.folder / "cursors", world.switches.admit, lambda: world.weather.now_ms)
        self.spool = Spool(world.folder / "spool", lambda item, first: self.store.inbox.push(item, first=first))

    @cached_property
    def indexes(self):
        return Indexes(self.store, self.folder / "indexes")


class World:
    def __init__(self, seed, database, folder, steps):
        self.random = random.Random(seed)
        self.weather = Weather(self.random, self.take_a_step)
        self.folder = folder
        for name in ("cursors", "spool", "transcripts", "switches"):
            (folder / name).mkdir(parents=True)
        self.truth = Store(database, lambda: self.weather.now_ms)
        """The store as it really is, for the checks."""
        self.switches = Switches(folder / "switches", lambda: self.weather.now_ms)
        self.pulls = Counter()
        self.sound_models = Models(Settings(), lambda _, name: Embedder(name, self.pulls), None)
        self.trace = []

        self.written = defaultdict(list)
        """The words of each conversation's whole lines."""
        self.torn = {}
        """The rest of a half-written line, and its word."""
        self.chats = {}
        """The conversations whose clients write things again, by file."""
        self.paused = set()
        """Words that were said during a pause."""
        self.said_at_ms = {}
        self.acknowledged = set()
        self.forgotten = set()
        self.doubtful = set()
        """Words that a forget may or may not have taken."""

        self._steps = steps
        self._weights = [step.weight * self.random.choice((0.3, 1, 1, 2)) for step in steps]
        self._processes = {}
        self._busy = []
        self._words = 0

    def new_word(self):
        self._words += 1
        return f"zq{self._words:04}x"

    def take_a_step(self):
        self.offer(*self.random.choices(self._steps, self._weights))

    def offer(self, step):
        """Run a step, if one of its processes is free."""
        free = [name for name in step.processes if name not in self._busy]
        if free and len(self._busy) < _DEEPEST:
            self.weather.now_ms += self.random.choice((10, 10, 500, 2_000, 6_000))
            self.run(step, self.random.choice(free))

    def run(self, step, name):
        """Return what the step did, or None if a fault cut it short."""
        entry = len(self.trace)
        self.trace.append(f"{'  ' * len(self._busy)}{name}: {step.run.__name__}")
        corruptions = self.weather.struck["corruption"]
        self._busy.append(name)
        result = None
        try:
            result = outcome = step.run(self, self.process(name))
        except Crash:
            outcome = "crashed"
            vars(self._processes.pop(name)).pop("indexes", None)  # which frees the index's lock, as a death would
        except (BetterDBError, msgspec.DecodeError) as error:
            if isinstance(error, msgspec.DecodeError) and corruptions == self.weather.struck["corruption"]:
                raise
            outcome = type(error).__name__
        finally:
            self._busy.pop()
        self.trace[entry] += f" -> {outcome}"
        if outcome is not False:
            check_always(self)
        return result

    def process(self, name):
        if name not in self._processes:
            self._processes[name] = Process(self)
        return self._processes[name]
