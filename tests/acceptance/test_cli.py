"""The command line and the Python API, with the real built-in embedder."""

import json
import re
from pathlib import Path

import pytest

import betterdb
from tests.support.transcripts import SESSION, append, assistant, plain, user


def test_a_transcript_goes_in_and_the_right_passage_comes_out(shared_product):
    product = shared_product
    records = [
        user("The totals on the bill are slightly wrong", cwd=product.folder),
        assistant("Floating point drift. Amounts are whole cents now.", cwd=product.folder),
        user("Now make the header blue", cwd=product.folder, at="2026-03-06T10:00:00Z"),
        assistant("The header is blue.", cwd=product.folder, at="2026-03-06T10:00:00Z"),
    ]
    path = append(product.user_home / "in" / f"{SESSION}.jsonl", records)

    first, again = product.json("ingest", path.parent, "--wait"), product.json("ingest", path.parent)
    hit = product.json("search", "incorrect invoice sums")["hits"][0]
    status = product.json("status")

    assert [(run["files"], run["turns"], run["skipped_lines"]) for run in (first, again)] == [(1, 4, 0), (1, 0, 0)]
    assert "whole cents" in hit["text"]
    origin = (hit["project"], hit["session_id"], hit["source"], hit["created_at"])
    assert origin == ("shop", SESSION, str(path), "2026-03-05T10:00:00Z")
    assert "header is blue" in product.run("show", hit["id"]).stdout
    assert (status["unembedded"], status["queued"], status["failed"], status["problems"]) == (0, 0, 0, [])
    assert (status["embed_model"], status["embed_dim"], status["vector_index"]) == ("all-MiniLM-L6-v2", 384, "local")


def test_remember_list_and_forget(shared_product):
    product, where = shared_product, ("--project", "notes")
    id = product.json("remember", "Never force-push", "--kind", "warning", "--tag", "git", "--importance", 1, *where)[
        "id"
    ]
    [listed] = product.json("list", *where)["memories"]
    assert (listed["id"], listed["kind"], listed["tags"], listed["importance"]) == (id, "warning", ["git"], 1)

    assert "--yes" in product.run("forget", id, status=1).stderr
    assert product.texts("force-push", *where) == ["Never force-push"]
    product.run("forget", id, "--yes")

    assert product.texts("force-push", *where) == []
    assert "Nothing was removed" in product.run("forget", id, "--yes", status=1).stderr


@pytest.mark.parametrize("odd", ["c++", "pay-api", "@scope/pkg", "a}b", "*", "|", '"', "\\", "a,b"])
def test_queries_tags_and_project_names_are_plain_text(shared_product, odd):
    store = betterdb.MemoryStore(shared_product.home.path)
    store.remember(f"We chose {odd} elsewhere", project="another")
    id = store.remember(f"We chose {odd} here", project=odd, tags=[odd])

    assert [hit.id for hit in store.search(odd, project=odd).hits] == [id]
    assert [hit.id for hit in store.search("chose", all_projects=True, tags=[odd]).hits] == [id]


def test_the_python_api(shared_product, tmp_path):
    store = betterdb.MemoryStore(shared_product.home.path)

    result = store.ingest(append(tmp_path / "chat.jsonl", plain("Which port?", "Port 6543")), project="api", wait=True)
    hit = store.search("port", project="api").hits[0]

    assert (result.turns, hit.session_id) == (2, "chat")
    assert (store.forget(hit.id), store.forget([hit.id])) == (1, 0)
    with pytest.raises(betterdb.BetterDBError, match="limit"):
        store.search("port", limit=0)


def test_projects_are_listed_and_merged(shared_product):
    for name in ("left", "right"):
        shared_product.run("remember", f"From the {name}", "--project", name)

    assert shared_product.json("projects", "merge", "left", "right")["memories"] == 2
    assert "left" not in [project["name"] for project in shared_product.json("projects")["projects"]]


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["ingest", "missing.jsonl"], {}, "missing.jsonl"),
        (["search", " "], {}, "empty"),
        (["remember", ""], {}, "empty"),
        (["show", "nonsense"], {}, "no memory"),
        (["status"], {"BETTERDB_EMBED_DIM": "wide"}, "BETTERDB_EMBED_DIM"),
        (["status"], {"BETTERDB_VALKEY_URL": "localhost"}, "BETTERDB_VALKEY_URL"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(shared_product, arguments, settings, cause):
    [line] = shared_product.run(*arguments, status=1, env=settings).stderr.splitlines()

    assert cause in line


def test_one_bad_file_does_not_keep_the_others_out(shared_product, tmp_path):
    (tmp_path / "bad.jsonl").write_text("not a transcript\n")
    good = append(tmp_path / "good.jsonl", plain("Hello"))

    done = shared_product.run("ingest", tmp_path / "bad.jsonl", good, "--project", "mixed", "--json", status=1)

    assert json.loads(done.stdout)["turns"] == 1
    assert "bad.jsonl" in done.stderr


def test_a_caller_with_other_settings_is_told_so(shared_product):
    shared_product.run("start")

    assert "BETTERDB_TOKEN_BUDGET" in shared_product.run("status", env={"BETTERDB_TOKEN_BUDGET": "500"}).stderr


def without_ids(text):
    return re.sub(r"id \w{16}|\d{4}-\d\d-\d\d", "", text)


def test_the_demo_answers_its_questions_and_leaves_nothing(product, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()

    shown = product.run("demo", env={"TMPDIR": str(scratch)}).stdout

    for answer in ("integer number of cents", "share one cart id", "Tuesday", "raw bytes"):
        assert answer in " ".join(shown.split())
    in_readme = (Path(__file__).parents[2] / "README.md").read_text().partition("```text\n")[2].partition("```")[0]
    assert set(without_ids(in_readme).splitlines()) < set(without_ids(shown).splitlines())
    assert (list(scratch.iterdir()), product.home.path.exists()) == ([], False)


def test_a_plain_transcript_that_makes_its_project_is_not_stored_again(shared_product, tmp_path):
    path = append(tmp_path / "chat.jsonl", plain("Stored once", "Noted"))

    assert [shared_product.json("ingest", path, "--project", "brand new")["turns"] for _ in range(2)] == [2, 0]
