"""`python -m betterdb_workers NAME` is one worker. With no name it supervises them all, as `betterdb worker`.

All that either prints is log lines.
"""

import argparse
import os
import sys
import threading
from pathlib import Path

from betterdb.core.errors import BetterDBError
from betterdb.core.lanes import WORKERS
from betterdb.host.footprint import lean_imports


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=WORKERS)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--until-idle", action="store_true")
    parser.add_argument("--metrics", nargs=2, metavar=("HOST", "PORT"))
    arguments = parser.parse_args()
    with lean_imports():
        from betterdb.host.events import log_fault
        from betterdb.host.logs import describe_error, log_to

    def log_crash(error: BaseException | None) -> None:
        # These are the messages that are known to quote no conversation.
        is_safe = isinstance(error, BetterDBError | ImportError)
        log_fault("worker_failed", error=str(error) if is_safe or error is None else describe_error(error))

    log_to(arguments.log, arguments.name or "supervisor")
    threading.excepthook = lambda failure: log_crash(failure.exc_value)
    try:
        _run(arguments)
    except Exception as error:
        log_crash(error)
        return 1
    return 0


def _run(arguments: argparse.Namespace) -> None:
    if arguments.name:
        with lean_imports():
            from betterdb.store.keys import RQ_PREFIX

            os.environ["RQ_KEY_PREFIX"] = RQ_PREFIX  # RQ reads this when it is imported
            from betterdb_workers.worker import run_worker
        run_worker(arguments.name, until_idle=arguments.until_idle)
    else:
        with lean_imports():
            from betterdb_workers.supervising import supervise
        supervise(arguments.metrics and (arguments.metrics[0], int(arguments.metrics[1])))


status = main()
sys.stderr.flush()
os._exit(status)  # taking the interpreter apart costs a tenth of a second, and threads still wait on Valkey
