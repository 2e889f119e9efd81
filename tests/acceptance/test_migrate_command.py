"""`migrate-embeddings` and a mismatch as a user meets them, with real processes."""

import json
import subprocess

from tests.support.servers import eventually


def test_a_migration_outlives_its_command_and_leaves_no_mismatch(product, ollama):
    ollama.models["wide:latest"] = 96
    product.set(ollama_url=ollama.url, embed_model="words")
    product.run("remember", "Invoices are rounded once")
    product.await_embedded()

    plan = product.json("migrate-embeddings", "--model", "wide", "--dry-run")
    assert (plan["memories"], plan["from_dim"], plan["to_dim"], plan["outcome"]) == (1, 64, 96, "planned")
    assert "ollama pull absent" in product.run("migrate-embeddings", "--model", "absent", status=1).stderr
    assert product.json("status")["migration"] is None

    ollama.fault = lambda path, body: 503 if "Invoices" in str(body) and body["model"] == "wide" else None
    with subprocess.Popen(product.command("migrate-embeddings", "--model", "wide"), env=product.env) as command:
        eventually(lambda: (product.ask("status")["migration"] or {}).get("total"))
        command.kill()
    assert "migrating to wide, 96 dimensions: 0 of 1 done" in product.run("status").stdout
    ollama.fault = lambda path, body: None
    eventually(lambda: product.ask("status")["embed_dim"] == 96)

    del ollama.models["words:latest"]
    product.run("remember", "Webhooks are retried")
    product.await_embedded()
    for name in ("words", "wide"):
        done = product.run("search", "webhooks", "--json", env={"BETTERDB_EMBED_MODEL": name})
        assert (done.stderr, json.loads(done.stdout)["notices"]) == ("", [])
    assert product.json("status")["problems"] == []


def test_a_mismatch_is_named_and_a_migration_ends_it(product, ollama):
    ollama.models["twin:latest"] = 64
    product.set(ollama_url=ollama.url)
    product.home.folder("run")
    product.home.settings_file.write_text(json.dumps({"BETTERDB_EMBED_MODEL": "words", "BETTERDB_TOKEN_BUDGET": 900}))
    product.run("remember", "Invoices are rounded once")
    product.await_embedded()

    ollama.listed = {"digest": "pulled anew"}
    (problem,) = product.json("status")["problems"]
    assert "another model" in problem and "migrate-embeddings" in problem
    assert product.texts("invoices") == ["Invoices are rounded once"]

    done = product.run("migrate-embeddings", env={"BETTERDB_EMBED_MODEL": "twin"})
    assert (done.stderr, "to twin (64 dimensions)" in done.stdout) == ("", True)
    assert product.home.saved_settings() == {"BETTERDB_EMBED_MODEL": "twin", "BETTERDB_TOKEN_BUDGET": 900}
    done = product.run("status", "--json")
    assert (done.stderr, json.loads(done.stdout)["problems"]) == ("", [])
    assert "Nothing to do" in product.run("migrate-embeddings").stdout
