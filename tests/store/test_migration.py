"""Changing the embedder, step by step in one process, with both vector indexes."""

import numpy as np
import pytest
from msgspec.structs import replace

from betterdb.core.errors import ModelMismatchError, ModelReplyError, ModelUnavailableError
from betterdb.core.records import EmbedderChoice
from betterdb.core.settings import Settings
from betterdb.ingest import migrating
from betterdb.ingest.embedding import embed_next, reembed_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.providers.choice import Models
from betterdb.providers.models import unit_rows
from betterdb.store import keys
from betterdb.store.project_merging import merge_projects
from tests.support.models import WordEmbedder
from tests.support.pipeline import EVERYTHING, Pipeline

TOPICS = ["invoice rounding", "webhook retries", "cache eviction", "schema changes", "release trains", "flaky checkout"]


class Scene(Pipeline):
    """Six memories embedded by `words`, and two more models at hand."""

    def __init__(self, database, folder):
        super().__init__(database, folder)
        self.embedders = {"words": self.embedder, "wide": WordEmbedder("wide", 96), "twin": WordEmbedder("twin")}
        self.configure(embed_model="words")
        self.saved = [self.remember(f"A note on {topic}") for topic in TOPICS]
        self.embed()

    def configure(self, **settings):
        self.models = Models(Settings(**settings), lambda _, name: self.embedders[name], self.chat)
        self.restart()

    @property
    def state(self):
        return self.store.vectors.generations()

    def begin(self, name):
        return migrating.begin(self.store, self.embedders[name].identify(), [self.models.settings.embedder])

    def step(self):
        self.now_ms += 10_000
        return reembed_next(self.store, self.models) or migrating.migrate_next(self.store)

    def finish(self):
        for _ in range(100):
            if not self.step():
                return
        raise AssertionError("the migration never ended")

    def stored(self, number):
        return {key.rpartition(":")[2] for page in self.store.database.scan(keys.vector(number, "")) for key in page}

    def nearest(self, text, visibility=EVERYTHING):
        self.indexes.catch_up()
        index = self.indexes.vectors
        return list(index.nearest(self.embedders[index.generation.model].embed([text])[0], visibility, 100))


@pytest.fixture
def scene(database, tmp_path):
    return Scene(database, tmp_path)


@pytest.fixture(params=["local", "valkey-search"])
def either(request, tmp_path):
    database = request.getfixturevalue("database" if request.param == "local" else "module_database")
    scene = Scene(database, tmp_path)
    assert scene.indexes.vector_index_name() == request.param
    return scene


def test_every_step_leaves_a_whole_index_to_search(either):
    either.begin("wide")
    widths = []
    while either.step():
        found = either.nearest("webhook retries")
        assert (found[0], len(found)) == (either.saved[1].id, len(TOPICS))
        widths.append(either.indexes.vectors.generation.dim)
    assert widths == sorted(widths) and set(widths) == {64, 96}


def test_the_old_vectors_and_their_index_are_dropped(either):
    either.nearest("anything")
    either.begin("wide")
    either.finish()
    either.nearest("anything")

    assert either.stored(1) == set()
    assert not list(either.folder.glob("indexes/vectors-1"))
    if either.indexes.vectors.name == "valkey-search":
        assert either.store.database.call("FT._LIST") == [keys.vector_index(2).encode()]


def test_a_search_that_the_switch_overtakes_answers_from_the_new_vectors(either):
    either.indexes.catch_up()
    either.begin("wide")
    either.finish()
    either.indexes.catch_up, real = lambda: setattr(either.indexes, "catch_up", real), either.indexes.catch_up

    assert either.search("webhook retries")[0] == either.saved[1]
    assert either.indexes.vectors.generation.model == "wide"


def test_what_is_written_moved_or_forgotten_meanwhile_is_taken_in(either):
    either.begin("wide")
    for _ in range(2):
        either.step()
    done = either.stored(2)
    gone = [next(m for m in either.saved if m.id in done), next(m for m in either.saved if m.id not in done)]
    erase_memories(either.store, gone)
    either.remember("A note on feature flags", project="depot")
    merge_projects(either.store, *(either.store.catalog.named(name)[0] for name in ("shop", "depot")))
    either.finish()

    ids = {memory.id for memory in either.memories()}
    assert len(ids) == 5
    assert either.stored(2) == ids == set(either.nearest("note", either.visibility("depot")))
    assert either.store.backlogs["embed"].size() == 0


def test_a_memory_written_at_the_last_moment_joins_the_backlog_of_the_new_model(scene, monkeypatch):
    def is_ready(*arguments):
        if ready := real(*arguments):
            scene.remember("Written between the last look and the switch")
        return ready

    real = migrating._is_ready
    monkeypatch.setattr(migrating, "_is_ready", is_ready)
    scene.begin("wide")
    scene.finish()
    scene.embed()

    assert len(scene.stored(2)) == 7


def test_the_old_model_is_not_needed(scene):
    scene.remember("Never embedded by the old model")
    del scene.embedders["words"]
    scene.configure(embed_model="wide")
    scene.begin("wide")
    scene.finish()

    assert (len(scene.stored(2)), scene.store.backlogs["embed"].size()) == (7, 0)


def test_beginning_again_keeps_what_is_done(scene):
    scene.begin("wide")
    for _ in range(2):
        scene.step()

    assert scene.begin("wide").number == 2
    assert migrating.progress(scene.store, scene.state) == (4, 6)


def test_cancelling_drops_the_new_vectors_and_keeps_the_old(either):
    either.begin("wide")
    for _ in range(2):
        either.step()

    assert migrating.cancel(either.store).model == "wide"
    either.finish()
    assert (either.state.live.model, either.stored(2), len(either.nearest("note"))) == ("words", set(), 6)
    assert migrating.cancel(either.store) is None


def test_a_slow_worker_of_an_abandoned_migration_writes_nothing(scene):
    scene.begin("wide")
    scene.step()
    real = scene.embedders["wide"].embed
    scene.embedders["wide"].embed = lambda texts: (scene.begin("twin"), real(texts))[1]
    scene.finish()

    assert (scene.state.live.model, scene.stored(2), len(scene.stored(3))) == ("twin", set(), 6)


@pytest.mark.parametrize(("bad_word", "switches"), [("invoice", True), ("note", False)])
def test_one_bad_memory_does_not_hold_the_switch_but_a_bad_model_does(scene, bad_word, switches):
    def embed(texts):
        if any(bad_word in text for text in texts):
            raise ModelReplyError("It failed.")
        return real(texts)

    real, scene.embedders["wide"].embed = scene.embedders["wide"].embed, embed
    scene.begin("wide")
    if switches:
        scene.finish()
        assert (scene.state.live.model, scene.store.backlogs["embed"].failed()) == ("wide", 1)
    else:
        with pytest.raises(ModelUnavailableError, match="failed on 6 of 6"):
            scene.finish()
        assert scene.state.live.model == "words"


@pytest.mark.parametrize(
    ("settings", "asked"),
    [({"embed_model": "twin"}, "twin"), ({"embed_dim": 768}, "768"), ({"embed_provider": "builtin"}, "builtin")],
)
def test_other_settings_stop_embedding_and_nothing_else(scene, settings, asked):
    scene.configure(**settings)
    late = scene.remember("A late note on pagination")

    with pytest.raises(ModelMismatchError, match=rf"words \(ollama, 64 dimensions\).*{asked}.*migrate-embeddings"):
        embed_next(scene.store, scene.models)
    assert late.id not in scene.stored(1)
    assert scene.search("pagination")[0] == late


def test_a_name_that_passes_to_another_model_in_mid_batch_mixes_nothing(scene):
    def embed(texts):
        scene.embedder.generation = replace(scene.embedder.generation, digest="pulled anew")
        return real(texts)

    real, scene.embedder.embed = scene.embedder.embed, embed
    late = scene.remember("A late note")

    with pytest.raises(ModelMismatchError, match="another model"):
        embed_next(scene.store, scene.models)
    assert late.id not in scene.stored(1)

    migrating.begin(scene.store, scene.models.migration_target(scene.state, scene.models.settings.embedder, None))
    scene.finish()
    assert (scene.state.live.digest, len(scene.stored(2))) == ("pulled anew", 7)


@pytest.mark.parametrize("third", ["words", "fourth"])
def test_two_migrations_and_a_cancelled_third_leave_the_first_settings_working(scene, third):
    scene.embedders["fourth"] = WordEmbedder("fourth")
    for name in ("wide", "twin"):
        scene.begin(name)
        scene.finish()
    scene.begin(third)
    migrating.cancel(scene.store)
    late = scene.remember("A late note")
    scene.embed()

    assert late.id in scene.stored(3)


@pytest.mark.parametrize(("constant", "noise"), [(1, 0), (1, 0.01), (0, 1)])
def test_a_model_that_cannot_tell_texts_apart_is_neither_migrated_to_nor_chosen(scene, constant, noise):
    random = np.random.default_rng(0)
    scene.embedders["twin"].embed = lambda texts: unit_rows(
        random.normal(constant, noise, (len(texts), 64)), len(texts)
    )

    with pytest.raises(ModelUnavailableError, match="twin cannot tell texts apart"):
        scene.models.migration_target(scene.state, EmbedderChoice(), "twin")
    scene.configure(embed_model="twin")
    with pytest.raises(ModelUnavailableError, match="twin cannot tell texts apart"):
        scene.models.choose()


def test_settings_that_a_migration_left_behind_are_no_mismatch(scene):
    scene.configure(embed_model="twin", embed_dim=64)
    scene.begin("wide")
    scene.finish()

    assert scene.state.accepts(scene.models.settings.embedder)
    assert scene.state.accepts(EmbedderChoice(model="words:latest"))
    assert not scene.state.accepts(EmbedderChoice(model="another"))


@pytest.mark.parametrize(
    ("under_way", "configured", "flag", "expected"),
    [
        (None, None, None, "words"),
        (None, "twin", None, "twin"),
        (None, "twin", "wide", "wide"),
        ("wide", "words", None, "wide"),
        ("wide", "twin", None, "twin"),
    ],
)
def test_the_target_is_what_the_user_last_asked_for(scene, under_way, configured, flag, expected):
    if under_way:
        scene.begin(under_way)

    assert scene.models.migration_target(scene.state, EmbedderChoice(model=configured), flag).model == expected
