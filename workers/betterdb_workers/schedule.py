"""Runs beside a worker: queues a job whenever one of its lanes has work, and renews the leases that it holds."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Sequence

from redis.exceptions import RedisError
from rq import Queue

from betterdb.core.errors import OutageError
from betterdb.core.lanes import LANES
from betterdb.host.activity import Activity
from betterdb.store.backlog import LEASE_MS
from betterdb.store.listener import Listener
from betterdb.store.store import Store
from betterdb_workers.jobs import GATHER_S, is_resting, is_working, run_lane

_BURST_S = 0.02
"""Lets signals that follow each other closely share one round."""
_BUSY_PAUSE_S = 0.05
_WORKING_PAUSE_S = 1.0
_OUTAGE_PAUSE_S = 0.25
_LONGEST_WAIT_S = 10.0
"""Bounds the harm of a clock that is set, or of work that an earlier release added without a signal."""
_FAILURE_TTL_S = 600


def start_schedule(store: Store, queues: Sequence[Queue]) -> None:
    for target in (_schedule, _renew_leases):
        threading.Thread(target=target, args=(store, queues), name=target.__name__, daemon=True).start()


def _schedule(store: Store, queues: Sequence[Queue]) -> None:
    parent, activity, lanes = os.getppid(), Activity(), [queue.name for queue in queues]
    listener = Listener(store.database, activity, _await_rest)
    listener.follow(lanes)
    if "store" in lanes:
        listener.follow_inbox(store.inbox)
    while os.getppid() == parent:
        if not is_resting.wait(_WORKING_PAUSE_S):
            continue
        began = time.monotonic()
        try:
            wait_s = _queue_jobs(store, queues)
        except (OutageError, RedisError) as error:
            listener.outage.failed(error)
            time.sleep(_OUTAGE_PAUSE_S)
            continue
        listener.outage.succeeded()
        if wait_s:
            activity.wait(began, min(wait_s, _LONGEST_WAIT_S))
        else:
            time.sleep(GATHER_S if "embed" in lanes else _BUSY_PAUSE_S)
    os.kill(os.getpid(), signal.SIGKILL)  # orphaned, on a system that does not end children with their parent


def _await_rest() -> None:
    time.sleep(_BURST_S)
    is_resting.wait()


def _queue_jobs(store: Store, queues: Sequence[Queue]) -> float:
    """Queue a job for the most urgent lane with work. Return the seconds until any has some, or 0 if one has now."""
    waits = store.seconds_until_due([queue.name for queue in queues])
    for queue in queues:
        waits[queue.name] = waits[queue.name] or store.health.seconds_until_retry(queue.name)
        if not waits[queue.name]:
            # One waiting job is enough: whichever worker is free takes it, and the next round queues another.
            if queue.count == 0:
                timeout_s = LANES[queue.name].timeout_s
                job = queue.prepare_data(
                    run_lane, (queue.name,), timeout=timeout_s, result_ttl=0, failure_ttl=_FAILURE_TTL_S
                )
                queue.enqueue_many([job])  # in one write, where `enqueue` makes two
            return 0
    return min(waits.values())


def _renew_leases(store: Store, queues: Sequence[Queue]) -> None:
    while is_working.wait():
        time.sleep(LEASE_MS / 5_000)
        with contextlib.suppress(OutageError):
            for queue in queues:
                store.backlogs[queue.name].renew()
