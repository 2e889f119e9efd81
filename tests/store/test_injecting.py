"""What the brief and a prompt leave out, because a developer would find it useless."""

from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from betterdb.recall.reading import open_threads
from tests.support.transcripts import append, assistant, plain, tool_result, tool_use, user


def test_links_into_one_repository_are_not_one_subject(pipeline, tmp_path):
    link = "https://forge.example/northwind/storefront/issues"
    pipeline.ingest(append(tmp_path / "a.jsonl", plain(f"{link}/7581", "The cart drops its coupon.")), "shop")

    assert "coupon" in pipeline.injected(f"{link}/7581 cart")
    assert pipeline.injected(f"{link}/7660") == ""


def test_an_error_that_nobody_commented_on_is_searchable_and_not_injected(pipeline, tmp_path):
    records = [tool_use("Skill", {"skill": "deploy"}), tool_result("Unknown skill: warehouse deploy", is_error=True)]
    pipeline.ingest(append(tmp_path / "a.jsonl", records), "shop")

    assert pipeline.search("unknown skill warehouse deploy")
    assert pipeline.injected("unknown skill warehouse deploy") == ""


def test_a_task_list_leaves_the_brief_once_work_has_gone_on_without_it(pipeline, tmp_path):
    def brief_after(name, day, *more):
        at = f"2026-03-{day}T10:00:00Z"
        records = [user(f"Work on the {name} page", at=at, session=name), assistant("Done.", at=at, session=name)]
        pipeline.ingest(append(tmp_path / f"{name}.jsonl", [*records, *more]), "shop")
        pipeline.extract()
        return wrap(brief(pipeline.store, pipeline.visibility("shop"), "main"))

    todo = tool_use("TodoWrite", {"todos": [{"content": "Run the linter", "status": "pending"}]}, session="cart")
    pipeline.remember("Rotate the keys", kind="thread")
    brief_after("cart", "05", todo)

    assert "Run the linter" in brief_after("search", "09")
    later = brief_after("login", "20")
    assert "Run the linter" not in later and "Rotate the keys" in later
    assert len(open_threads(pipeline.store, pipeline.visibility("shop"))) == 2
