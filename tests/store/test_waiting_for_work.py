"""What tells a process that there is work: signals, due times and the lag; and what keeps the service from ending."""

import math
import threading
import time
from functools import partial
from types import SimpleNamespace

import pytest

from betterdb.core.settings import Settings
from betterdb.host.activity import Activity
from betterdb.ingest.storing import store_next
from betterdb.service.background import workers
from betterdb.service.idling import is_idle
from betterdb.store import keys, worker_notes
from betterdb.store.backlog import FIRST
from betterdb.store.lag import Lag
from betterdb.store.listener import Listener
from tests.support.servers import eventually


def add(store, lane, id, due_ms):
    store.transact(partial(store.backlogs[lane].add, ids=[id], due_ms=due_ms))


@pytest.mark.parametrize("way", ["add", "replay", "take over", "push", "purge"])
def test_every_way_of_making_work_wakes_a_listener(pipeline, way):
    store, activity, notes = pipeline.store, Activity(), []
    activity.note = lambda: notes.append(True)
    listener = Listener(store.database, activity, lambda: time.sleep(0.02))
    listener.follow_inbox(store.inbox) if way == "push" else listener.follow(["embed", "purges"])
    ways = {
        "add": lambda: add(store, "embed", "a", FIRST),
        "replay": store.backlogs["embed"].replay,
        "take over": lambda: store.transact(
            partial(store.backlogs["embed"].take_over, other=store.backlogs["reembed"])
        ),
        "push": lambda: store.inbox.push(b"{}"),
        "purge": lambda: store.transact(store.purges.after_repeat),
    }
    try:
        ways[way]()
        eventually(lambda: notes)
    finally:
        listener.stop()


def test_a_signal_that_comes_while_a_listener_pauses_is_noted_afterwards(pipeline):
    store, activity, notes, is_resting = pipeline.store, Activity(), [], threading.Event()
    activity.note = lambda: notes.append(is_resting.is_set())
    listener = Listener(store.database, activity, is_resting.wait)
    listener.follow(["embed"])
    try:
        add(store, "embed", "a", FIRST)
        eventually(lambda: notes)
        add(store, "embed", "b", FIRST)
        is_resting.set()
        eventually(lambda: notes == [False, True])
    finally:
        listener.stop()


def test_a_lane_says_when_it_next_has_work_also_if_its_worker_died(pipeline):
    store = pipeline.store
    add(store, "summarize", "a", pipeline.now_ms + 300_000)
    add(store, "embed", "b", FIRST)
    store.backlogs["embed"].claim(1)
    store.inbox.push(b"{}")

    waits = store.seconds_until_due(["store", "link", "embed", "summarize"])

    assert waits == {"store": 0, "link": math.inf, "embed": 5, "summarize": 300}


def test_the_lag_is_the_age_of_the_oldest_work_however_long_ago_the_lane_last_had_any(pipeline):
    store, lag = pipeline.store, Lag(pipeline.store)
    store.inbox.push(b'{"transcript": "User: Early"}')
    store_next(store)
    pipeline.embed()
    pipeline.now_ms += 111_000
    assert lag.seconds()["store"] == lag.seconds()["embed"] == 0

    add(store, "embed", "urgent", FIRST)
    add(store, "reembed", "dated", pipeline.now_ms - 50_000)
    add(store, "upkeep", "later", pipeline.now_ms + 60_000)
    for text in (b"First", b"Second"):
        store.inbox.push(b'{"transcript": "User: %b"}' % text)
        lag.sample()
        pipeline.now_ms += 5_000
    ages = lag.seconds()
    assert [ages[lane] for lane in ("store", "embed", "reembed", "upkeep")] == [10, 10, 60, 0]

    store_next(store)
    assert lag.seconds()["store"] == 5
    store_next(store)
    assert lag.seconds()["store"] == 0


def test_a_producer_and_a_worker_count_as_use_of_the_embedded_valkey(pipeline):
    store = pipeline.store
    context = SimpleNamespace(
        store=store,
        models=pipeline.models,
        settings=Settings(idle_seconds=60),
        last_used=time.monotonic() - 61,
        valkey=object(),
        spool=[],
        lost_writes=SimpleNamespace(is_reading=False),
        purger=SimpleNamespace(is_pending=bool),
    )
    assert is_idle(context)

    store.database.call("RPUSH", keys.INBOX, "not JSON")
    store_next(store)
    pipeline.now_ms += 59_000
    assert not is_idle(context)
    pipeline.now_ms += 2_000
    assert is_idle(context)

    worker_notes.announce_presence(store.database)
    assert not is_idle(context)
    context.valkey = None
    assert is_idle(context)


@pytest.mark.parametrize(
    ("status", "keeps_resident", "comes_back"), [(0, False, False), (1, False, True), (0, True, True)]
)
def test_the_store_worker_stays_away_only_if_it_left_for_lack_of_work(
    pipeline, monkeypatch, status, keeps_resident, comes_back
):
    started = []

    def start_child(command, *_, **__):
        started.append(command)
        return SimpleNamespace(poll=lambda: status, wait=lambda: status)

    monkeypatch.setattr(workers, "start_child", start_child)
    monkeypatch.setattr(workers, "_RESTART_S", 0)
    supervisor = workers.WorkerSupervisor(
        pipeline.store, pipeline.models, None, Activity(), keeps_resident=keeps_resident
    )

    supervisor.keep_running()
    supervisor.keep_running()
    assert len(started) == 1 + comes_back
    pipeline.store.inbox.push(b"{}")
    supervisor.keep_running()

    assert len(started) == 2 + comes_back
    assert all("store" in command and ("--until-idle" in command) != keeps_resident for command in started)
