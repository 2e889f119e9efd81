"""Input past a limit is refused with its cause, and logs and jobs stay bounded."""

import socket

import pytest

from betterdb import BetterDBError, MemoryStore
from betterdb.core import limits
from betterdb.frontends import launcher
from betterdb.host.children import OUTPUTS
from betterdb.store.database import Database
from tests.support.servers import eventually
from tests.support.transcripts import append, plain


def nested(depth):
    return "[" * depth + "]" * depth


def post(product, operation, body):
    status, reply = product.post(operation, body)
    return status, reply.get("error")


@pytest.fixture(scope="module")
def started(shared_product):
    shared_product.run("start")
    return shared_product


def test_the_longest_memory_and_query_are_taken_and_longer_ones_refused(started):
    memories = MemoryStore(started.home.path)
    id = memories.remember("numbat ".ljust(limits.MEMORY_CHARS, "é"), project="long")
    assert memories.search("numbat".ljust(limits.QUERY_CHARS, "?"), project="long").hits[0].id == id

    with pytest.raises(BetterDBError, match="limit for the text is 100,000 characters"):
        memories.remember("x" * (limits.MEMORY_CHARS + 1))
    with pytest.raises(BetterDBError, match="limit for the query is 20,000 characters"):
        memories.search("x" * (limits.QUERY_CHARS + 1))
    with pytest.raises(BetterDBError, match="limit for the tags is 50 entries"):
        memories.remember("x", tags=map(str, range(limits.TAGS + 1)))
    with pytest.raises(BetterDBError, match="over 16 MB"):
        memories.remember("x" * limits.REQUEST_BYTES)


@pytest.mark.parametrize("depth", [limits.JSON_DEPTH, 100_000])
def test_a_request_that_is_too_deep_is_refused(started, depth):
    assert post(started, "projects", f'{{"x": {nested(limits.JSON_DEPTH - 1)}}}') == (200, None)

    status, error = post(started, "projects", f'{{"x": {nested(depth)}}}')

    assert status == 400 and "nested over 100 deep" in error


@pytest.mark.parametrize(
    ("rest", "remedy"), [(b"\r\n", b"Send a Content-Length"), (b"Content-Length: 9\r\n\r\n{}", b"cut short")]
)
def test_a_request_of_no_or_a_wrong_length_is_refused(started, rest, remedy):
    with launcher.connect(started.home) as connection:
        connection.sendall(b"POST /v1/projects HTTP/1.0\r\n" + rest)
        connection.shutdown(socket.SHUT_WR)
        reply = connection.makefile("rb").read()

    assert reply.startswith(b"HTTP/1.0 400") and remedy in reply


def test_ingest_names_the_first_skipped_line_and_reads_on(started, tmp_path):
    path = append(tmp_path / "chat.jsonl", plain("Before"))
    with path.open("a") as file:
        file.writelines(f'\n{{"role": "user", "content": "Deep", "x": {nested(depth)}}}\n' for depth in (100, 100_000))
    append(path, plain("After"))

    result = started.json("ingest", path)

    assert (result["turns"], result["skipped_lines"]) == (2, 2)
    assert any(f"line 3 of {path}" in notice and "nested over 100" in notice for notice in result["notices"])


def test_what_processes_print_is_trimmed_while_they_run(started):
    outputs = [started.home.path / "logs" / name for name in OUTPUTS]
    for output in outputs:
        output.touch()
        with output.open("r+b") as file:  # it grows in one step, as a trim during a long write would cut off the rest
            file.seek(2_400_000)
            file.write(b"the last line\n")

    eventually(lambda: all(output.stat().st_size < 2**20 for output in outputs))

    assert all(b"the last line" in output.read_bytes() for output in outputs)


def test_finished_jobs_leave_nothing_behind(started, tmp_path):
    for number in range(3):
        started.run("ingest", append(tmp_path / f"{number}.jsonl", plain(f"Turn {number}")))
    database = Database(started.json("status")["valkey_url"])

    eventually(
        lambda: not any(database.call("KEYS", f"betterdb:rq:{kind}:*") for kind in ("job", "results", "finished"))
    )

    assert database.call("KEYS", "betterdb:rq:worker:*")


def test_repeated_imports_of_many_conversations_add_nothing_and_status_shows_the_size(started, tmp_path):
    for number in range(200):
        append(tmp_path / "many" / f"{number}.jsonl", plain(f"Question {number}", f"Answer {number}"))

    turns = [started.json("ingest", tmp_path / "many")["turns"] for _ in range(5)]

    assert turns == [400, 0, 0, 0, 0]
    assert 0 < started.json("status")["disk_bytes"] < 50 * 2**20
    assert list(started.home.path.glob("spool/*.json*")) == []
