"""A turn is worked off in one job, and with no worker for its vectors."""

import functools
import time
from types import SimpleNamespace

import pytest

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.lanes import RESIDENT, WORKERS
from betterdb.service.background.embedding import SmallEmbedBacklog
from betterdb_workers import jobs
from tests.support.pushing import chat, enqueue, push

SAID = chat("Let's use Valkey for the cache.", "I moved the cache to Valkey, because it survives a restart.")


@pytest.fixture
def run_lane(pipeline, monkeypatch):
    monkeypatch.setattr(jobs, "shared_store", lambda: pipeline.store)
    monkeypatch.setattr(jobs, "step_of", functools.cache(jobs.step_of.__wrapped__))
    monkeypatch.setattr(jobs, "_SLICE_S", 60)
    return jobs.run_lane


def test_one_job_takes_a_turn_through_every_lane_of_the_resident_worker(pipeline, run_lane):
    enqueue(pipeline, SAID)

    run_lane("store")

    assert {each.kind for each in pipeline.memories()} == {"passage", "summary", "decision"}
    assert not any(pipeline.store.backlogs[lane].size() for lane in WORKERS[RESIDENT])


def test_a_job_lets_turns_gather_only_while_they_keep_coming(pipeline, run_lane, monkeypatch):
    pauses, late, extract = [], [chat("And one more thing.")], jobs.step_of("extract")
    monkeypatch.setattr(jobs, "time", SimpleNamespace(monotonic=time.monotonic, sleep=pauses.append))
    enqueue(pipeline, SAID)
    run_lane("store")
    assert not pauses

    def extract_as_a_turn_comes():
        if late:
            enqueue(pipeline, late.pop(), sessionId="late")
        return extract()

    step_of = jobs.step_of
    monkeypatch.setattr(jobs, "step_of", lambda lane: extract_as_a_turn_comes if lane == "extract" else step_of(lane))
    enqueue(pipeline, chat("Another subject."), sessionId="other")
    run_lane("store")

    assert pauses == [jobs.GATHER_S]
    assert len(pipeline.memories("summary")) == 3 and not pipeline.store.queued()


def test_a_worker_that_waits_for_another_s_item_does_the_other_lanes(pipeline, run_lane):
    push(pipeline, SAID)
    for text in ("First", "Second"):
        enqueue(pipeline, chat(text), sessionId="other")
    assert pipeline.store.backlogs["store"].claim(1, [pipeline.store.inbox.admission()])

    run_lane("store")

    assert pipeline.memories("summary") and pipeline.store.queued() == 2


def is_embedded_in_the_service(backlog):
    if is_taken_on := backlog.is_taken_on():
        backlog._thread.join()
    return is_taken_on


def test_the_service_embeds_a_small_backlog_and_leaves_a_large_one(pipeline):
    backlog = SmallEmbedBacklog(pipeline.store, pipeline.models)
    push(pipeline, SAID)

    assert is_embedded_in_the_service(backlog) and not pipeline.store.backlogs["embed"].size()

    push(pipeline, chat(*(f"Step {number}" for number in range(80))))
    assert not is_embedded_in_the_service(backlog)


@pytest.mark.parametrize("error", [ModelUnavailableError("Ollama is away."), ValueError()])
def test_what_fails_in_the_service_is_left_to_the_worker(pipeline, monkeypatch, error):
    def fail(texts):
        raise error

    backlog = SmallEmbedBacklog(pipeline.store, pipeline.models)
    push(pipeline, SAID)
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.embedder, "embed", fail)
        assert is_embedded_in_the_service(backlog)

    assert not is_embedded_in_the_service(backlog)
    pipeline.embed()
    assert not pipeline.store.backlogs["embed"].size()
