"""The core and the archive."""

import pytest

from betterdb.core.errors import InputError, NotFoundError
from betterdb.memories import tiers
from betterdb.recall.brief import brief
from tests.support.transcripts import append, plain


def briefed(pipeline):
    return [item.id for item in brief(pipeline.store, pipeline.visibility("shop"), "")]


def test_pinned_memories_open_the_brief_and_archived_ones_stay_out(pipeline, tmp_path):
    pinned = pipeline.remember("Money is kept in cents", importance=0.1)
    archived = pipeline.remember("Deploys are on Fridays")
    pipeline.ingest(append(tmp_path / "talk.jsonl", plain("Why is the build slow?", "The cache was off.")))

    tiers.pin(pipeline.store, pinned.id, "local")
    tiers.archive(pipeline.store, archived.id, "local")

    assert briefed(pipeline)[0] == pinned.id
    assert briefed(pipeline).count(pinned.id) == 1
    assert archived.id not in briefed(pipeline)
    tiers.restore(pipeline.store, archived.id, "local")
    assert archived.id in briefed(pipeline)


def test_the_core_holds_32_kb_a_project_and_documents_take_none_of_it(pipeline):
    one, other = (pipeline.remember(f"{word} " + "größe " * 2_500) for word in ("one", "other"))
    elsewhere, doc = pipeline.remember(other.text, project="blog"), pipeline.remember(other.text, kind="doc")
    for memory in (doc, one, one, elsewhere):
        tiers.pin(pipeline.store, memory.id, "local")

    with pytest.raises(InputError, match="32,000 bytes"):
        tiers.pin(pipeline.store, other.id, "local")
    tiers.unpin(pipeline.store, one.id, "local")
    tiers.pin(pipeline.store, other.id, "local")

    assert [memory.id for memory in pipeline.store.memories.pinned(pipeline.visibility("shop"))] == [other.id]
    assert doc.id not in briefed(pipeline)


def test_state_outlasts_a_new_cut_and_a_new_summary(pipeline, tmp_path):
    path = append(tmp_path / "talk.jsonl", plain("Please move to integer cents, and round tax once"))
    pipeline.ingest(path)
    pipeline.summarize()
    passage, decision, pattern = (pipeline.memories(kind)[0] for kind in ("passage", "decision", "pattern"))
    tiers.pin(pipeline.store, passage.id, "local", "the goal")
    tiers.pin(pipeline.store, decision.id, "local")
    tiers.archive(pipeline.store, pattern.id, "local")

    pipeline.ingest(append(path, plain("", "Done.")[1:]))
    pipeline.summarize()

    now = pipeline.store.memories.get([passage.id, decision.id, pattern.id])
    assert "Done." in now[passage.id].text
    assert [(each.pinned, each.archived) for each in now.values()] == [
        ("the goal", ""),
        ("by request", ""),
        ("", "by request"),
    ]


def test_saying_it_again_brings_a_memory_out_of_the_archive(pipeline):
    tiers.archive(pipeline.store, pipeline.remember("Deploys are on Fridays").id, "local")
    pipeline.now_ms += 1
    pipeline.remember("Deploys are on Fridays")

    assert [memory.archived for memory in pipeline.memories()] == [""]


def test_a_pin_is_its_owners_and_keeps_a_memory_out_of_the_archive(pipeline):
    memory = pipeline.remember("Money is kept in cents")
    tiers.pin(pipeline.store, memory.id, "local")

    with pytest.raises(NotFoundError):
        tiers.unpin(pipeline.store, memory.id, "ana")
    with pytest.raises(InputError, match="Unpin it first"):
        tiers.archive(pipeline.store, memory.id, "local")
