"""`python -m betterdb_workers NAME` is one worker. With no name it supervises them all, as `betterdb worker`."""

import argparse
import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

import structlog

from betterdb.core.errors import BetterDBError, OutageError
from betterdb.core.lanes import WORKERS
from betterdb.core.settings import without_password
from betterdb.host.logs import log_to
from betterdb.ingest.embedding import announce_settings
from betterdb.service.background.workers import WorkerSupervisor
from betterdb.store.keys import RQ_PREFIX
from betterdb.store.worker_notes import RENEW_S
from betterdb_workers.jobs import shared

log = structlog.get_logger()

_TICK_S = 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=WORKERS)
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    log_to(arguments.log)
    if arguments.name:
        _work(arguments.name)
    else:
        _supervise()


def _work(name: str) -> None:
    os.environ["RQ_KEY_PREFIX"] = RQ_PREFIX  # RQ reads this when it is imported
    from betterdb_workers.worker import run_worker

    try:
        run_worker(name)
    except BetterDBError as error:
        log.error("cannot start", worker=name, error=str(error))
        raise


def _supervise() -> None:
    store, models = shared()
    store.check_format()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    workers = WorkerSupervisor(store, models, None)
    log.info("working", valkey=without_password(store.database.url))
    announce_at = 0.0
    try:
        while not stopping.wait(_TICK_S):
            if time.monotonic() >= announce_at:
                announce_at = time.monotonic() + RENEW_S
                with contextlib.suppress(OutageError):
                    announce_settings(store, models)
            with contextlib.suppress(OutageError):
                workers.keep_running()
    finally:
        workers.stop()


try:
    main()
except BetterDBError as error:
    sys.exit(f"betterdb: {error}")
