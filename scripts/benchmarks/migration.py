"""Changes the embedder of a new store on a real Ollama, while a loop searches it.

    python -m scripts.benchmarks.migration OLLAMA_URL FROM_MODEL TO_MODEL [--memories 60]

It exits 1 if a search fails or finds nothing, or if a memory ends without a vector.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from betterdb import BetterDBError, MemoryStore
from betterdb.core.operations.base import Request
from betterdb.core.operations.embeddings import MIGRATE, MigrateRequest, MigrationResult
from betterdb.core.operations.status import STATUS
from betterdb.frontends import launcher
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home

_PARTS = ("invoice", "webhook", "login", "checkout", "export", "upload")


def run(home: Home, to_model: str, count: int) -> bool:
    memory, service = MemoryStore(home.path), Connection(home, print)
    for number, part in zip(range(count), itertools.cycle(_PARTS)):
        memory.remember(f"The {part} job timed out in run {number}, so its limit was raised.", project="shop")
    while service.call(STATUS, Request()).unembedded:
        time.sleep(1)
    plan = service.call(MIGRATE, MigrateRequest(model=to_model, dry_run=True))

    seen: Counter[str] = Counter(dict.fromkeys(("searches", "errors", "empty", "by keyword only"), 0))

    def search(part: str) -> None:
        seen["searches"] += 1
        try:
            found = memory.search(f"Why did the {part} job fail?", project="shop")
            seen["empty"] += not found.hits
            seen["by keyword only"] += any(notice.startswith("Only keywords") for notice in found.notices)
        except BetterDBError:
            seen["errors"] += 1

    search(_PARTS[0])
    started, parts = time.monotonic(), itertools.cycle(_PARTS)
    with ThreadPoolExecutor(1) as thread:
        migration = thread.submit(service.call, "migrate-embeddings", MigrateRequest(model=to_model), MigrationResult)
        while not migration.done():
            search(next(parts))
            time.sleep(0.1)
    seconds, result = time.monotonic() - started, migration.result()
    for part in _PARTS:
        search(part)
    state = service.call(STATUS, Request())
    print(f"{result.memories} memories, {result.from_dim} to {state.embed_dim} dimensions, {state.vector_index} index")
    print(f"{seconds:.0f} s, estimated {plan.estimated_seconds} s; load average {os.getloadavg()[0]:.1f}")
    print(", ".join(f"{number} {name}" for name, number in seen.items()))
    print(f"{state.unembedded} without a vector; problems: {state.problems}")
    return not (seen["errors"] or seen["empty"] or state.unembedded or state.problems)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("ollama_url", "from_model", "to_model"):
        parser.add_argument(name)
    parser.add_argument("--memories", type=int, default=60)
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("BETTERDB_")]:
        del os.environ[name]
    os.environ.update(BETTERDB_OLLAMA_URL=arguments.ollama_url, BETTERDB_EMBED_MODEL=arguments.from_model)
    with tempfile.TemporaryDirectory(prefix="bdb-") as scratch:
        home = Home.at(scratch)
        try:
            return 0 if run(home, arguments.to_model, arguments.memories) else 1
        finally:
            launcher.stop(home)


if __name__ == "__main__":
    sys.exit(main())
