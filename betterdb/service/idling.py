"""Decides when the service has gone unused for long enough to end."""

import contextlib
import time

from betterdb.core.errors import OutageError
from betterdb.core.lanes import LANES
from betterdb.service.context import Context
from betterdb.service.problems import expects_summaries
from betterdb.store.worker_notes import workers_are_present


def is_idle(context: Context) -> bool:
    idle_s = context.settings.idle_seconds
    if not idle_s or time.monotonic() - context.last_used <= idle_s:
        return False
    if context.spool or (context.valkey and context.lost_writes.is_reading):
        return False
    with contextlib.suppress(OutageError):
        return not (_has_work(context) or _serves_the_queue(context))
    return True


def _has_work(context: Context) -> bool:
    """Say whether work waits. That keeps the service up, however long an outage lasts, so no command is needed."""
    store = context.store
    lanes = (name for name, lane in LANES.items() if not lane.needs_chat or expects_summaries(context))
    return bool(store.inbox) or context.purger.is_pending() or any(store.backlogs[name].size() for name in lanes)


def _serves_the_queue(context: Context) -> bool:
    """Say whether a producer or a `betterdb worker` depends on this service, though neither sends it requests."""
    store = context.store
    if workers_are_present(store.database):
        return context.valkey is not None  # on an outside Valkey, they do the producers' work without us
    return abs(store.clock() - store.inbox.last_admitted_ms()) <= context.settings.idle_seconds * 1000
