"""When upkeep is due, and its lane, which holds jobs' names, summaries' ids and `redact:` pieces."""

import contextlib
from datetime import datetime, timedelta
from functools import partial

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.operations.upkeep import JOBS, UpkeepJob
from betterdb.core.records import Visibility
from betterdb.core.times import DAY_MS
from betterdb.derive.extracting import schedule_missing_cards
from betterdb.derive.from_turns import schedule_older_facts
from betterdb.host.events import log_event
from betterdb.providers.models import ChatModel
from betterdb.store.backlog import Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.upkeep import digests, redacting, runs

_HOUR = 3


def schedule_due_jobs(store: Store) -> None:
    """Add each job whose time has passed to the backlog: once, however many times the machine slept through."""

    def write(transaction: Transaction) -> None:
        now_ms, last = store.clock(), store.runs.last_due(transaction)
        for at, job in enumerate(JOBS):
            # A new store has nothing to tidy, and a time far ahead was written by a clock that was wrong.
            if job not in last or last[job] > now_ms + DAY_MS:
                store.runs.mark_due(transaction, job, now_ms)
            elif last[job] < _latest_time_ms(job, now_ms):
                store.runs.mark_due(transaction, job, now_ms)
                store.backlogs["upkeep"].add(transaction, [job], at)

    store.transact(write)
    redacting.schedule_if_rules_grew(store)
    schedule_missing_cards(store)
    schedule_older_facts(store)


def upkeep_next(store: Store, chat: ChatModel) -> bool:
    """Run a job for every owner, redact a piece of the store, or introduce a topic. Return False if none is due."""
    return work_once(store, store.backlogs["upkeep"], partial(_work, store, chat))


def _work(store: Store, chat: ChatModel, claim: Claim) -> None:
    if jobs := [job for job in JOBS if job in claim.ids]:
        for owner in sorted({partition.owner for partition in store.memories.partitions()}):
            run = runs.carry_out(store, Visibility(project=None, owner=owner), jobs, chat)
            log_event("upkeep_done", run=run.id, job=jobs[0], outcome=run.outcome)
    elif claim.ids[0].startswith(redacting.PIECE):
        redacting.redact_piece(store, claim.ids[0])
    else:
        # The summary serves as it is, and the next weekly run asks again.
        with contextlib.suppress(ModelUnavailableError, ModelReplyError):
            digests.introduce(store, chat, claim.ids[0])
    store.transact(lambda transaction: store.backlogs["upkeep"].finish(transaction, claim))


def _latest_time_ms(job: UpkeepJob, now_ms: int) -> int:
    """Return when the job was last due: 03:00 local time on every day, on Sundays, or on the first of the month."""
    day = datetime.fromtimestamp(now_ms / 1000) - timedelta(hours=_HOUR)
    days_back = {"nightly": 0, "weekly": day.isoweekday() % 7, "monthly": day.day - 1}[job]
    start = (day - timedelta(days=days_back)).replace(hour=_HOUR, minute=0, second=0, microsecond=0)
    return round(start.timestamp() * 1000)
