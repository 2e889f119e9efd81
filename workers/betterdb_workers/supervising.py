"""`betterdb worker`: keeps workers running without a service, and serves the queue's metrics."""

import contextlib
import signal
import threading
import time

from betterdb.core.errors import OutageError
from betterdb.core.settings import without_password
from betterdb.host.activity import Activity
from betterdb.host.events import log_event
from betterdb.ingest.embedding import announce_settings
from betterdb.service.background.workers import WorkerSupervisor
from betterdb.store import worker_notes
from betterdb_workers.jobs import shared_models, shared_store

_PAUSE_S = 0.25


def supervise(metrics_address: tuple[str, int] | None) -> None:
    """Run until a signal asks this process to stop."""
    store, models = shared_store(), shared_models()
    store.check_format()
    stopping, activity = threading.Event(), Activity()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    activity.note_when(stopping.wait)
    metrics_port = None
    if metrics_address:
        from betterdb.service.team.metrics import serve_queue_metrics  # most workers need no web server

        metrics_port = serve_queue_metrics(store, *metrics_address)
    workers = WorkerSupervisor(store, models, None, activity, keeps_resident=True)
    workers.listen()
    log_event("workers_started", valkey=without_password(store.database.url), metrics_port=metrics_port)
    announce_at = 0.0
    try:
        while not stopping.is_set():
            began, wait_s = time.monotonic(), 0.0
            if began >= announce_at:
                announce_at = began + worker_notes.RENEW_S
                with contextlib.suppress(OutageError):
                    worker_notes.announce_presence(store.database)
                    announce_settings(store, models)
            with contextlib.suppress(OutageError):
                wait_s = workers.keep_running()
            stopping.wait(_PAUSE_S)
            activity.wait(began, min(began + wait_s, announce_at) - time.monotonic())
    finally:
        workers.stop()
    log_event("workers_stopped")
