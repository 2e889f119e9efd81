"""Seeing what became of the work: `failed`, `status --check`, the workers' log and their metrics."""

import json
import subprocess

import httpx
import pytest

from betterdb.core.settings import Settings
from betterdb.ingest import migrating
from betterdb.providers.choice import Models
from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.store import Store
from tests.support.product import Product
from tests.support.secrets import AWS
from tests.support.servers import Valkey, eventually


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


def test_a_worker_prints_only_events_and_serves_metrics_through_outages_and_a_migration(ollama, tmp_path):
    valkey, output = Valkey("--appendonly", "yes", "--appendfsync", "always"), tmp_path / "output"
    store, product = Store(valkey.database), Product(tmp_path, valkey_url=valkey.url, ollama_url=ollama.url)
    product.set(embed_model="words", summarize_model="none")

    def logged(event, **fields):
        lines = map(json.loads, output.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == event and fields.items() <= line.items()]

    def push(text):
        store.inbox.push(json.dumps({"transcript": text, "meta": {"sessionId": "s-1"}}).encode())

    with output.open("wb") as file:
        command = product.command("worker", "--metrics-port", 0)
        worker = subprocess.Popen(command, env=product.env, stdout=file, stderr=file)
    try:
        url = f"http://127.0.0.1:{eventually(lambda: logged('workers_started'))[0]['metrics_port']}/metrics"
        ollama.stop()
        push("User: a quokka")
        push(["a quokka in the wrong shape"])
        eventually(lambda: logged("outage_started", of="embed"))
        metrics = httpx.get(url, trust_env=False).text
        ollama.start()
        eventually(lambda: logged("outage_ended", of="embed"))

        valkey.kill()
        eventually(lambda: logged("outage_started", of="valkey", process="supervisor"))
        assert "betterdb_valkey_up 0" in httpx.get(url, trust_env=False).text
        valkey.start()
        eventually(lambda: logged("outage_ended", of="valkey", process="supervisor"))

        ollama.models["wide:latest"] = 48
        models = Models.from_settings(Settings(ollama_url=ollama.url, embed_model="wide"))
        migrating.begin(store, models.choose())
        eventually(lambda: logged("migration_ended", outcome="done"))
    finally:
        worker.terminate()
        worker.wait()
        valkey.close()

    assert worker.returncode == 0
    assert 'betterdb_failed_items{lane="store"} 1' in metrics and 'betterdb_lane_stalled{lane="embed"} 1' in metrics
    assert len(logged("item_set_aside", session="s-1", lane="store")) == 1
    assert len(logged("outage_started", of="embed")) == len(logged("migration_started", to_model="wide")) == 1
    assert "quokka" not in output.read_text()
