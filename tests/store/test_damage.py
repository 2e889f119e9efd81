"""A damaged index, and a torn append-only file."""

import os
import shutil
import signal

import pytest

from betterdb.host.home import Home
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import EmbeddedValkey, embedded_url
from tests.support.pipeline import EVERYTHING
from tests.support.servers import eventually

TOPICS = ["invoice rounding", "webhook retries", "cache eviction"]
DAMAGES = {
    "deleted": lambda file, raw: file.unlink(),
    "emptied": lambda file, raw: file.write_bytes(b""),
    "cut short": lambda file, raw: file.write_bytes(raw[: len(raw) // 2]),
    "zeroed": lambda file, raw: file.write_bytes(bytes(len(raw))),
    "overwritten in part": lambda file, raw: file.write_bytes(raw[:9] + b"\x55" * len(raw[9:25]) + raw[25:]),
}


def answers(pipeline):
    pipeline.indexes.catch_up()
    vectors = pipeline.indexes.vectors.nearest(pipeline.embedder.embed(["webhook"])[0], EVERYTHING, 10)
    return vectors, [pipeline.search(topic)[0].text for topic in TOPICS]


@pytest.fixture
def indexed(pipeline):
    for topic in TOPICS:
        pipeline.remember(topic)
    pipeline.embed()
    return pipeline


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_any_file_of_an_index_changes_no_answer(indexed, tmp_path, damage):
    right, folder = answers(indexed), indexed.folder / "indexes"
    sound = shutil.copytree(folder, tmp_path / "sound")
    files = [file.relative_to(sound) for file in sound.rglob("*") if file.is_file()]
    assert len(files) > 8

    for file in files:
        shutil.rmtree(folder)
        shutil.copytree(sound, folder)
        DAMAGES[damage](folder / file, (sound / file).read_bytes())
        indexed.restart()
        assert answers(indexed) == right, file


def test_a_sound_index_is_not_rebuilt(indexed):
    answers(indexed)
    indexed.remember(TOPICS[0], importance=0.1)  # leaves a deleted document in a segment
    answers(indexed)
    before = set(indexed.folder.glob("indexes/*/*"))
    marks = [folder / "mark" for folder in indexed.folder.glob("indexes/*")]
    for mark in marks:
        mark.touch()

    indexed.restart()
    answers(indexed)
    assert set(indexed.folder.glob("indexes/*/*")) == before | set(marks)


def test_indexes_that_are_deleted_under_a_running_service_are_rebuilt(indexed):
    answers(indexed)
    shutil.rmtree(indexed.folder / "indexes")
    indexed.remember("schema changes")
    indexed.embed()

    vectors, texts = answers(indexed)
    assert (len(vectors), texts, indexed.search("schema")[0].text) == (4, TOPICS, "schema changes")


@pytest.mark.parametrize(
    "tail",
    [
        b"*3\r\n$3\r\nSET\r\n$4\r\nto",
        b"*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$4\r\nkept\r\n",
        b"*3\r\n" + bytes(70_000),
        b"*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$4\r\nkept\r\n*1\r\n$4\r\nEX",
    ],
    ids=["half a command", "half a transaction", "zeros", "half a command in a transaction"],
)
def test_a_torn_append_only_file_loses_only_the_write_that_was_never_acknowledged(tmp_path, tail):
    home = Home.at(tmp_path)
    valkey, database = EmbeddedValkey(home), Database(embedded_url(home))

    def kill_and_start(tail=b""):
        os.kill(valkey.pid, signal.SIGKILL)
        eventually(lambda: not valkey.pid)
        with next(tmp_path.glob("valkey/appendonlydir/*.incr.aof")).open("ab") as file:
            file.write(tail)
        valkey.keep_running()

    try:
        valkey.keep_running()
        database.call("SET", "kept", 1)
        kill_and_start(tail)
        database.call("SET", "later", 2)
        kill_and_start()
        assert database.get_many(["kept", "later"]) == [b"1", b"2"]
    finally:
        valkey.stop()
