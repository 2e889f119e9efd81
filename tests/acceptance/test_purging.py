"""`betterdb forget`, down to the files in the data folder."""

import os
import signal

import pytest

from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.database import Database
from betterdb.store.store import Store
from tests.support.servers import eventually
from tests.support.transcripts import append, plain


def test_a_preview_removes_nothing_and_a_forget_leaves_no_file(shared_product, tmp_path):
    product = shared_product
    path = append(tmp_path / "chat.jsonl", plain("The zqxquokka deal", "Noted", "We deploy on Tuesdays"))
    product.run("ingest", path, "--project", "deals")
    (product.home.folder("briefs") / "deals").write_text("zqxquokka")
    (product.home.folder("valkey") / "temp-rewriteaof-1.aof").write_text("zqxquokka")

    preview = product.run("forget", "--matching", "ZQXQUOKKA", status=1)
    assert "The zqxquokka deal" in preview.stdout and "Nothing was removed" in preview.stderr
    assert product.texts("zqxquokka", "--project", "deals")
    result = product.json("forget", "--matching", "zqxquokka", "--yes")

    assert result["removed"] >= 1 and result["notices"] == []
    assert product.files_holding("zqxquokka") == []
    assert product.files_holding("We deploy on Tuesdays")
    product.run("ingest", append(tmp_path / "copy.jsonl", plain("The zqxquokka deal")), "--project", "deals")
    assert product.files_holding("zqxquokka") == []


def test_a_forgotten_project_is_not_listed(shared_product):
    shared_product.run("remember", "A secret plan", "--project", "zqxheron")

    shared_product.run("forget", "--project", "zqxheron", "--yes")

    assert "zqxheron" not in shared_product.run("projects").stdout
    assert shared_product.files_holding("zqxheron") == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give either ids"),
        (["0123456789abcdef", "--matching", "x"], 2, "give either ids"),
        (["0123456789abcdef"], 1, "Nothing was removed"),
        (["--matching", " "], 1, "is empty"),
        (["--conversation", "no such"], 1, "nothing matches"),
        (["--project", "no such"], 1, "no project"),
        (["--since", "01/02/2026"], 1, "ambiguous"),
        (["--since", "2026-03-02", "--until", "2026-03-01"], 1, "ends before it starts"),
    ],
)
def test_a_forget_that_makes_no_sense_says_why(shared_product, arguments, status, message):
    assert message in shared_product.run("forget", *arguments, "--yes", status=status).stderr


def test_a_crash_between_the_forget_and_the_purge_is_made_good_at_the_next_start(shared_product):
    product = shared_product
    id = product.json("remember", "The zqxwombat account")["id"]
    status = product.json("status")
    store = Store(Database(status["valkey_url"]))
    os.kill(status["pids"]["service"], signal.SIGSTOP)
    erase_memories(store, list(store.memories.get([id]).values()))
    os.kill(status["pids"]["service"], signal.SIGKILL)
    assert product.files_holding("zqxwombat")

    product.run("start")

    eventually(lambda: not product.files_holding("zqxwombat"))
