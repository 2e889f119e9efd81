"""`python -m workers LANE…` is one worker. With no lanes it supervises one for each group, as `betterdb worker`."""

import argparse
import contextlib
import signal
import sys
import threading
from pathlib import Path

import structlog

from betterdb.core.errors import BetterDBError, OutageError
from betterdb.core.settings import without_password
from betterdb.host.logs import log_to
from betterdb.service.background.workers import WorkerSupervisor
from betterdb_workers.jobs import shared
from betterdb_workers.worker import run_worker

log = structlog.get_logger()

_TICK_S = 0.25
_IDENTIFY_S = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanes", nargs="*")
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    log_to(arguments.log)
    if arguments.lanes:
        run_worker(arguments.lanes)
    else:
        _supervise()


def _supervise() -> None:
    store, models = shared()
    store.check_format()
    models.check_match(store.vectors.generations(), _IDENTIFY_S)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    workers = WorkerSupervisor(store, models, None)
    log.info("working", valkey=without_password(store.database.url))
    try:
        while not stopping.wait(_TICK_S):
            with contextlib.suppress(OutageError):
                workers.keep_running()
    finally:
        workers.stop()


try:
    main()
except BetterDBError as error:
    sys.exit(f"betterdb: {error}")
