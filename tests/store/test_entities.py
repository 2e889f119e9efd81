"""Entities: how they are found, and the graph that they make."""

from betterdb.core.records import Filters
from betterdb.memories.merging import merge_projects
from betterdb.recall.stories import story
from betterdb.text.entities import named_in
from tests.support.transcripts import append, plain


def told(pipeline, name, project="shop"):
    pipeline.link()
    pipeline.indexes.catch_up()
    visibility = pipeline.visibility(project)
    return [
        memory.text
        for memory in story(pipeline.store, pipeline.indexes.keywords.reader(visibility), name, visibility, 20)
    ]


def test_patterns_find_each_type():
    text = (
        "Priya owns the billing service. parse_total() in ./src/test_cart.py raised a KeyError on PostgreSQL, "
        "so run pip install msgspec and tell @marco. See https://example.com/a.html on Node.js."
    )
    assert {(each.type, each.name) for each in named_in(text)} == {
        ("person", "Priya"),
        ("person", "marco"),
        ("service", "billing service"),
        ("service", "postgres"),
        ("symbol", "parse_total"),
        ("file", "src/test_cart.py"),
        ("error", "KeyError"),
        ("package", "pip"),
        ("package", "msgspec"),
    }


def test_a_story_stays_within_the_view_and_follows_a_merge(pipeline):
    pipeline.remember("PostgreSQL holds the orders.")
    pipeline.now_ms += 1
    pipeline.remember("PostgreSQL holds the posts.", project="blog")
    pipeline.remember("PostgreSQL holds my diary.", owner="someone")
    assert told(pipeline, "postgres") == ["PostgreSQL holds the orders."]

    merge_projects(pipeline.store, *(pipeline.store.catalog.named(name)[0] for name in ("blog", "shop")))
    assert told(pipeline, "postgres") == ["PostgreSQL holds the orders.", "PostgreSQL holds the posts."]


def test_one_hop_reaches_a_memory_that_shares_only_an_entity(pipeline):
    first = pipeline.remember("Invoices are rounded by parse_total.")
    second = pipeline.remember("parse_total must never see a float.", kind="warning")
    pipeline.remember("Deploys are on Tuesdays.")
    pipeline.link()

    assert pipeline.search("invoices") == [first]
    assert pipeline.search("invoices", related=True) == [first, second]
    assert pipeline.search("invoices", related=True, filters=Filters(kinds=("decision",))) == [first]


def test_about_tells_the_story_in_the_order_it_happened(shared_product, tmp_path):
    june = plain("Why does src/cart.py raise KeyError?", "A coupon was missing.", at="2026-06-01T10:00:00Z")
    march = plain("Write src/cart.py", "It rounds once.", "And the docs?", "Done.", at="2026-03-01T10:00:00Z")
    for name, talk in (("june", june), ("march", march)):
        shared_product.run("ingest", append(tmp_path / f"{name}.jsonl", talk))

    about = shared_product.json("about", "CART.PY")
    passages = [hit["created_at"][:7] for hit in about["memories"] if hit["kind"] == "passage"]
    assert (about["type"], passages) == ("file", ["2026-03", "2026-06"])
    assert about["related"] == [{"type": "error", "name": "KeyError"}]
    assert "A coupon was missing" in shared_product.run("about", "coupon").stdout
    assert "Nothing" in shared_product.run("about", "a}b*(").stdout
    assert "empty" in shared_product.run("about", " ", status=1).stderr
