"""What the team benchmarks share: a checkout's servers and workers over one Valkey, and clients that cost little."""

import contextlib
import http.client
import itertools
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.ids import derive_id
from betterdb.core.lanes import LANES
from betterdb.host.children import end_children, start_child
from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import find_server
from betterdb.store.store import Store

THIS_CHECKOUT = Path(__file__).parents[2]
PLACE = {"name": "shop", "path": "/shop", "remote": "example.com/acme/shop"}

_LEASED_S = 15
"""What is being worked on, or will be tried again, is due sooner than this."""
_SUBJECTS = ("invoice totals", "refunds", "shipping fees", "tax rates", "discounts", "exchange rates", "tips")
_ACTIONS = ("rounded", "stored", "checked", "exported", "shown")


class Stack:
    """A Valkey that syncs each write, as the docs ask, with the processes that are started on it."""

    def __init__(self, checkout: Path, module: Path | None, settings: dict[str, str]) -> None:
        self._python, self._cleanup = checkout.resolve() / ".venv/bin/python", contextlib.ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="team-")))
        options = {"port": 0, "unixsocket": self.folder / "sock", "dir": self.folder, "save": ""}
        options |= {
            "appendonly": "yes",
            "appendfsync": "always",
            **({"loadmodule": module.resolve()} if module else {}),
        }
        words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        self.valkey = start_child([find_server(), *words], self.folder / "valkey.log")
        self.store = Store(Database(f"unix://{self.folder}/sock"))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("BETTERDB_")}
        self.env |= {f"BETTERDB_{name}": value for name, value in {"SUMMARIZE_MODEL": "none", **settings}.items()}
        self.children: list[subprocess.Popen[bytes]] = []
        self._homes = (self.folder / f"home{number}" for number in itertools.count())
        wait_for(self._valkey_answers)

    def close(self) -> None:
        end_children(self.children, 15)
        end_children([self.valkey], 15)
        self._cleanup.close()

    def command(self, *arguments: object) -> list[str]:
        return [str(each) for each in (self._python, "-I", "-m", "betterdb", *arguments)]

    def start(self, *arguments: object, home: Path | None = None) -> subprocess.Popen[bytes]:
        env = self.env | {
            "BETTERDB_HOME": str(home or next(self._homes)),
            "BETTERDB_VALKEY_URL": self.store.database.url,
        }
        output = subprocess.PIPE if arguments[0] == "serve" else subprocess.DEVNULL
        self.children.append(
            subprocess.Popen(self.command(*arguments), env=env, stdout=output, stderr=subprocess.DEVNULL)
        )
        return self.children[-1]

    def servers(self, count: int) -> list["Server"]:
        """Start more servers, each with its workers."""
        started = [Server(self, next(self._homes)) for _ in range(count)]
        for server in started:
            server.await_port()
        return started

    def clients(self, count: int, servers: Sequence["Server"]) -> list["Client"]:
        """Make a client for each of so many people, spread over the servers."""
        ports, names = [each.port for each in servers], (f"person{number}" for number in range(count))
        return [
            Client(name, self.store.people.add_token("bench", name)[1], ports[at % len(ports) :] + ports)
            for at, name in enumerate(names)
        ]

    def cpu_s(self) -> Counter[str]:
        """Return the CPU time so far, of the servers, the workers and Valkey."""
        spent = Counter[str](Valkey=sum(psutil.Process(self.valkey.pid).cpu_times()[:4]))
        for parent in (psutil.Process(each.pid) for each in self.children if each.poll() is None):
            times = parent.cpu_times()
            spent.update(servers=times.user + times.system, workers=times.children_user + times.children_system)
            for child in parent.children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    spent.update(workers=sum(child.cpu_times()[:2]))
        return spent

    def embed_workers(self) -> int:
        """Count those that are ready, and so have registered with RQ."""
        return int(self.store.database.call("SCARD", f"{keys.RQ_PREFIX}:workers:embed"))

    def round_trips(self) -> int:
        return int(self.store.database.call("INFO", "stats")["total_writes_processed"])

    def await_worked_off(self) -> None:
        """Wait until every turn is stored, derived from and embedded."""
        lanes = ["store", *(name for name, lane in LANES.items() if lane.progress and not lane.needs_chat)]
        wait_for(lambda: min(self.store.seconds_until_due(lanes).values()) > _LEASED_S)

    def _valkey_answers(self) -> bool:
        if self.valkey.poll() is not None:
            raise SystemExit(f"Valkey did not start:\n{(self.folder / 'valkey.log').read_text()}")
        with contextlib.suppress(StoreUnavailableError):
            return bool(self.store.database.call("PING"))
        return False


class Server:
    def __init__(self, stack: Stack, home: Path) -> None:
        self._stack, self._home, self.port = stack, home, 0
        self.start()

    def start(self) -> None:
        self.process = self._stack.start("serve", "--port", self.port, home=self._home)

    def await_port(self) -> None:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise SystemExit("A server did not start. Try `betterdb serve` in that checkout.")
        self.port = int(line.rpartition(b":")[2])

    def end(self, number: int = signal.SIGTERM) -> None:
        self.process.send_signal(number)
        self.process.wait()


class Client:
    """One person, on a kept connection. After an error it asks the next server, as a load balancer would."""

    def __init__(self, name: str, token: str, ports: Sequence[int]) -> None:
        self.name, self.token = name, token
        self.sent = self.errors = self.degraded = 0
        self.times: dict[str, list[float]] = defaultdict(list)
        self._random = random.Random(name)
        self._ports = itertools.cycle(ports)
        self._http = self._connect()

    def call(self, name: str, **fields: object) -> Any:
        start, body = time.perf_counter(), json.dumps(fields).encode()
        for tries in range(100):
            with contextlib.suppress(OSError, http.client.HTTPException):
                self._http.request("POST", f"/v1/{name}", body, {"Authorization": f"Bearer {self.token}"})
                reply = json.load(self._http.getresponse())
                if "result" in reply:
                    self.times[name].append(1000 * (time.perf_counter() - start))
                    return reply["result"]
            self._http.close()
            if tries:  # the first may only show that the server had closed an idle connection
                self._http, self.errors = self._connect(), self.errors + 1
                time.sleep(0.1)
        raise SystemExit(f"No server answers {name}.")

    def push(self, count: int = 1) -> None:
        conversation, now_ms = derive_id(self.name), int(time.time() * 1000)
        origin = {
            "conversation": conversation,
            "session_id": self.name,
            "client": "plain",
            "source": "",
            "place": PLACE,
        }
        same = {"conversation": conversation, "role": "user", "said_at_ms": now_ms}
        numbers = range(self.sent, self.sent + count)
        turns = [same | {"id": derive_id(at), "text": note(at), "position": at, "exchange": at} for at in numbers]
        self.call("push", batch={"format": 1, "origin": origin, "turns": turns, "live": True})
        self.sent += count

    def search(self) -> None:
        """Ask what nobody has asked before, so that no cache answers."""
        subject, action = self._random.choice(_SUBJECTS), self._random.choice(_ACTIONS)
        query = f"how are {subject} {action} for order {self._random.randrange(10**6)}?"
        self.degraded += any(
            "Only keywords" in each for each in self.call("search", query=query, place=PLACE)["notices"]
        )

    def push_and_search(self) -> None:
        self.push()
        self.search()

    def audit(self) -> tuple[int, int]:
        """Return how many of its turns are missing, and how many are there more than once."""
        memories = self.call("list", kind="passage", limit=1000)["memories"]
        found = Counter(number for each in memories for number in range(self.sent) if note(number) in each["text"])
        return self.sent - len(found), sum(count - 1 for count in found.values())

    def _connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", next(self._ports), timeout=60)


def note(number: int) -> str:
    subject, action = _SUBJECTS[number % len(_SUBJECTS)], _ACTIONS[number % len(_ACTIONS)]
    return f"Note {number}: {subject} are {action} once, in whole cents."


@contextlib.contextmanager
def at_work(clients: Sequence[Client], step: Callable[[Client], None], seconds: float, rest_s: float) -> Iterator[None]:
    """Have each client repeat a step for so long, and rest after each. They begin spread over one rest."""
    until = time.monotonic() + seconds

    def work(at: int) -> None:
        time.sleep(rest_s * at / len(clients))
        while time.monotonic() < until:
            step(clients[at])
            time.sleep(max(0, min(rest_s, until - time.monotonic())))

    for client in clients:
        client.times.clear()
    with ThreadPoolExecutor(len(clients)) as pool:
        results = pool.map(work, range(len(clients)))
        yield
        list(results)


def times_ms(clients: Sequence[Client], name: str) -> list[float]:
    return [ms for client in clients for ms in client.times[name]]


def wait_for(condition: Callable[[], object]) -> float:
    """Return how long it took."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > 600:
            raise SystemExit("Gave up waiting.")
        time.sleep(0.1)
    return time.monotonic() - start
