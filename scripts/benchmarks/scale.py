"""Search time, memory and restart time as one project grows, through a real service."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import psutil
from synthetic import Synthetic
from workbench import betterdb, data_folder, in_process, interleaved, print_table

from betterdb import MemoryStore
from betterdb.frontends import launcher
from betterdb.host.home import Home
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import embedded_url

SMALL = 1_000
QUERIES = 100
SETTLE_S = 5


def measure(home: Home, synthetic: Synthetic, size: int) -> dict[str, object]:
    memory, queries = MemoryStore(home.path), synthetic.queries(QUERIES)
    files = _index_files(home)
    start = time.perf_counter()
    memory.search(queries[0], project="large")
    restart_s = time.perf_counter() - start
    time.sleep(SETTLE_S)
    matrix = np.resize(synthetic.vectors(SMALL), (size, synthetic.generation.dim))

    def bare(query: str) -> object:
        return np.argpartition(matrix @ synthetic.embedder.embed([query])[0], -50)[-50:]

    ms = interleaved(
        {
            "bare": bare,
            "large": lambda query: memory.search(query, project="large"),
            "embed": lambda query: synthetic.embedder.embed([query]),
            "small": lambda query: memory.search(query, project="small"),
        },
        queries,
    )
    processes = _processes()
    database = Database(embedded_url(home))
    reads, start = _reads(database), _cpu_s(processes)
    for query in queries:
        memory.search(query, project="large")
    middle, round_trips = _cpu_s(processes), (_reads(database) - reads) / len(queries)
    for query in queries:
        bare(query)
    cpu_ratio = (middle - start) / (_cpu_s(processes) - middle)
    time.sleep(SETTLE_S)
    return {
        "search, ms": f"{ms['large']:.1f}",
        "embedding and bare scan, ms": f"{ms['bare']:.1f}",
        "ratio": f"{ms['large'] / ms['bare']:.2f}",
        "ratio of processor time": f"{cpu_ratio:.2f}",
        "round trips": f"{round_trips:.1f}",
        "small project, ms": f"{ms['small']:.1f}",
        "small project / embedding": f"{ms['small'] / ms['embed']:.1f}",
        "idle, MB": round(sum(process.memory_info().rss for process in _processes()) / 1e6),
        "restart, s": f"{restart_s:.1f}",
        "indexes rebuilt": "no" if files.items() <= _index_files(home).items() else "yes",
    }


def _reads(database: Database) -> int:
    """How often Valkey has read from a client, the service's background work included."""
    return int(database.call("INFO", "stats")["total_reads_processed"])


def _index_files(home: Home) -> dict[Path, int]:
    """The large files, and when each was written."""
    files = (path for path in home.folder("indexes").rglob("*") if path.stat().st_size > 100_000)
    return {path: path.stat().st_mtime_ns for path in files}


def _processes() -> list[psutil.Process]:
    """The service, Valkey and the workers."""
    pids = json.loads(betterdb("status", "--json"))["pids"]
    return [psutil.Process(pid) for pid in (pids["service"], pids["valkey"], *pids["workers"])]


def _cpu_s(processes: list[psutil.Process]) -> float:
    """Theirs and our own. Unlike the clock, it hardly depends on what else the machine is doing."""
    return time.process_time() + float(sum(sum(process.cpu_times()[:2]) for process in processes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+", metavar="MEMORIES")
    parser.add_argument("--words", type=int, default=100, help="in each memory (default: 100, as in real passages)")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store")
    arguments = parser.parse_args()
    synthetic, filled, rows = Synthetic(arguments.words), 0, {}
    with data_folder(arguments.work / f"scale-{arguments.words}") as home:
        for size in sorted(arguments.sizes):
            with in_process(home) as context:
                if not filled:
                    synthetic.fill(context.store, "small", 0, SMALL)
                synthetic.fill(context.store, "large", filled, size)
                context.indexes.catch_up()
            filled, rows[f"{size:,}"] = size, measure(home, synthetic, size)
            launcher.stop(home)
    print_table("memories", rows)


if __name__ == "__main__":
    main()
