"""Kills the product's own service, Valkey and workers at random, while eight writers and migrations run.

    python -m scripts.benchmarks.crashes [--kills 200] [--seed 0]

Everything is real but the models, which a stand-in for Ollama plays. It exits 1 if anything acknowledged is lost,
anything is doubled, or work ever took over 10 s to resume.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from betterdb import BetterDBError, MemoryStore
from betterdb.clients.installers.entries import hook_command
from betterdb.core.kinds import KINDS
from betterdb.core.operations.base import Request
from betterdb.core.operations.embeddings import MIGRATE, MigrateRequest
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.status import STATUS, Status
from betterdb.core.records import Turn, Visibility
from betterdb.frontends import launcher
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home
from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import embedded_url
from betterdb.store.store import Store
from tests.support import transcripts
from tests.support.models import StandInOllama

_RESUME_S = 10
_GIVE_UP_S = 300
_SEARCHES = 500
_WORD = re.compile(r"zq\d+x")


class Trial:
    """Every text holds a word that no other has, and is counted as acknowledged once its call has returned."""

    def __init__(self, home: Home, folder: Path) -> None:
        self.home = home
        self.folder = folder
        self.memory = MemoryStore(home.path)
        self.service = Connection(home, print)
        self.store = Store(Database(embedded_url(home)))
        self.acknowledged: set[str] = set()
        self.migrations = 0
        self.stopping = threading.Event()
        self._numbers = itertools.count()

    def sentence(self) -> tuple[str, str]:
        word = f"zq{next(self._numbers)}x"
        return word, f"We went through the matter of {word} and settled it."

    def ingest(self) -> str:
        (first, prompt), (second, reply) = self.sentence(), self.sentence()
        path = transcripts.append(self.folder / f"{first}.jsonl", transcripts.plain(prompt, reply))
        # After a failure it is run again, as a user would: that is where doubles would come from.
        insist(lambda: not self.memory.ingest(path, project="shop").errors)
        self.acknowledged |= {first, second}
        return first

    def remember(self) -> None:
        word, text = self.sentence()
        insist(lambda: self.memory.remember(text, project="shop"))
        self.acknowledged.add(word)

    def push(self) -> None:
        word, text = self.sentence()
        message = {"role": "user", "content": text, "id": word}
        item = json.dumps({"messages": [message], "meta": {"project": "shop", "sessionId": word}}).encode()
        insist(lambda: self.store.database.call("RPUSH", keys.INBOX, item))
        self.acknowledged.add(word)

    def agent(self) -> Callable[[], None]:
        """Return a writer that adds to one conversation. Its hook fires once for each reply, whatever is down."""
        session = str(uuid.uuid4())
        path = self.folder / f"{session}.jsonl"
        event = {
            "hook_event_name": "Stop",
            "session_id": session,
            "transcript_path": str(path),
            "cwd": str(self.folder),
        }

        def talk() -> None:
            (first, prompt), (second, reply) = self.sentence(), self.sentence()
            origin = {"cwd": self.folder, "session": session}
            transcripts.append(path, [transcripts.user(prompt, **origin), transcripts.assistant(reply, **origin)])
            command = hook_command(self.home, "claude-code")
            subprocess.run(command, shell=True, input=json.dumps(event).encode(), capture_output=True, check=True)
            self.acknowledged |= {first, second}

        return talk

    def migrate(self) -> None:
        request = MigrateRequest(model=("wide", "words")[self.migrations % 2])
        insist(lambda: self.service.call(MIGRATE, request), 3_600)
        self.migrations += 1

    def repeat(self, write: Callable[[], object], rest_s: float) -> None:
        while not self.stopping.wait(random.uniform(0, 2 * rest_s)):
            write()

    def status(self) -> Status:
        return self.service.call(STATUS, Request())

    def find(self, word: str) -> list[Hit]:
        hits = self.memory.search(word, all_projects=True, kinds=("passage", "decision")).hits
        return [hit for hit in hits if word in hit.text]

    def await_resumption(self) -> None:
        """A new turn is stored and embedded, what the dead held is taken up again, and a migration moves on."""
        store, killed_ms = self.store, self.store.clock()
        held: list[set[bytes]] = []
        insist(self.status)
        insist(lambda: held.append(self._leases()) or True)
        word = self.ingest()

        hits: list[Hit] = []
        insist(lambda: hits.extend(self.find(word)) or hits)

        def is_embedded() -> bool:
            live = store.vectors.generations().live
            return live is not None and not store.vectors.lacking(live, [hits[0].id])

        insist(is_embedded)
        insist(lambda: not held[0] & self._leases())
        lane = store.backlogs["reembed"]
        insist(lambda: not lane.size() or (store.health.last_success_ms(lane.lane) or 0) > killed_ms)

    def is_settled(self) -> bool:
        state = self.status()
        return state.queued == state.unembedded == state.spooled == 0 and state.migration is None

    def stored_words(self) -> tuple[Counter[str], Counter[str]]:
        """Count each word in turns and saved memories, and in what search can return."""
        database = self.store.database
        raws = [raw for page in database.scan(keys.turn("")) for raw in database.get_many(page) if raw]
        memories = self.store.memories.newest(Visibility(project=None), KINDS, 10**6)
        saved = [each.text for each in memories if not each.conversation]
        turns = [msgspec.json.decode(raw, type=Turn).text for raw in raws]
        passages = [each.text for each in memories if each.kind == "passage"]
        return Counter(_WORD.findall(" ".join(turns + saved))), Counter(_WORD.findall(" ".join(passages + saved)))

    def _leases(self) -> set[bytes]:
        """A lease's token is new at each claim."""
        commands = [("HVALS", keys.backlog(lane)[1]) for lane in self.store.backlogs]
        return {token for tokens in self.store.database.call_many(commands) for token in tokens}


def insist(attempt: Callable[[], object], seconds: float = _GIVE_UP_S) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(BetterDBError):
            if attempt():
                return
        time.sleep(0.2)
    raise TimeoutError(f"Nothing happened for {seconds} s.")


def kill_one(trial: Trial, chance: random.Random) -> tuple[str, bool]:
    """Return what was killed, and whether a migration was under way."""
    while True:
        state = trial.status()
        pids = state.pids
        workers = (("worker", pid) for pid in pids.workers)
        kind, pid = chance.choice([("service", pids.service), ("valkey", pids.valkey), *workers])
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                return kind, state.migration is not None


def run(trial: Trial, kills: int, chance: random.Random) -> bool:
    trial.await_resumption()
    writers = [*[trial.ingest] * 3, *[trial.remember] * 2, trial.agent(), trial.agent(), trial.push]
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    in_migration, loads = 0, []
    with ThreadPoolExecutor(len(writers) + 1) as threads:
        running = [threads.submit(trial.repeat, write, 4) for write in writers]
        running.append(threads.submit(trial.repeat, trial.migrate, 30))
        try:
            for number in range(1, kills + 1):
                time.sleep(chance.uniform(0, 1))
                kind, is_migrating = kill_one(trial, chance)
                started = time.monotonic()
                trial.await_resumption()
                seconds[kind].append(time.monotonic() - started)
                in_migration += is_migrating
                loads.append(os.getloadavg()[0])
                print(f"{number:4} {kind:8} {seconds[kind][-1]:5.1f} s, load {loads[-1]:.1f}", file=sys.stderr)
        except KeyboardInterrupt:
            print("Interrupted. Checking what was written so far.", file=sys.stderr)
        finally:
            trial.stopping.set()
    for writer in running:
        writer.result()
    with contextlib.suppress(TimeoutError):
        insist(lambda: trial.is_settled() and trial.acknowledged <= set(trial.stored_words()[0]))

    stored, searchable = trial.stored_words()
    lost = [word for word in trial.acknowledged if not stored[word] or not searchable[word]]
    doubled = [word for word in stored if stored[word] > 1 or searchable[word] > 1]
    asked = chance.sample(sorted(trial.acknowledged), min(_SEARCHES, len(trial.acknowledged)))
    unfound = [word for word in asked if not trial.find(word)]
    state = trial.status()
    print(f"{len(loads)} kills, {in_migration} of them during one of {trial.migrations} migrations")
    print(f"{len(trial.acknowledged)} acknowledged: {len(lost)} lost, {len(doubled)} doubled")
    print(f"{len(asked)} of them searched for: {len(unfound)} not found")
    print(f"{state.memories} memories, {state.unembedded} without a vector, {state.failed} set aside")
    print(f"load average {statistics.median(loads):.1f} (median), on {os.cpu_count()} cores")
    for kind, times in sorted(seconds.items()):
        late = sum(each > _RESUME_S for each in times)
        print(
            f"{kind}: {len(times)} kills, resumed in {statistics.median(times):.1f} s (median), "
            f"{max(times):.1f} s at most, {late} over {_RESUME_S} s"
        )
    is_late = any(max(times) > _RESUME_S for times in seconds.values())
    return not (lost or doubled or unfound or state.unembedded or state.failed or is_late)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="decides what is killed")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ollama = StandInOllama()
    ollama.models["wide:latest"] = 96
    ollama.requests = deque(maxlen=0)
    for name in [name for name in os.environ if name.startswith("BETTERDB_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="bdb-") as scratch:
        home = Home.at(Path(scratch, "data"))
        os.environ.update(BETTERDB_OLLAMA_URL=ollama.url, BETTERDB_EMBED_MODEL="words", BETTERDB_SUMMARIZE_MODEL="chat")
        try:
            return 0 if run(Trial(home, Path(scratch, "shop")), arguments.kills, random.Random(arguments.seed)) else 1
        finally:
            launcher.stop(home)
            ollama.stop()


if __name__ == "__main__":
    sys.exit(main())
