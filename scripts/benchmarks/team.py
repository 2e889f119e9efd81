"""Fifty clients on two servers and extra workers over one Valkey, while a server and a worker are killed.

One more client, a real connected machine, is cut off from its server for the whole run and must catch up afterwards.
"""

import argparse
import contextlib
import itertools
import json
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx
from workbench import BETTERDB, betterdb, data_folder, print_table

from betterdb.clients.installers.entries import hook_command
from betterdb.core.ids import derive_id
from betterdb.frontends import launcher
from betterdb.host.home import Home

CLIENTS = 50
OFFLINE_TURNS = 20
PLACE = {"name": "shop", "path": "/shop", "remote": "example.com/acme/shop"}


class Server:
    def __init__(self, home: Path, valkey_url: str) -> None:
        self.env = os.environ | {"BETTERDB_HOME": str(home), "BETTERDB_VALKEY_URL": valkey_url}
        self.url = "http://127.0.0.1:0"

    def start(self) -> None:
        command = [BETTERDB, "serve", "--port", self.url.rpartition(":")[2]]
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().split()[-1]

    def end(self, number: int = signal.SIGTERM) -> None:
        self.process.send_signal(number)
        self.process.communicate()


class Client:
    """Sends a turn and a search in turns. After an error it asks the other server, as a load balancer would."""

    def __init__(self, name: str, token: str, urls: list[str]) -> None:
        self.name = name
        self.sent = self.errors = 0
        self.times: dict[str, list[float]] = {"push": [], "search": [], "list": []}
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        self._urls = itertools.cycle(urls)
        self._url = next(self._urls)

    def call(self, name: str, **fields: object) -> Any:
        start = time.perf_counter()
        for _ in range(100):
            with contextlib.suppress(httpx.HTTPError):
                result = self._http.post(f"{self._url}/v1/{name}", json=fields).raise_for_status().json()["result"]
                self.times[name].append(1000 * (time.perf_counter() - start))
                return result
            self._url, self.errors = next(self._urls), self.errors + 1
            time.sleep(0.1)
        raise SystemExit(f"No server answers {name}.")

    def work(self, until: float, pause_s: float) -> None:
        conversation = derive_id(self.name)
        origin = {
            "conversation": conversation,
            "session_id": self.name,
            "client": "plain",
            "source": "",
            "place": PLACE,
        }
        while time.monotonic() < until:
            turn = {"id": derive_id(self.sent), "conversation": conversation, "role": "user", "text": text(self.sent)}
            numbers = {"position": self.sent, "exchange": self.sent, "said_at_ms": int(time.time() * 1000)}
            self.call("push", batch={"format": 1, "origin": origin, "turns": [turn | numbers], "live": True})
            self.sent += 1
            self.call("search", query="how are invoices rounded?", place=PLACE)
            time.sleep(pause_s)

    def audit(self) -> tuple[int, int]:
        """Return how many of its turns are missing, and how many are there more than once."""
        memories = self.call("list", kind="passage", limit=1000)["memories"]
        found = Counter(number for each in memories for number in range(self.sent) if text(number) in each["text"])
        return self.sent - len(found), sum(count - 1 for count in found.values())


def text(number: int) -> str:
    return f"Note {number}: invoice totals are rounded once, in whole cents."


def wait_for(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > 600:
            raise SystemExit("Gave up waiting.")
        time.sleep(0.5)
    return time.monotonic() - start


def talk_offline(home: Home, folder: Path) -> None:
    transcript = folder / "offline.jsonl"
    event = {"hook_event_name": "Stop", "session_id": "offline", "cwd": str(folder), "transcript_path": str(transcript)}
    for number in range(OFFLINE_TURNS):
        with transcript.open("a") as file:
            print(json.dumps({"role": "user", "content": text(number)}), file=file)
        subprocess.run(hook_command(home, "claude-code"), shell=True, input=json.dumps(event).encode())
        time.sleep(0.2)


def run(scratch: Path, cleanup: contextlib.ExitStack, seconds: float, pause_s: float) -> None:
    def status() -> Any:
        return json.loads(betterdb("status", "--json"))

    def token(name: str) -> str:
        return str(json.loads(betterdb("token", "add", name, "--team", "bench", "--json"))["token"])

    servers = [Server(scratch / f"server{number}", status()["valkey_url"]) for number in range(3)]
    for server in servers:
        server.start()
        cleanup.callback(server.end)
    first, second, away = servers
    urls = [first.url, second.url]
    clients = [Client(name := f"person{n}", token(name), urls[n % 2 :] + urls[: n % 2]) for n in range(CLIENTS)]

    laptop = Home.at(scratch / "laptop")
    cleanup.callback(launcher.stop, laptop)
    offline = Client("offline", secret := token("offline"), urls)
    env = os.environ | {"BETTERDB_HOME": str(laptop.path)}
    subprocess.run(
        [BETTERDB, "connect", away.url, "--project", str(scratch)],
        input=secret,
        text=True,
        env=env,
        check=True,
        capture_output=True,
    )
    away.end()

    start = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        working = [pool.submit(client.work, start + seconds, pause_s) for client in clients]
        talk_offline(laptop, scratch)
        time.sleep(max(0, start + seconds / 3 - time.monotonic()))
        os.kill(status()["pids"]["workers"][0], signal.SIGKILL)
        second.end(signal.SIGKILL)
        second.start()
        for future in working:
            future.result()
    elapsed = time.monotonic() - start
    drained = wait_for(lambda: status()["queued"] == 0)
    lost, doubled = map(sum, zip(*(client.audit() for client in clients), strict=True))
    spooled, offline.sent = len(list(laptop.path.glob("team-spool/*/*.json"))), OFFLINE_TURNS
    away.start()
    caught_up = wait_for(lambda: offline.audit() == (0, 0))

    times = {name: [ms for client in clients for ms in client.times[name]] for name in ("push", "search")}
    rows = {
        name: {
            "requests": len(each),
            "a second": len(each) / elapsed,
            "median ms": round(median(each)),
            "95th percentile ms": round(quantiles(each, n=20)[-1]),
        }
        for name, each in times.items()
    }
    print_table(f"{CLIENTS} clients, {elapsed:.0f} s", rows)
    print(f"lost {lost}, doubled {doubled}, set aside {status()['failed']}, retried {sum(c.errors for c in clients)}")
    print(f"queue empty {drained:.1f} s after the run; {spooled} spooled batches caught up in {caught_up:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=45)
    parser.add_argument("--pause", type=float, default=2, help="each client's seconds between rounds")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        data_folder(Path(scratch, "store")),
        contextlib.ExitStack() as cleanup,
    ):
        run(Path(scratch), cleanup, arguments.seconds, arguments.pause)


if __name__ == "__main__":
    main()
