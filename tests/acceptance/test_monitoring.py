"""Seeing what became of the work: `failed`, `status --check`, the workers' log and their metrics."""

import json

import pytest

from betterdb.store import keys
from betterdb.store.database import Database
from tests.support.secrets import AWS
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def queue(shared_product):
    shared_product.set(embed_model="words", summarize_model="none")
    database = Database(shared_product.ask("status")["valkey_url"])
    yield database
    database.close()


def test_what_was_set_aside_is_listed_shown_replayed_and_discarded(shared_product, queue):
    product = shared_product
    product.run("status", "--check")
    wrong = {"transcript": [f"a quokka with {AWS}"], "meta": {"session_id": "s-7"}}
    queue.call("RPUSH", keys.INBOX, json.dumps(wrong), "not JSON")
    eventually(lambda: product.ask("failed")["total"] == 2)
    by_session = {item["session_id"]: item for item in product.json("failed")["items"]}
    id, other = by_session["s-7"]["id"], by_session[None]["id"]

    assert by_session["s-7"]["text"] is None
    assert "set aside" in product.run("status", "--check", status=1).stderr
    shown = product.run("failed", id[:10]).stdout
    assert ("session s-7" in shown, "quokka" in shown, AWS in shown) == (True, True, False)
    for mistake in ({"id": "nothing"}, {"id": " "}, {"discard": True}, {"id": id, "discard": True, "replay": True}):
        assert product.post("failed", json.dumps(mistake))[0] in (400, 404)

    queue.call("HSET", keys.ITEMS, other, json.dumps({"transcript": "User: Mended"}))
    assert product.ask("failed", id=other, replay=True)["total"] == 1
    eventually(lambda: product.ask("status")["memories"])
    assert [item["id"] for item in product.ask("failed")["items"]] == [id]
    assert product.ask("failed", id=id, discard=True)["outcome"] == "discarded"
    assert product.ask("failed")["items"] == []
    eventually(lambda: not product.files_holding("quokka"))
