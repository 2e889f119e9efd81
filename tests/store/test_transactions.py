"""A transaction's writes are made only if nothing that it read has changed."""

import contextlib

import pytest
from valkey.exceptions import ResponseError

from betterdb.core.errors import StoreUnavailableError
from betterdb.store.database import Database


@pytest.fixture
def other(database):
    with contextlib.closing(Database(database.url)) as other:
        yield other


@pytest.mark.parametrize("is_nested", [False, True])
def test_work_runs_again_after_a_conflict(database, other, is_nested):
    seen = []

    def double(transaction):
        transaction.watch("count")
        seen.append(
            database.transact(lambda _: database.call("GET", "count")) if is_nested else database.call("GET", "count")
        )
        other.call("SETNX", "count", 4)
        transaction.add("SET", "count", 2 * int(seen[-1] or 0))

    database.transact(double)

    assert (seen, database.call("GET", "count")) == ([None, b"4"], b"8")


def test_nothing_is_written_once_the_connection_and_its_watches_are_lost(database, other):
    def work(transaction):
        database.get_many(["count"], transaction)
        other.call("CLIENT", "KILL", "ID", database.call("CLIENT", "ID"))
        with contextlib.suppress(StoreUnavailableError):
            database.call("PING")
        transaction.add("SET", "count", 1)

    with pytest.raises(StoreUnavailableError):
        database.transact(work)

    assert database.call("GET", "count") is None


def test_an_error_leaves_no_watch_or_reply_behind(database, other):
    def work(transaction):
        database.get_many(["count"], transaction)
        database.call_many([("NO-SUCH-COMMAND",), ("ECHO", "left over")])

    with pytest.raises(ResponseError):
        database.transact(work)
    other.call("SET", "count", 1)
    runs = []
    database.transact(lambda transaction: runs.append(transaction.add("INCR", "count")))

    assert (len(runs), database.call("GET", "count")) == (1, b"2")
