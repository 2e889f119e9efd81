"""A Valkey that is out of memory, and a full disk."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.product import Product
from tests.support.servers import Valkey, eventually
from tests.support.transcripts import append, plain


def refuses_writes_for_a_while(product, shortage, cause):
    path = append(product.folder / "talk.jsonl", plain("Where do the logs go?", "To the gazelle bucket."))
    product.run("remember", "We deploy on Tuesdays.")
    product.await_embedded()
    with shortage:
        eventually(lambda: cause in str(product.ask("status")["problems"]))
        assert cause in product.run("remember", "Never acknowledged.", status=1).stderr
        assert product.texts("deploy") == ["We deploy on Tuesdays."]
    eventually(lambda: not product.ask("status")["problems"])
    assert product.json("ingest", path, "--wait")["turns"] == 2
    state = product.json("status")
    assert (state["unembedded"], state["failed"], product.texts("acknowledged", "--kind", "decision")) == (0, 0, [])


def test_a_valkey_at_maxmemory_is_still_searched_and_workers_outlive_that_and_its_restart(product, ollama):
    @contextlib.contextmanager
    def no_memory():
        valkey.database.call("CONFIG", "SET", "maxmemory", 1)
        yield
        valkey.kill()
        valkey.start()

    valkey = Valkey("--appendonly", "yes", "--appendfsync", "always")
    try:
        product.set(valkey_url=valkey.url, ollama_url=ollama.url, embed_model="words")
        resident = product.json("status")["pids"]["workers"][0]
        refuses_writes_for_a_while(product, no_memory(), "maxmemory")
        assert resident in product.json("status")["pids"]["workers"]
    finally:
        product.close()
        valkey.close()


def test_a_full_disk_is_named_and_still_searched(ollama):
    if not (disk := os.environ.get("BETTERDB_TEST_SMALL_DISK")):
        pytest.skip("BETTERDB_TEST_SMALL_DISK does not name a small file system that may be filled")
    assert shutil.disk_usage(disk).total < 2**30, "that is no small file system"

    @contextlib.contextmanager
    def no_space():
        with tempfile.TemporaryFile(dir=disk, buffering=0) as filler:
            with contextlib.suppress(OSError):
                while filler.write(bytes(2**16)):
                    pass
            yield

    with tempfile.TemporaryDirectory(dir=disk) as folder:
        product = Product(Path(folder), ollama_url=ollama.url, embed_model="words")
        try:
            refuses_writes_for_a_while(product, no_space(), "is full")
        finally:
            product.close()
