"""`doctor` finds each fault that leaves a system which still answers, and its remedy removes the finding."""

import os
import signal

from betterdb.store import keys
from tests.support.agent import Agent
from tests.support.servers import Valkey, eventually


def checks(product, *expected):
    findings = product.json("doctor", status=1 if expected else 0)["findings"]
    assert sorted(finding["check"] for finding in findings) == sorted(expected), findings
    return " ".join(finding["remedy"] for finding in findings)


def start(product, ollama, url):
    product.env["PATH"] = str(product.user_home)
    product.set(valkey_url=url, ollama_url=ollama.url, embed_model="words", summarize_model="chat")
    id = product.json("remember", "We deploy on Tuesdays")["id"]
    product.await_embedded()
    return id


def test_faults_of_the_service(product, ollama, request):
    valkey = Valkey("--maxmemory-policy", "allkeys-lru")
    request.addfinalizer(valkey.close)
    call = valkey.database.call
    id = start(product, ollama, valkey.url)

    assert "noeviction" in checks(product, "persistence", "eviction")
    assert len(product.ask("status")["problems"]) == 2
    call("CONFIG", "SET", "appendonly", "yes", "maxmemory-policy", "noeviction", "appendfsync", "always")
    checks(product)

    models, ollama.models = ollama.models, {}
    assert "ollama pull words" in checks(product, "embedder", "summarizer")
    ollama.models, ollama.listed = models, {"digest": "another"}
    assert "migrate-embeddings" in checks(product, "mixed-models")
    ollama.listed = {}

    call("DEL", keys.vector(1, id))
    call("SET", keys.TYPESCRIPT_MARKS[0], "1024")
    assert "betterdb replay" in checks(product, "unembedded", "pipeline")
    call("DEL", keys.TYPESCRIPT_MARKS[0])
    product.run("replay")
    eventually(lambda: call("EXISTS", keys.vector(1, id)))
    checks(product)

    workers = product.json("status")["pids"]["workers"]
    try:
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        checks(product, "worker")
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)

    valkey.kill()
    Agent(product).talk("Where do the logs go?", "To the journal.")
    eventually(lambda: list(product.home.path.glob("spool/*.json")))
    checks(product, "valkey", "spool")


def test_faults_of_the_search_modules_index(product, ollama, module_database):
    call = module_database.call
    call("CONFIG", "SET", "appendonly", "yes", "appendfsync", "always")
    id = start(product, ollama, module_database.url)
    checks(product)

    call("FT.DROPINDEX", keys.vector_index(1))
    checks(product, "index")
    product.run("replay")
    call("DEL", keys.vector(1, id))
    call("HSET", keys.vector(1, id), "vector", "short")
    checks(product, "index", "unembedded")
    product.run("replay")
    checks(product)


def test_a_service_that_cannot_start_is_a_finding(product):
    product.env["PATH"] = str(product.user_home)
    product.set(token_budget="lots")

    done = product.run("doctor", status=1)

    assert done.stdout.startswith("service: BETTERDB_TOKEN_BUDGET")
