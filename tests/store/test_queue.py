"""The public inbox, and the backlogs."""

import pytest

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.records import Turn
from betterdb.ingest.embedding import embed_next
from betterdb.ingest.storing import store_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.backlog import LEASE_MS
from tests.support.pushing import push
from tests.support.transcripts import append, plain

TALK = "User: Why is CI red?\nAssistant: The lock file is stale.\nRun the locker."


def turns(pipeline) -> list[Turn]:
    return list(pipeline.store.turns.all(pipeline.memories()[0].conversation))


def test_the_typescript_versions_item_is_stored_with_its_origin(pipeline):
    push(pipeline, TALK, project="shop", branch="fix", timestamp="2026-03-05T10:00:00.000Z", sessionId="s-1", segment=0)

    [memory] = pipeline.search("stale lock", "shop")

    assert (memory.text, memory.branch, memory.session_id) == (TALK, "fix", "s-1")
    assert memory.created_at_ms == 1_772_704_800_000


@pytest.mark.parametrize("meta", [{"sessionId": "s-1"}, {}])
def test_overlapping_items_store_each_turn_once(pipeline, meta):
    push(pipeline, TALK, **meta)
    push(pipeline, f"{TALK}\nUser: Thanks", **meta)
    push(pipeline, f"{TALK[:40]}\n[... middle of session truncated ...]\nhanks\nAssistant: Any time", **meta)

    assert [turn.text[:6] for turn in turns(pipeline)] == ["Why is", "The lo", "Thanks", "Any ti"]


def test_an_item_whose_worker_died_comes_due_again(pipeline, tmp_path):
    store = pipeline.store
    pipeline.send(append(tmp_path / "talk.jsonl", plain("Question", "Answer")))
    store.database.call(*store.inbox.admission())
    assert store.backlogs["store"].claim(1)
    assert not store_next(store)

    pipeline.now_ms += LEASE_MS

    assert store_next(store)
    assert (len(turns(pipeline)), store.queued()) == (2, 0)


def test_what_a_dead_worker_held_does_not_wait_behind_a_backfill(pipeline):
    backlog = pipeline.store.backlogs["embed"]
    pipeline.store.transact(lambda transaction: backlog.add(transaction, "abcdef", pipeline.now_ms))
    held = backlog.claim(1).ids
    assert backlog.claim(1).ids != held

    pipeline.now_ms += 6_000
    assert backlog.claim(4).ids == held


def test_an_outage_of_any_length_uses_up_no_retries(pipeline, monkeypatch):
    def away(texts):
        raise ModelUnavailableError("away")

    pipeline.remember("We deploy on Tuesdays")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.embedder, "embed", away)
        for _ in range(50):
            with pytest.raises(ModelUnavailableError):
                embed_next(pipeline.store, pipeline.models)
        assert pipeline.search("deploy")
    pipeline.embed()

    assert (pipeline.store.backlogs["embed"].size(), pipeline.store.backlogs["embed"].failed()) == (0, 0)


def test_one_text_that_always_fails_is_set_aside_alone_and_can_be_replayed(pipeline, monkeypatch):
    embed, backlog = pipeline.embedder.embed, pipeline.store.backlogs["embed"]
    bad = pipeline.remember("poison")
    for number in range(10):
        pipeline.remember(f"good {number}")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.embedder, "embed", lambda texts: 1 / 0 if "poison" in texts else embed(texts))
        pipeline.embed()

    assert (backlog.size(), list(backlog.failures(20))) == (0, [bad.id])
    assert backlog.replay() == 1
    pipeline.embed()
    assert pipeline.store.vectors.get(pipeline.store.vectors.generations().live, [bad.id])


def test_a_memory_forgotten_while_its_jobs_wait_is_gone_and_does_not_come_back(pipeline, tmp_path):
    records = plain("Where is the walrus kept?", "In the walrus tank.", "And how do invoices work?", "They use cents.")
    pipeline.ingest(append(tmp_path / "talk.jsonl", records))
    pipeline.extract()

    erase_memories(pipeline.store, [memory for memory in pipeline.memories("passage") if "walrus" in memory.text])
    pipeline.ingest(append(tmp_path / "again/talk.jsonl", records))
    pipeline.extract()
    pipeline.summarize()
    pipeline.embed()

    assert b"walrus" not in pipeline.dump()
    assert "walrus" not in "".join(pipeline.chat.prompts)
    assert any("They use cents" in memory.text for memory in pipeline.search("invoices"))
