"""One RQ worker process, for some of the lanes."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from typing import Any

import redis
from rq import SimpleWorker
from rq.defaults import DEFAULT_WORKER_TTL
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from betterdb.core.errors import OutageError
from betterdb.core.lanes import RESIDENT, WORKERS
from betterdb.host.footprint import lean_imports
from betterdb.ingest.storing import QUIET_MS
from betterdb.store.database import connection_options
from betterdb_workers.jobs import shared_store, step_of
from betterdb_workers.safety import ListedJob, open_queue
from betterdb_workers.schedule import start_schedule

_IDLE_S = 30
_NICENESS = 5
_SPARE_S = 60
_RECONNECT_S = 0.5


class _Worker(SimpleWorker):
    """Does not fork, so a model stays loaded."""

    max_connection_wait_time = 1.0
    is_done = False
    """This process was asked to stop, or has been idle for long enough."""
    is_needed_soon: Callable[[], bool] = bool
    """Asked each time that it has been idle for long enough."""
    _expires_at = 0.0

    def handle_warm_shutdown_request(self) -> None:
        _Worker.is_done = True

    def dequeue_job_and_maintain_ttl(self, timeout: int | None, max_idle_time: int | None = None) -> Any:
        found = super().dequeue_job_and_maintain_ttl(timeout, max_idle_time)
        while found is None and not _Worker.is_done and _Worker.is_needed_soon():
            found = super().dequeue_job_and_maintain_ttl(timeout, max_idle_time)
        _Worker.is_done |= found is None
        return found

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """Renew this worker's entry only if it could expire. RQ would do so six times for each job."""
        needed_s = max(timeout or 0, self.worker_ttl + _SPARE_S)
        if time.time() + needed_s > self._expires_at:
            super().heartbeat(needed_s + _SPARE_S, pipeline)
            self._expires_at = time.time() + needed_s + _SPARE_S

    def set_state(self, state: str, pipeline: Any = None) -> None:
        """Keep it in this process. Nothing else reads it, and Valkey syncs every write to the disk."""
        self._state = state

    def check_for_suspension(self, burst: bool) -> None:
        """`rq suspend` is not used."""

    def subscribe(self) -> None:
        """RQ's remote commands are not used, and their listener would spin while Valkey is away."""


def connect(url: str) -> Any:
    """Return RQ's client. On one of valkey-py, RQ would not outlive a restart of the server.

    The time-out outlasts RQ's wait for a job. RQ raises it by itself, but only for connections that are made later.
    """
    return redis.Redis.from_url(url, socket_timeout=DEFAULT_WORKER_TTL, **connection_options(url))


def _has_live_conversation() -> bool:
    """Say whether a conversation has yet to end or go quiet. Until then, its summary waits to come due."""
    try:
        return bool(shared_store().backlogs["summarize"].due_within(QUIET_MS))
    except OutageError:
        return True


def run_worker(name: str, *, until_idle: bool = False) -> None:
    """Take jobs until asked to stop, or until idle."""
    store = shared_store()
    store.check_format()
    lanes = WORKERS[name]
    with lean_imports():
        for lane in lanes:
            step_of(lane)  # imported now, so that a broken installation shows as a worker that cannot start
    if name == RESIDENT:
        _Worker.is_needed_soon = _has_live_conversation
    else:
        os.nice(_NICENESS)
    connection = connect(store.database.url)
    queues = [open_queue(lane, connection) for lane in lanes]
    with contextlib.suppress(redis.RedisError):
        for queue in queues:
            queue.empty()  # type: ignore[no-untyped-call]  # jobs hold no data, and these may be another release's
    start_schedule(store, queues)
    # RQ gives up at most errors from Valkey. Going on in this process spares a start, and the loading of a model.
    while not _Worker.is_done:
        try:
            worker = _Worker(queues, connection=connection, job_class=ListedJob, serializer=JSONSerializer)
            worker.work(logging_level="WARNING", max_idle_time=_IDLE_S if until_idle else None)
        except redis.RedisError as error:
            logging.getLogger("rq").warning("Could not use Valkey: %s", error)
        with contextlib.suppress(StopRequested):
            time.sleep(0 if _Worker.is_done else _RECONNECT_S)
