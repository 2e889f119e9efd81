"""Scheduled upkeep, and ranking over time."""

import json

import pytest
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.upkeep import JOBS
from betterdb.core.records import Visibility
from betterdb.core.times import DAY_MS
from betterdb.ingest import migrating
from betterdb.ingest.embedding import reembed_next
from betterdb.memories import tiers
from betterdb.memories.forget.erasing import erase_memories
from betterdb.recall.score_factors import score_factors
from betterdb.recall.search import Query
from betterdb.store import keys
from betterdb.store.changes import Change
from betterdb.upkeep import runs
from betterdb.upkeep.schedule import schedule_due_jobs, upkeep_next
from betterdb.upkeep.use import note_use
from tests.support.models import WordEmbedder
from tests.support.pipeline import EVERYTHING, Pipeline
from tests.support.transcripts import append, plain

RULE = "The payment webhook handler retries failed deliveries with jitter and writes every attempt to the audit table"
TOPIC = [f"The invoice export job writes {what}" for what in ("parquet", "checksums", "a quokka manifest")]


def maintain(pipeline, *jobs, days=0, visibility=EVERYTHING):
    pipeline.embed()
    pipeline.now_ms += days * DAY_MS
    return runs.carry_out(pipeline.store, visibility, jobs or JOBS, pipeline.chat, pipeline.indexes)


def steps(run):
    return [action.step for action in run.actions]


def now(pipeline, memory):
    return pipeline.store.memories.get([memory.id])[memory.id]


def said(pipeline, *texts, **more):
    memories = []
    for text in texts:
        pipeline.now_ms += 1_000
        memories.append(pipeline.remember(text, **more))
    return memories


def derived(pipeline, *texts, **more):
    """Memories as a model might have noted them: only those age."""
    memories = [replace(memory, made_by="model/words") for memory in said(pipeline, *texts, **more)]
    pipeline.store.transact(lambda transaction: pipeline.store.memories.update_state(transaction, memories))
    return memories


def digests(pipeline):
    return [memory for memory in pipeline.memories() if memory.basis]


def test_duplicates_merge_into_the_latest_and_an_undo_lasts(pipeline):
    old, new = said(pipeline, RULE, RULE.lower() + ";")
    said(pipeline, f"{RULE} 3 times", f"{RULE} 5 times", RULE.replace("retries", "never retries"))
    said(pipeline, RULE + "!", project="blog")
    said(pipeline, RULE + "!", owner="ana")

    run = maintain(pipeline, "nightly")

    assert [(each.step, each.id, each.others) for each in run.actions] == [("merge", old.id, (new.id,))]
    assert old.id not in [each.id for each in pipeline.search("webhook jitter", "shop")]
    assert old.id in [each.id for each in pipeline.search("webhook jitter", "shop", archived=True)]
    with pytest.raises(NotFoundError):
        runs.undo(pipeline.store, "ana", run.id)
    runs.undo(pipeline.store, "local", None)
    assert not now(pipeline, old).archived
    assert steps(maintain(pipeline, "nightly", days=1)) == []
    with pytest.raises(InputError, match="undone already"):
        runs.undo(pipeline.store, "local", run.id)


def test_a_preview_changes_nothing_and_tells_what_the_run_does(pipeline):
    said(pipeline, RULE, RULE + ";", *TOPIC)
    derived(pipeline, "Lunch is at noon")
    pipeline.embed()
    pipeline.indexes.catch_up()
    pipeline.now_ms += 100 * DAY_MS
    before = pipeline.dump()

    preview, _ = runs.preview(pipeline.store, EVERYTHING, JOBS, pipeline.indexes)

    assert pipeline.dump() == before
    assert set(steps(preview)) == {"merge", "summarize", "archive"}
    assert maintain(pipeline).actions == preview.actions


def test_idleness_counts_from_import_or_last_use_and_spares_what_lasts(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / "old.jsonl", plain("Which port?", "Port 6543.", at="2020-01-01T00:00:00Z")))
    pinned, used, injected = derived(pipeline, "Money is cents", "Staging is Frankfurt", "Backups run hourly")
    pipeline.remember("Never run migrations without a snapshot")
    pipeline.remember("Dropping the table lost a day", kind="mistake")
    tiers.pin(pipeline.store, pinned.id, "local")

    assert steps(maintain(pipeline, days=89)) == []
    note_use(pipeline.store, used.id)
    assert pipeline.recalled("backups run hourly", project=None)
    maintain(pipeline, "weekly", days=2)

    assert {each.id for each in pipeline.memories() if each.archived} == {
        injected.id,
        pipeline.memories("passage")[0].id,
    }
    note_use(pipeline.store, injected.id)
    maintain(pipeline, "nightly")
    assert (now(pipeline, injected).archived, now(pipeline, injected).uses) == ("", 1)


def test_a_run_leaves_no_remainder_is_logged_in_parts_and_is_undone_whole(pipeline, monkeypatch):
    monkeypatch.setattr(runs, "_AT_ONCE", 20)
    monkeypatch.setattr(runs, "_ACTIONS_PER_PART", 50)
    said(pipeline, *(f"{RULE} {number}{end}" for number in range(60) for end in ("", ";")))
    derived(pipeline, *(f"Note{number}" for number in range(110)), project="blog", kind="thread")

    assert steps(maintain(pipeline, "nightly")) == ["merge"] * 60
    run = maintain(pipeline, "weekly", days=91, visibility=pipeline.visibility("blog"))
    assert steps(run) == ["archive"] * 110
    assert len(pipeline.memories()) == 230
    assert max(len(part.actions) for part in pipeline.store.runs.latest("local", 100)) <= 50
    undone = runs.undo(pipeline.store, "local", None)
    assert (undone.id, undone.actions) == (run.id, run.actions)
    assert sum(bool(each.archived) for each in pipeline.memories()) == 60


def test_the_archive_answers_only_when_asked_or_when_nothing_hot_does(pipeline):
    old, hot = said(pipeline, "The staging database port is 6543", "The staging database port moved to 7000")
    pipeline.embed()
    tiers.archive(pipeline.store, old.id, "local")

    assert [each.id for each in pipeline.search("staging database port")] == [hot.id]
    assert len(pipeline.search("staging database port", archived=True)) == 2
    erase_memories(pipeline.store, [hot])
    assert [each.id for each in pipeline.search("staging database port")] == [old.id]
    assert pipeline.recalled("staging database port", project=None) == []


@pytest.mark.parametrize("server", ["database", "module_database"])
def test_a_cold_memory_leaves_the_vector_index_and_is_still_found_migrated_and_restored(server, request, tmp_path):
    pipeline = Pipeline(request.getfixturevalue(server), tmp_path)
    store = pipeline.store
    (old,) = derived(pipeline, "The staging database port is 6543")
    maintain(pipeline, "weekly", days=91)
    assert steps(maintain(pipeline, "monthly", days=640)) == ["unindex"]
    said(pipeline, "The staging mail relay is gone", "The database has two replicas")
    pipeline.embed()

    def indexed():
        pipeline.indexes.catch_up()
        return pipeline.indexes.vectors.nearest(pipeline.embedder.embed([old.text])[0], EVERYTHING, 10)

    assert old.id not in indexed()
    assert pipeline.search("staging database port")[0].id == old.id
    assert store.backlogs["embed"].size() == 0
    assert steps(maintain(pipeline, "monthly")) == []

    pipeline.embedder = WordEmbedder("other", 32)
    pipeline.models._embedders.clear()
    migrating.begin(store, pipeline.embedder.identify(), [pipeline.models.settings.embedder])
    for _ in range(5):
        pipeline.now_ms += 1_000
        migrating.migrate_next(store)
        pipeline.run(reembed_next, pipeline.models)
    assert store.vectors.generations().live.model == "other"
    assert old.id not in indexed()
    tiers.restore(store, old.id, "local")
    assert indexed()[old.id] == pytest.approx(1, abs=1e-4)


def test_old_memories_are_summarized_by_topic_and_stay_in_sight(pipeline):
    sources = said(pipeline, *TOPIC)
    said(pipeline, "Lunch is at noon")
    said(pipeline, "The invoice export job writes secrets", owner="ana")
    assert steps(maintain(pipeline, "weekly", days=29)) == []

    assert steps(maintain(pipeline, "weekly", days=2)) == ["summarize"]

    (topic,) = digests(pipeline)
    assert topic.passages == tuple(each.id for each in sources)
    assert topic.text.startswith("Topic: invoice, export") and all(text in topic.text for text in TOPIC)
    assert not any(each.archived for each in pipeline.memories())
    pipeline.chat.replies = ["Sorry"]
    pipeline.run(upkeep_next, pipeline.chat)
    assert now(pipeline, topic).text == topic.text
    assert steps(maintain(pipeline, "weekly", days=7)) == []
    pipeline.chat.replies = [json.dumps({"summary": "What the export writes."})]
    pipeline.run(upkeep_next, pipeline.chat)
    assert now(pipeline, topic).text.startswith("Topic: What the export writes.\n- ")


def test_a_digest_goes_with_any_source_and_an_old_copy_cannot_come_back(pipeline):
    sources = said(pipeline, *TOPIC)
    maintain(pipeline, "weekly", days=31)
    (topic,) = digests(pipeline)

    erase_memories(pipeline.store, sources[-1:])
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[topic]))

    assert b"quokka" not in pipeline.dump()
    assert len(pipeline.memories()) == 2


def test_a_shared_digest_goes_when_a_source_is_no_longer_shared(pipeline):
    def put(memories, scope):
        changed = [replace(each, scope=scope) for each in memories]
        pipeline.store.transact(lambda transaction: pipeline.store.memories.update_state(transaction, changed))

    put(sources := said(pipeline, *TOPIC), "shared")
    maintain(pipeline, "weekly", days=31)
    assert [each.scope for each in digests(pipeline)] == ["shared"]
    put(sources[:1], "personal")
    assert digests(pipeline) == []


def test_what_recurs_in_five_conversations_is_distilled_with_no_chat_model(pipeline, tmp_path):
    def talk(number):
        prompt = f"Fix bug {number}. Always run the quokka suite before you commit{'.!'[number % 2]}"
        pipeline.ingest(append(tmp_path / f"{number}.jsonl", plain(prompt, "Fixed.", prompt, "Done.")))

    for number in range(4):
        talk(number)
    assert "distil" not in steps(maintain(pipeline, "weekly"))
    talk(4)
    assert steps(maintain(pipeline, "weekly")) == ["distil"]
    talk(5)
    assert steps(maintain(pipeline, "weekly")) == []

    (knowledge,) = digests(pipeline)
    assert (knowledge.kind, knowledge.text[:-1]) == ("pattern", "Always run the quokka suite before you commit")
    erase_memories(pipeline.store, pipeline.memories("passage"))
    assert b"quokka" not in pipeline.dump()


def test_an_undone_digest_is_not_made_again(pipeline):
    said(pipeline, *TOPIC)
    runs.undo(pipeline.store, "local", maintain(pipeline, "weekly", days=31).id)

    assert steps(maintain(pipeline, "weekly", days=7)) == []
    assert len(pipeline.memories()) == 3


def test_the_monthly_job_repairs_lists_vectors_and_local_indexes(pipeline, database, monkeypatch):
    unlisted, unembedded, vanished, unindexed = said(pipeline, "Alpha one", "Bravo two", "Charlie three", "Delta four")
    pipeline.embed()
    pipeline.indexes.catch_up()
    database.call("ZREM", keys.partition(unlisted.partition, "decision"), unlisted.id)
    database.call("DEL", keys.vector(1, unembedded.id), keys.memory(vanished.id))
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.store.memories, "get", lambda ids: {})
        pipeline.indexes.keywords.apply([Change(unindexed.id, unindexed.partition)])
        pipeline.indexes.keywords.commit(pipeline.indexes.keywords.position)

    run = maintain(pipeline, "monthly")

    assert {each.id for each in run.actions} == {unlisted.id, unembedded.id, vanished.id, unindexed.id}
    assert steps(maintain(pipeline, "monthly")) == []
    assert {each.id for each in pipeline.memories()} == {unlisted.id, unembedded.id, unindexed.id}
    assert pipeline.search("delta")[0].id == unindexed.id
    assert pipeline.store.vectors.lacking(pipeline.indexes.vectors.generation, [unembedded.id, vanished.id]) == [
        vanished.id
    ]


def test_each_job_catches_up_once_after_a_long_sleep_for_every_owner(pipeline):
    def wake(days):
        pipeline.now_ms += days * DAY_MS
        schedule_due_jobs(pipeline.store)
        while upkeep_next(pipeline.store, pipeline.chat):
            pass
        return [job for run in pipeline.store.runs.latest("local", 100) for job in run.jobs]

    said(pipeline, "Lunch is at noon")
    derived(pipeline, "Tea is at four", owner="ana")
    assert wake(0) == []
    assert wake(100) == wake(0) == ["monthly", "weekly", "nightly"]
    assert pipeline.store.memories.newest(Visibility(project=None, owner="ana"), ["decision"], 1)[0].archived
    week = [wake(1) for _ in range(7)][-1][:-3]
    assert (week.count("nightly"), week.count("weekly")) == (7, 1)


def test_use_and_a_pin_raise_a_memory_and_age_lowers_it_only_when_read(pipeline):
    used, pinned, plain_ = said(pipeline, *(f"The cache key holds the {what}" for what in ("locale", "user", "zone")))
    for _ in range(2):
        note_use(pipeline.store, used.id)
        maintain(pipeline, "nightly")
    tiers.pin(pipeline.store, pinned.id, "local")
    assert now(pipeline, used).uses == 1
    pipeline.indexes.catch_up()
    ranked = pipeline.searcher.search(Query("cache key", EVERYTHING)).ranked
    assert {each.memory.id: [name for name in each.multiplies if "later" not in name] for each in ranked} == {
        pinned.id: ["pinned"],
        used.id: ["use"],
        plain_.id: [],
    }
    assert 1 < score_factors(now(pipeline, used), pipeline.now_ms)["use"] < 2

    later = pipeline.now_ms + 730 * DAY_MS
    assert score_factors(now(pipeline, pinned), later, 1) == {"pinned": 1.1}
    assert score_factors(replace(plain_, kind="mistake"), later, 1) == score_factors(plain_, later) == {}
    pipeline.now_ms += 30 * DAY_MS
    pipeline.models.settings = replace(pipeline.models.settings, age_weight=1)
    ranked = pipeline.searcher.search(Query("zone", EVERYTHING)).ranked
    assert ranked[0].multiplies == {"age": pytest.approx(0.9)}
    assert now(pipeline, plain_) == plain_


def test_a_use_is_written_after_the_search_and_outlasts_an_outage(pipeline):
    store, memory = pipeline.store, pipeline.remember("The cache key holds the locale.")
    note_use(store, memory.id)
    assert not store.database.call("EXISTS", keys.USES)

    store.database.call("CONFIG", "SET", "min-replicas-to-write", 1)
    try:
        store.uses.write_noted()
    finally:
        store.database.call("CONFIG", "SET", "min-replicas-to-write", 0)
    store.uses.write_noted()

    assert list(store.database.get_hash(keys.USES)) == [memory.id]
