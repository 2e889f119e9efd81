"""The one job. It is given only a lane's name, so RQ holds no data and a lost job loses nothing."""

import functools
import pkgutil
import time
from collections.abc import Callable

import structlog

from betterdb.core.errors import InputError, NewerStoreError, OutageError
from betterdb.core.lanes import LANES
from betterdb.host.home import Home
from betterdb.providers.choice import Models
from betterdb.store.database import Database
from betterdb.store.store import Store

log = structlog.get_logger()

_SLICE_S = 1.0
"""A job takes no new item after this long, so its time-out is in effect each item's, and lanes take turns."""
_SMALL_BACKLOG = 5
_LONGEST_REST_S = 60.0


@functools.cache
def shared() -> tuple[Store, Models]:
    """Return this process's store and models. Connections and a loaded model last from one job to the next."""
    settings = Home.from_environment().settings()
    if settings.valkey_url is None:
        raise InputError("Workers need BETTERDB_VALKEY_URL. Start them with `betterdb worker`.")
    return Store(Database(settings.valkey_url)), Models.from_settings(settings)


@functools.cache
def step_of(name: str) -> Callable[[], bool]:
    """Import a lane's step, and bind it to this process's store and models."""
    lane, (store, models) = LANES[name], shared()
    arguments = {None: (), "models": (models,), "chat": (models.chat,)}[lane.takes]
    return functools.partial(pkgutil.resolve_name(f"betterdb.{lane.step}"), store, *arguments)


def run_lane(name: str) -> None:
    """Work through a lane's backlog for a short while, and report an outage that holds it up."""
    store, started = shared()[0], time.monotonic()
    try:
        store.check_format()  # another machine may have upgraded a shared store
        if store.health.has_just_stalled(name):
            return  # this job was queued while the last was failing, and would keep the later lanes from their turn
        while step_of(name)() and time.monotonic() < started + _SLICE_S:
            pass
    except NewerStoreError as error:
        log.error("refusing to work", lane=name, error=str(error))
        time.sleep(_LONGEST_REST_S)
    except OutageError as error:
        stall = store.health.stall(name)
        if stall is None or stall.error != str(error):
            log.warning("stalled", lane=name, error=str(error))
        store.health.report_stall(name, str(error))
    # This is someone's laptop: during a backfill the chat model rests as long as it works.
    if LANES[name].needs_chat and store.backlogs[name].due() > _SMALL_BACKLOG:
        time.sleep(min(time.monotonic() - started, _LONGEST_REST_S))
