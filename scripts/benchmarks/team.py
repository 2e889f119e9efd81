"""Fifty clients push a turn and search, on two servers with their workers, beside another checkout on the same cores.

Resting 2 s after each round, they can offer only 25 a second: that shows latency. With no rest they show throughput.
"""

import argparse
import contextlib
import time
from pathlib import Path
from statistics import median, quantiles

from team_stack import THIS_CHECKOUT, Client, Stack, at_work, times_ms
from workbench import print_table

CLIENTS = 50
REST_S = 2


def warmed_up(stack: Stack) -> list[Client]:
    """Start the servers, and have them load their models."""
    clients = stack.clients(CLIENTS, stack.servers(2))
    for client in clients:
        client.push()
    stack.await_worked_off()
    for client in clients:
        client.call("collect", receipt="none")  # brings the indexes up: with no vectors, a search loads no model
        client.search()
    return clients


def print_faults(name: str, clients: list[Client]) -> None:
    counts = ((*each.audit(), each.errors, each.degraded) for each in clients)
    lost, doubled, retried, degraded = map(sum, zip(*counts, strict=True))
    print(f"{name}: lost {lost}, doubled {doubled}, retried {retried}, searched by keywords only {degraded}")


def resting(stack: Stack, clients: list[Client], seconds: float) -> dict[str, float]:
    with at_work(clients, Client.push_and_search, seconds, REST_S):
        pass
    stack.await_worked_off()
    pushes, searches = times_ms(clients, "push"), times_ms(clients, "search")
    return {
        "Resting: rounds a second": len(searches) / seconds,
        "Resting: a push's median, ms": median(pushes),
        "Resting: a search's median, ms": median(searches),
        "Resting: a search's 95th percentile, ms": quantiles(searches, n=20)[-1],
    }


def saturated(stack: Stack, clients: list[Client], seconds: float) -> dict[str, float]:
    """Count a round as sustained only once its turn is stored, derived from and embedded."""
    start, cpu_s, trips = time.monotonic(), stack.cpu_s(), stack.round_trips()
    with at_work(clients, Client.push_and_search, seconds, 0):
        pass
    answered_s = time.monotonic() - start
    stack.await_worked_off()
    rounds, spent = len(times_ms(clients, "search")), stack.cpu_s() - cpu_s
    return {
        "No rest: rounds answered a second": rounds / answered_s,
        "No rest: rounds sustained a second": rounds / (time.monotonic() - start),
        "CPU for a round, ms": 1000 * spent.total() / rounds,
        **{f"of which {name}": 1000 * spent[name] / rounds for name in ("servers", "workers", "Valkey")},
        "Round trips to Valkey for a round": (stack.round_trips() - trips) / rounds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout with a .venv, such as one of the last release")
    parser.add_argument("--seconds", type=float, default=10, help="of each load")
    parser.add_argument("--module", type=Path, help="libsearch.so, for Valkey to load")
    arguments = parser.parse_args()
    theirs: dict[str, float] = {}
    ours: dict[str, float] = {}
    with contextlib.ExitStack() as cleanup:
        sides = []
        for checkout, figures in ((arguments.other, theirs), (THIS_CHECKOUT, ours)):
            stack = Stack(checkout, arguments.module, {"EMBED_PROVIDER": "builtin"})
            cleanup.callback(stack.close)
            sides.append((stack, warmed_up(stack), figures))
        for load in (resting, saturated):  # they take turns, so that a busy machine slows both alike
            for stack, clients, figures in sides:
                figures.update(load(stack, clients, arguments.seconds))
        for name, (_, clients, _) in zip(("other", "this"), sides, strict=True):
            print_faults(name, clients)
    rows = {
        name: {"other": f"{theirs[name]:.1f}", "this": f"{value:.1f}", "ratio": value / theirs[name]}
        for name, value in ours.items()
    }
    print_table(f"{CLIENTS} clients", rows)


if __name__ == "__main__":
    main()
