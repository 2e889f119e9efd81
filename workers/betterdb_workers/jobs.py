"""The one job. It is given only a lane's name, so RQ holds no data and a lost job loses nothing."""

import contextlib
import functools
import pkgutil
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from betterdb.core.errors import InputError, NewerStoreError, OutageError
from betterdb.core.lanes import LANES, RESIDENT, WORKERS
from betterdb.host.events import log_event, log_fault
from betterdb.host.home import Home
from betterdb.store.database import Database
from betterdb.store.store import Store

if TYPE_CHECKING:
    from betterdb.providers.choice import Models

is_working = threading.Event()
"""Set while a job runs in this process."""
is_resting = threading.Event()
"""Set while none does."""
is_resting.set()

GATHER_S = 0.2
"""While work keeps coming, it gathers for this long: a job, or a round of the lanes, costs more than one item."""

_SLICE_S = 1.0
"""A job takes no new item after this long, so its time-out is in effect each item's, and lanes take turns."""
_SMALL_BACKLOG = 5
_LONGEST_REST_S = 60.0


@functools.cache
def shared_store() -> Store:
    """Return this process's store. Its connections last from one job to the next."""
    url = Home.from_environment().settings().valkey_url
    if url is None:
        raise InputError("Workers need BETTERDB_VALKEY_URL. Start them with `betterdb worker`.")
    return Store(Database(url))


@functools.cache
def shared_models() -> "Models":
    """Return this process's models. One that is loaded stays so from one job to the next."""
    from betterdb.providers.choice import Models  # the store worker uses none, and does without their libraries

    return Models.from_settings(Home.from_environment().settings())


@functools.cache
def step_of(name: str) -> Callable[[], bool]:
    """Import a lane's step, and bind it to this process's store and models."""
    lane = LANES[name]
    step = functools.partial(pkgutil.resolve_name(f"betterdb.{lane.step}"), shared_store())
    if lane.takes is None:
        return step
    return functools.partial(step, shared_models().chat if lane.takes == "chat" else shared_models())


def run_lane(name: str) -> None:
    """Work through a lane's backlog for a short while, and report an outage that holds it up.

    The resident worker goes on with its other lanes in the same job: RQ's upkeep of one costs more than a turn does.
    """
    store, started = shared_store(), time.monotonic()
    is_resting.clear()
    is_working.set()
    try:
        store.check_format()  # another machine may have upgraded a shared store
        deadline = started + _SLICE_S
        has_stored = _work_through(store, name, deadline) and name == "store"
        while name in WORKERS[RESIDENT] and time.monotonic() < deadline:
            due = [lane for lane, wait_s in store.seconds_until_due(WORKERS[RESIDENT]).items() if not wait_s]
            if has_stored and "store" in due:  # this job has emptied it before
                time.sleep(GATHER_S)
            has_worked = False
            for name in due:
                if time.monotonic() < deadline and _work_through(store, name, deadline):
                    has_worked, has_stored = True, has_stored or name == "store"
            if not has_worked:
                break
    except NewerStoreError as error:
        log_fault("worker_failed", lane=name, error=str(error))
        time.sleep(_LONGEST_REST_S)
    except OutageError as error:
        with contextlib.suppress(OutageError):  # it is Valkey's, which the schedule logs
            _report_stall(store, name, str(error))
    finally:
        is_working.clear()
        is_resting.set()
    # This is someone's laptop: during a backfill the chat model rests as long as it works.
    if LANES[name].needs_chat and store.backlogs[name].due() > _SMALL_BACKLOG:
        time.sleep(min(time.monotonic() - started, _LONGEST_REST_S))


def _work_through(store: Store, lane: str, deadline: float) -> bool:
    """Return whether there was any work."""
    has_worked, was_stalled = False, store.health.stall(lane) is not None
    if was_stalled and store.health.seconds_until_retry(lane):
        return False  # this job was queued while the last was failing, and would keep the later lanes from their turn
    while step_of(lane)():
        has_worked = True
        if was_stalled and not (was_stalled := store.health.stall(lane) is not None):
            log_event("outage_ended", of=lane)
        if time.monotonic() >= deadline:
            break
    return has_worked


def _report_stall(store: Store, lane: str, error: str) -> None:
    before = store.health.stall(lane)
    store.health.report_stall(lane, error)
    if before is None or before.error != error:
        log_fault("outage_changed" if before else "outage_started", of=lane, error=error)
