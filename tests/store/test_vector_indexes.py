"""One contract for both vector indexes: the local one, and Valkey's search module."""

import numpy as np
import pytest
from msgspec.structs import replace

from betterdb.core.errors import ModelReplyError
from betterdb.core.ids import owner_id
from betterdb.core.records import Visibility
from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.project_merging import merge_projects
from tests.support.pipeline import Pipeline
from tests.support.servers import eventually


@pytest.fixture(params=["local", "valkey-search"])
def pipeline(request, tmp_path):
    database = request.getfixturevalue("database" if request.param == "local" else "module_database")
    pipeline = Pipeline(database, tmp_path)
    assert pipeline.indexes.vector_index_name() == request.param
    return pipeline


def nearest(pipeline, text, visibility, most=100):
    pipeline.embed()
    pipeline.indexes.catch_up()
    return pipeline.indexes.vectors.nearest(pipeline.embedder.embed([text])[0], visibility, most)


def await_nearest(pipeline, text, visibility, count):
    """A new index of the module takes in the stored vectors in the background."""
    return eventually(lambda: len(found := nearest(pipeline, text, visibility)) == count and found, 10)


def test_neighbours_come_best_first_with_their_cosines_and_not_only_ten(pipeline):
    memories = [pipeline.remember("invoice " + " ".join(f"w{n}x{k}" for k in range(n))) for n in range(30)]
    query = pipeline.embedder.embed(["invoice"])[0]
    exact = {memory.id: float(pipeline.embedder.embed([memory.text])[0] @ query) for memory in memories}

    found = await_nearest(pipeline, "invoice", pipeline.visibility("shop"), 30)

    assert found == pytest.approx(exact, abs=1e-4)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert list(nearest(pipeline, "invoice", pipeline.visibility("shop"), 1)) == [memories[0].id]
    similarities = pipeline.indexes.vectors.similarities(query, pipeline.visibility("shop"), [memories[5].id, "f" * 16])
    assert similarities == pytest.approx({memories[5].id: exact[memories[5].id]}, abs=1e-4)


def test_project_owner_scope_and_team_filter(pipeline):
    me, ada, rival = owner_id("shop", "me"), owner_id("shop", "ada"), owner_id("bank", "me")
    mine, elsewhere = (pipeline.remember("invoice one", project, me) for project in ("shop", "a,b}c"))
    theirs, shared = (pipeline.remember(f"invoice {word}", owner=ada) for word in ("three", "four"))
    put = [replace(each, scope="shared", author="A") for each in (shared, pipeline.remember("invoice", owner=rival))]
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=put))

    assert set(await_nearest(pipeline, "invoice", Visibility(project=None, owner=me), 3)) == {
        mine.id,
        elsewhere.id,
        shared.id,
    }
    assert set(nearest(pipeline, "invoice", Visibility(project=mine.project, owner=me))) == {mine.id, shared.id}
    assert set(await_nearest(pipeline, "invoice", Visibility(project=None, owner=ada), 2)) == {theirs.id, shared.id}
    assert nearest(pipeline, "invoice", Visibility(project=None)) == {}


def test_the_index_follows_forgetting_and_merging_and_survives_a_restart(pipeline):
    gone, kept = pipeline.remember("invoice one"), pipeline.remember("invoice two")
    moved = pipeline.remember("invoice three", project="old")
    await_nearest(pipeline, "invoice", Visibility(project=None), 3)
    catalog = pipeline.store.catalog

    erase_memories(pipeline.store, [gone])
    merge_projects(pipeline.store, catalog.project(moved.project), catalog.project(kept.project))
    pipeline.restart()

    assert set(nearest(pipeline, "invoice", pipeline.visibility("shop"))) == {kept.id, moved.id}
    assert {memory.id for memory in pipeline.search("invoice", "shop")} == {kept.id, moved.id}


def test_a_store_that_was_replaced_is_not_answered_for_from_the_old_index(pipeline):
    pipeline.remember("invoice one")
    await_nearest(pipeline, "invoice", Visibility(project=None), 1)
    pipeline.store.database.call("FLUSHALL")

    new = pipeline.remember("invoice two")

    assert list(await_nearest(pipeline, "invoice", Visibility(project=None), 1)) == [new.id]


def test_a_vector_of_another_width_is_refused(pipeline):
    memory = pipeline.remember("invoice")
    pipeline.embed()
    store = pipeline.store
    live = store.vectors.generations().live

    with pytest.raises(ModelReplyError, match="dimensions"):
        store.transact(lambda transaction: store.vectors.put(transaction, live, [(memory, np.ones(3, np.float32))]))
