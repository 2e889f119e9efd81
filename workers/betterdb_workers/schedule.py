"""Runs beside a worker: queues a job whenever one of its lanes has work, and renews the leases that it holds."""

import os
import signal
import time
from collections.abc import Sequence

from redis.exceptions import RedisError
from rq import Queue

from betterdb.core.errors import OutageError
from betterdb.core.lanes import LANES
from betterdb.store.backlog import LEASE_MS
from betterdb.store.store import Store
from betterdb_workers.jobs import run_lane
from betterdb_workers.outages import log_outage

_POLL_S = 0.05
_IDLE_POLL_S = 0.25
_FAILURE_TTL_S = 600


def run_schedule(store: Store, queues: Sequence[Queue]) -> None:
    parent, renewed = os.getppid(), 0.0
    while os.getppid() == parent:
        try:
            if time.monotonic() - renewed > LEASE_MS / 5_000:
                for queue in queues:
                    store.backlogs[queue.name].renew()
                renewed = time.monotonic()
            _tick(store, queues)
        except (OutageError, RedisError) as error:
            log_outage(error)
            time.sleep(_IDLE_POLL_S)
    os.kill(os.getpid(), signal.SIGKILL)  # orphaned, on a system that does not end children with their parent


def _tick(store: Store, queues: Sequence[Queue]) -> None:
    ready = [queue for queue in queues if _has_work(store, queue.name)]
    for queue in ready:
        # One waiting job is enough: whichever worker is free takes it, and the next tick queues another.
        if queue.count == 0:
            timeout_s = LANES[queue.name].timeout_s
            queue.enqueue_call(run_lane, (queue.name,), timeout=timeout_s, result_ttl=0, failure_ttl=_FAILURE_TTL_S)
    if ready:
        time.sleep(_POLL_S)
    elif queues[0].name == "store" and not store.inbox:
        store.inbox.wait(_IDLE_POLL_S)
    else:
        time.sleep(_IDLE_POLL_S)


def _has_work(store: Store, lane: str) -> bool:
    if not store.backlogs[lane].due() and not (lane == "store" and store.inbox):
        return False
    return not store.health.has_just_stalled(lane)
