"""The service and its workers, as real processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from betterdb.store.database import Database
from betterdb.store.embedded_valkey import find_server
from betterdb.store.store import Store
from tests.support.agent import Agent
from tests.support.models import NOTES
from tests.support.servers import eventually
from tests.support.transcripts import append, plain


@pytest.fixture
def product(product, ollama):
    product.set(ollama_url=ollama.url, embed_model="words", summarize_model="chat")
    return product


def processes(product):
    found = psutil.process_iter(["environ", "cwd", "status"])
    home = str(product.home.path)
    ours = (p for p in found if (p.info["environ"] or {}).get("BETTERDB_HOME") == home or home in (p.info["cwd"] or ""))
    return {process.pid for process in ours if process.info["status"] != psutil.STATUS_ZOMBIE}


def settled(product):
    status = product.ask("status")
    return status["queued"] == status["unembedded"] == status["unsummarized"] == 0 and status


def test_eight_racing_callers_start_one_service_whose_children_come_back_and_end_with_it(product):
    product.set(summarize_model="none")
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: product.json("status"), range(8)))
    pids = statuses[0]["pids"]
    assert {status["pids"]["service"] for status in statuses} == {pids["service"]}
    assert processes(product) == {pids["service"], pids["valkey"], *pids["workers"]}

    agents = [Agent(product, product.user_home / f"project-{number % 2}") for number in range(20)]
    for number, agent in enumerate(agents):
        agent.write(f"Question {number}", f"Answer {number}")
    with ThreadPoolExecutor(8) as pool:
        ending = pool.map(lambda agent: agent.fire("SessionEnd"), agents * 2)
        os.kill(pids["workers"][0], signal.SIGKILL)
        os.kill(pids["valkey"], signal.SIGKILL)
        list(ending)

    def stored():
        listed = subprocess.run(
            product.command("list", "--all", "--kind", "passage", "--limit", 99, "--json"),
            env=product.env,
            capture_output=True,
        )
        return listed.returncode == 0 and len(memories := json.loads(listed.stdout)["memories"]) >= 20 and memories

    assert sorted((hit["session_id"], hit["project"], hit["text"]) for hit in eventually(stored)) == sorted(
        (agent.session, agent.folder.name, f"User: Question {n}\nAssistant: Answer {n}")
        for n, agent in enumerate(agents)
    )
    os.kill(pids["service"], signal.SIGKILL)
    if sys.platform == "linux":  # elsewhere the next service ends the old Valkey
        eventually(lambda: not processes(product))
    assert product.json("status")["memories"] >= 20
    product.run("stop")
    eventually(lambda: not processes(product))


def test_the_service_ends_when_idle_and_works_in_a_repository_with_its_own_workers_package(product):
    product.set(idle_seconds=1)
    for name in ("workers", "betterdb"):
        (product.folder / name).mkdir()
        (product.folder / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    assert product.json("ingest", append(product.user_home / "talk.jsonl", plain("Hello")))["turns"] == 1

    eventually(lambda: not processes(product))


def test_while_ollama_is_down_text_is_found_by_keyword_and_the_backlog_drains_when_it_returns(product, ollama):
    product.run("ingest", append(product.user_home / "first.jsonl", plain("Hello", "Hi")), "--wait")
    ollama.stop()

    result = product.json(
        "ingest", append(product.user_home / "talk.jsonl", plain("Which port?", "Port 6543")), "--wait"
    )
    found = product.json("search", "port")

    assert "Could not reach Ollama" in result["notices"][0]
    assert "Port 6543" in found["hits"][0]["text"]
    assert "Only keywords" in found["notices"][0]
    ollama.start()
    status = eventually(lambda: settled(product))
    assert (status["failed"], status["problems"]) == (0, [])
    summaries = product.json("list", "--kind", "summary")["memories"]
    assert [summary["text"].partition("\n")[0] for summary in summaries] == [NOTES["gist"]] * 2


def test_with_no_model_to_be_had_text_is_still_stored_and_found(product, ollama, tmp_path):
    ollama.fault = lambda path, body: time.sleep(2.5) or 404  # plays a slow model hub that has nothing
    product.env |= {"XDG_CACHE_HOME": str(tmp_path / "empty"), "HF_ENDPOINT": ollama.url, "BETTERDB_EMBED_MODEL": ""}
    product.env["PATH"] += os.pathsep + os.path.dirname(find_server())  # noqa: PTH120

    product.run("ingest", append(product.user_home / "talk.jsonl", plain("Which port?", "Port 6543")), "--wait")
    found = product.json("search", "port")

    assert "Port 6543" in found["hits"][0]["text"]
    assert "Could not download" in found["notices"][0]


def test_poison_items_and_foreign_jobs_hold_up_nothing_and_a_hung_summary_delays_no_turn(product, ollama, tmp_path):
    hang = threading.Event()
    ollama.fault = lambda path, body: path == "/api/chat" and hang.wait(120) and None
    database = Database(product.json("status")["valkey_url"])
    proof = tmp_path / "proof"
    job = {"data": json.dumps(["os.mkdir", None, [str(proof)], {}]), "origin": "store", "status": "queued"}
    database.call("HSET", "betterdb:rq:job:foreign", *(part for pair in job.items() for part in pair))
    good = [json.dumps({"transcript": f"User: Good item {number}"}) for number in range(10)]
    try:
        database.call(
            "RPUSH", "betterdb:ingest_queue", "not json", '{"transcript": ""}', '{"transcript": 7}', *good[:5]
        )
        eventually(lambda: any(path == "/api/chat" for path, _, _ in ollama.requests))
        database.call(
            "RPUSH", "betterdb:rq:queue:store", "foreign"
        )  # only now, as a starting worker empties its queues
        database.call("RPUSH", "betterdb:ingest_queue", *good[5:])
        eventually(lambda: len(product.texts("good item", "--all", "--kind", "passage", "--limit", 20)) == 10)
    finally:
        hang.set()

    assert product.json("status")["failed"] == 3
    assert "no content" in product.run("status").stdout
    assert product.json("replay")["replayed"] == 3
    assert database.call("HGET", "betterdb:rq:job:foreign", "status") == b"failed"
    assert not proof.exists()
    assert [key for key in database.call("KEYS", "*") if not key.startswith(b"betterdb:")] == []


def test_an_item_that_hangs_is_timed_out_and_set_aside(pipeline, valkey_server, tmp_path):
    """The worker is the real one, with a short time-out and a cutter that hangs on one text."""
    script = (
        "import time, betterdb.core.lanes as lanes, betterdb_workers.worker as worker\n"
        "import betterdb.ingest.storing as storing\n"
        "cut = storing.cut\n"
        "storing.cut = lambda turns, *more: time.sleep(999) if turns[0].text == 'hang' else cut(turns, *more)\n"
        "lanes.LANES['store'] = lanes.LANES['store']._replace(timeout_s=2)\n"
        "worker.run_worker('store')"
    )
    for text in ("hang", *(f"good {number}" for number in range(10))):
        pipeline.send(append(tmp_path / f"{text}.jsonl", plain(text)))
    store = Store(pipeline.store.database)
    worker = subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"BETTERDB_VALKEY_URL": valkey_server.url}
    )
    try:
        eventually(lambda: store.queued() == 0)
    finally:
        worker.kill()
        worker.wait()

    assert len(pipeline.memories("passage")) == 10
    assert ["Timeout" in error for error in store.backlogs["store"].failures(9).values()] == [True]


def test_extra_workers_join_and_end_with_their_supervisor(product):
    before = product.json("status")["pids"]
    os.kill(before["workers"][0], signal.SIGSTOP)
    with subprocess.Popen(product.command("worker"), env=product.env, stderr=subprocess.DEVNULL) as extra:
        try:
            product.run("ingest", append(product.user_home / "talk.jsonl", plain("Hello")))
            children = psutil.Process(extra.pid).children()
        finally:
            extra.terminate()
            os.kill(before["workers"][0], signal.SIGCONT)

    assert extra.returncode == 0
    assert children
    assert not any(child.is_running() for child in children)
