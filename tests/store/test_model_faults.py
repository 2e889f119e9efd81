"""Embedders that change, workers with other settings, and servers with another search module."""

import subprocess
import sys

import pytest
from valkey.exceptions import NoPermissionError, ResponseError

from betterdb.core.errors import ModelMismatchError, ModelUnavailableError
from betterdb.core.settings import Settings
from betterdb.ingest.embedding import announce_settings
from betterdb.providers.choice import Models
from betterdb.recall.search import Query
from betterdb.store import worker_notes
from betterdb.store.module_index import drop_index
from betterdb_workers.worker import _Worker, connect
from tests.support.pipeline import EVERYTHING
from tests.support.servers import eventually


def use(pipeline, ollama, **settings):
    pipeline.models = Models.from_settings(Settings(ollama_url=ollama.url, **settings))
    pipeline.restart()


@pytest.fixture
def embedded(pipeline, ollama):
    use(pipeline, ollama, embed_model="words")
    pipeline.remember("Invoices are rounded once")
    pipeline.embed()
    pipeline.indexes.catch_up()
    return pipeline


def test_another_width_under_the_same_name_leaves_keywords_until_the_old_one_is_back(embedded, ollama):
    ollama.models["words:latest"] = 32
    found = embedded.searcher.search(Query("invoices", EVERYTHING))
    assert len(found.ranked) == 1 and "32 dimensions" in found.notices[0]
    embedded.remember("A late note")
    with pytest.raises(ModelMismatchError):
        embedded.embed()

    ollama.models["words:latest"] = 64
    embedded.embed()
    assert embedded.searcher.search(Query("invoices", EVERYTHING)).notices == []
    assert embedded.store.backlogs["embed"].failed() == 0


def test_another_width_is_found_with_no_search_and_can_be_migrated_to(embedded, ollama):
    ollama.models["words:latest"] = 32
    models, state = embedded.models, embedded.store.vectors.generations()

    with pytest.raises(ModelMismatchError, match=r"64 dimensions.*32 dimensions.*migrate-embeddings"):
        models.check_match(state, 30)
    assert models.migration_target(state, models.settings.embedder, None).dim == 32


def test_a_host_with_no_embedder_set_waits_for_the_one_that_the_workers_pull(pipeline, ollama):
    announce_settings(pipeline.store, Models.from_settings(Settings(ollama_url=ollama.url, embed_model="late")))
    use(pipeline, ollama)
    pipeline.remember("Invoices are rounded once")
    with pytest.raises(ModelUnavailableError, match="ollama pull late"):
        pipeline.embed()

    ollama.models["late:latest"] = 48
    pipeline.embed()
    assert pipeline.store.vectors.generations().live.model == "late"


def test_workers_whose_settings_disagree_stay_and_say_so(embedded, monkeypatch):
    store = embedded.store
    embedded.remember("A late note")
    monkeypatch.setenv("BETTERDB_VALKEY_URL", store.database.url)
    monkeypatch.setenv("BETTERDB_EMBED_MODEL", "twin")
    store.clock = lambda: 0  # so that the workers, which have the real clock, find the next note due
    embedded.remember("Another late note")
    with subprocess.Popen([sys.executable, "-m", "betterdb_workers"]) as workers:
        try:
            assert "twin" in eventually(lambda: worker_notes.workers_stall(store.database))
            assert "twin" in eventually(lambda: store.health.stall("embed")).error
            assert workers.poll() is None
        finally:
            workers.terminate()


def test_a_connection_made_before_the_worker_outlasts_its_wait_for_a_job(database):
    client = connect(database.url)
    early = client.connection_pool.get_connection()

    assert early.socket_timeout >= _Worker(["store"], connection=client).connection_timeout
    client.connection_pool.disconnect()


@pytest.mark.parametrize("info", [[b"num_docs", 0], [b"indexing", b"0", b"hash_indexing_failures", b"0"]])
@pytest.mark.parametrize(
    ("forbidden", "kind"), [("FT._LIST", "valkey-search"), ("FT.CREATE", "local"), ("FT.", "local")]
)
def test_the_vector_index_opens_on_a_server_that_forbids_or_omits_things(embedded, monkeypatch, info, forbidden, kind):
    database, made = embedded.store.database, set()

    def execute(commands, **options):
        name, *arguments = commands[0]
        if name.startswith((forbidden, "FT.DROPINDEX")):
            raise NoPermissionError(f"User has no permissions to run the '{name}' command")
        if name == "FT.CREATE":
            return [made.add(arguments[0])]
        if name == "FT.INFO" and arguments[0] not in made:
            raise ResponseError("Unknown index name")
        return [info] if name == "FT.INFO" else real(commands, **options)

    real = database._execute
    monkeypatch.setattr(database, "_execute", execute)
    embedded.restart()
    embedded.indexes.catch_up()
    drop_index(embedded.store.database, 7)

    index = embedded.indexes.vectors
    assert index.name == kind
    assert kind == "local" or (index.is_ready(), index.fault()) == (True, None)
