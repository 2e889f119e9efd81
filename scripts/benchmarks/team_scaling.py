"""How a team's throughput grows with 1, 2 and 4 sets of workers, and with 1, 2 and 4 servers.

The embedder is a mock that takes a fixed time for each request, so that the machine's cores do not hide the growth.
Storing needs no embedder: its rows show what the cores allow, and what keeping the order of queued messages costs.
"""

import argparse
import contextlib
import json
import threading
import time
import zlib
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from team_stack import THIS_CHECKOUT, Client, Stack, at_work, note, times_ms, wait_for
from workbench import print_table

from betterdb.core.messages import encode_item
from betterdb.host.children import end_children

COUNTS = (1, 2, 4)
CLIENTS = 50
ITEMS = 100
_DIM = 64
_MOST_A_REQUEST = 8


class MockEmbedder(ThreadingHTTPServer):
    """Speaks Ollama's API, and answers any number of requests at once, each after `delay_s`."""

    request_queue_size = 512

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.delay_s = 0.0
        self.answered: list[int] = []
        """The number of texts in each request."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """A process that is ended leaves its connection broken."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: MockEmbedder

    def do_GET(self) -> None:
        self._reply({"models": [{"name": "mock:latest", "digest": "mock"}]})

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("input", [])
        time.sleep(self.server.delay_s)
        self.server.answered.append(len(texts))
        words = [[zlib.crc32(word.encode()) % _DIM for word in text.split()] for text in texts]
        self._reply({"embeddings": [[0.01 + each.count(at) for at in range(_DIM)] for each in words]})

    def log_message(self, *_: object) -> None:
        pass

    def _reply(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def embedded_a_second(
    stack: Stack, mock: MockEmbedder, client: Client, sets: int, delay_s: float, seconds: float
) -> float:
    """Give the embed lane more than it can do in the time, and count what it does."""
    mock.delay_s = delay_s
    wanted = round(sets * _MOST_A_REQUEST * (seconds / delay_s + 5))
    while (lacking := wanted - stack.store.backlogs["embed"].size()) > 0 or stack.embed_workers() < sets:
        client.push(max(lacking, 0) + sets * _MOST_A_REQUEST)
        wait_for(lambda: not stack.store.queued())
        time.sleep(0.5)
    ready = len(mock.answered)  # a worker that has just started first asks the model about itself
    wait_for(lambda: mock.answered[ready:].count(_MOST_A_REQUEST) >= 2 * sets)
    before, start = sum(mock.answered), time.monotonic()
    time.sleep(seconds)
    rate = (sum(mock.answered) - before) / (time.monotonic() - start)
    mock.delay_s = 0
    stack.await_worked_off()
    return rate


def stored_a_second(stack: Stack, push: Callable[[int], None]) -> float:
    start = time.monotonic()
    for number in range(ITEMS):
        push(number)
    wait_for(lambda: not stack.store.queued())
    rate = ITEMS / (time.monotonic() - start)
    stack.await_worked_off()
    return rate


def with_more_workers(stack: Stack, mock: MockEmbedder, clients: list[Client], delay_s: float, seconds: float) -> None:
    def queue_message(number: int) -> None:
        meta = {"team": "bench", "person": clients[number % CLIENTS].name, "project": "shop", "sessionId": "queued"}
        message = {"role": "user", "content": note(number), "id": str(time.time_ns())}
        stack.store.inbox.push(encode_item([message], meta))

    rows, extra = {}, []
    for sets in COUNTS:
        extra += [stack.start("worker") for _ in range(sets - 1 - len(extra))]
        rows[str(sets)] = {
            "embedded a second": f"{embedded_a_second(stack, mock, clients[0], sets, delay_s, seconds):.0f}",
            "captured batches stored": f"{stored_a_second(stack, lambda at: clients[at % CLIENTS].push()):.0f}",
            "queued messages stored": f"{stored_a_second(stack, queue_message):.0f}",
        }
    end_children(extra, 15)
    print_table("sets of workers", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=1, help="the embedder's seconds for each request")
    parser.add_argument("--seconds", type=float, default=5, help="of each measurement")
    parser.add_argument("--module", type=Path, help="libsearch.so, for Valkey to load")
    arguments = parser.parse_args()
    mock = MockEmbedder()
    settings = {"OLLAMA_URL": f"http://127.0.0.1:{mock.server_port}", "EMBED_MODEL": "mock"}
    with contextlib.closing(Stack(THIS_CHECKOUT, arguments.module, settings)) as stack:
        servers = stack.servers(1)
        with_more_workers(stack, mock, stack.clients(CLIENTS, servers), arguments.delay, arguments.seconds)
        rows = {}
        for count in COUNTS:
            servers += stack.servers(count - len(servers))
            clients, mock.delay_s = stack.clients(2 * CLIENTS, servers), 0
            for client in clients[:count]:  # so that each server has measured the model
                client.search()
            start, mock.delay_s = time.monotonic(), arguments.delay
            with at_work(clients, Client.search, arguments.seconds, 0):
                pass
            whole = len(times_ms(clients, "search")) - sum(each.degraded for each in clients)
            rows[str(count)] = {"searches a second": f"{whole / (time.monotonic() - start):.0f}"}
        print_table("servers", rows)


if __name__ == "__main__":
    main()
