"""How many of the exact nearest neighbours Valkey's search module finds, with and without a project filter."""

import argparse
import time
from pathlib import Path
from statistics import fmean

from synthetic import Synthetic
from workbench import data_folder, print_table

from betterdb.core.records import Visibility
from betterdb.host.children import end_children, start_child
from betterdb.store.changes import Change
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import embedded_url, find_server
from betterdb.store.exact_index import ExactIndex
from betterdb.store.module_index import ModuleIndex
from betterdb.store.store import Store

PROJECTS = {"large": 0.8, "medium": 0.19, "small": 0.01}
QUERIES = 100
CANDIDATES = 100


def recall(store: Store, folder: Path, memories: int) -> dict[str, dict[str, float]]:
    synthetic = Synthetic(words=5)
    exact = ExactIndex(folder, synthetic.generation, store.vectors)
    for project, share in PROJECTS.items():
        synthetic.fill(store, project, 0, round(memories * share))
    module = ModuleIndex(store.database, synthetic.generation, store.vectors)
    while not module.is_ready():
        time.sleep(0.5)
    for partition in store.memories.partitions():
        for ids in store.memories.ids(partition):
            exact.apply([Change(id, partition) for id in ids])
    visibilities = {"all projects": Visibility(project=None)}
    visibilities |= {
        f"a project of {share:.0%}": Visibility(project=store.catalog.named(name)[0].pk)
        for name, share in PROJECTS.items()
    }
    queries = synthetic.embedder.embed(synthetic.queries(QUERIES))
    rows = {}
    for name, visibility in visibilities.items():
        pairs = [
            (list(exact.nearest(q, visibility, CANDIDATES)), module.nearest(q, visibility, CANDIDATES)) for q in queries
        ]
        rows[name] = {
            f"of the exact top {top}": fmean(id in found for true, found in pairs for id in true[:top])
            for top in (10, CANDIDATES)
        }
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path, help="libsearch.so")
    parser.add_argument("--memories", type=int, default=20_000)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store")
    arguments = parser.parse_args()
    with data_folder(arguments.work / "search-module") as home:
        options = {"port": 0, "unixsocket": home.valkey_socket, "save": "", "loadmodule": arguments.module.resolve()}
        words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        server = start_child([find_server(), *words], home.path / "valkey.log")
        try:
            while server.poll() is None and not home.valkey_socket.exists():
                time.sleep(0.1)
            store = Store(Database(embedded_url(home)))
            print_table("searching", recall(store, home.folder("exact"), arguments.memories))
        finally:
            end_children([server], 10)


if __name__ == "__main__":
    main()
