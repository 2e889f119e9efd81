"""The jobs: one for each lane. A job takes no arguments and only works through its lane's backlog."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass

import structlog

from betterdb.core.errors import InputError, NewerStoreError, OutageError
from betterdb.derive.extracting import extract_next
from betterdb.derive.judging import judge_next
from betterdb.derive.linking import link_next
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.derive.summarizing import summarize_next
from betterdb.host.home import Home
from betterdb.ingest.embedding import embed_next, reembed_next
from betterdb.ingest.migrating import migrate_next
from betterdb.ingest.storing import store_next
from betterdb.providers.choice import Models
from betterdb.store.database import Database
from betterdb.store.store import Store
from betterdb.upkeep.schedule import upkeep_next

log = structlog.get_logger()

_SLICE_S = 1.0
"""A job takes no new item after this long, so its time-out is in effect each item's, and lanes take turns."""
_SMALL_BACKLOG = 5
_LONGEST_REST_S = 60.0


@functools.cache
def shared() -> tuple[Store, Models]:
    """Jobs run in the worker's own process, so connections and a loaded model last from one to the next."""
    settings = Home.from_environment().settings()
    if settings.valkey_url is None:
        raise InputError("Workers need BETTERDB_VALKEY_URL. Start them with `betterdb worker`.")
    return Store(Database(settings.valkey_url)), Models.from_settings(settings)


def store_job() -> None:
    _work("store", lambda store, _: store_next(store))


def extract_job() -> None:
    _work("extract", lambda store, _: extract_next(store))


def link_job() -> None:
    _work("link", lambda store, _: link_next(store))


def find_mistakes_job() -> None:
    _work("find-mistakes", lambda store, _: mistakes_next(store))


def find_decisions_job() -> None:
    _work("find-decisions", decisions_next)


def embed_job() -> None:
    _work("embed", embed_next)


def migrate_job() -> None:
    _work("migrate", lambda store, _: migrate_next(store))


def reembed_job() -> None:
    _work("reembed", reembed_next)


def upkeep_job() -> None:
    _work("upkeep", lambda store, models: upkeep_next(store, models.chat))


def summarize_job() -> None:
    _work_gently("summarize", lambda store, models: summarize_next(store, models.chat))


def judge_job() -> None:
    _work_gently("judge", lambda store, models: judge_next(store, models.chat))


def _work_gently(lane: str, step: Callable[[Store, Models], bool]) -> None:
    started = time.monotonic()
    _work(lane, step)
    # This is someone's laptop: during a backfill the model rests as long as it works.
    if shared()[0].backlogs[lane].due() > _SMALL_BACKLOG:
        time.sleep(min(time.monotonic() - started, _LONGEST_REST_S))


def _work(lane: str, step: Callable[[Store, Models], bool]) -> None:
    store, models = shared()
    deadline = time.monotonic() + _SLICE_S
    try:
        store.check_format()  # another machine may have upgraded a shared store
        if store.health.has_just_stalled(lane):
            return  # this job was queued while the last was failing, and would keep the later lanes from their turn
        while step(store, models) and time.monotonic() < deadline:
            pass
    except NewerStoreError as error:
        log.error("refusing to work", lane=lane, error=str(error))
        time.sleep(_LONGEST_REST_S)
    except OutageError as error:
        stall = store.health.stall(lane)
        if stall is None or stall.error != str(error):
            log.warning("stalled", lane=lane, error=str(error))
        store.health.report_stall(lane, str(error))


@dataclass(frozen=True)
class Lane:
    job: Callable[[], None]
    timeout_s: int
    """Above the model's own time-outs, so that those speak first."""


LANES = {
    "store": Lane(store_job, 120),
    "extract": Lane(extract_job, 120),
    "link": Lane(link_job, 120),
    "find-mistakes": Lane(find_mistakes_job, 120),
    "find-decisions": Lane(find_decisions_job, 600),
    "embed": Lane(embed_job, 600),
    "migrate": Lane(migrate_job, 1_800),
    "reembed": Lane(reembed_job, 600),
    "upkeep": Lane(upkeep_job, 3_600),
    "summarize": Lane(summarize_job, 1_500),
    "judge": Lane(judge_job, 1_500),
}
