"""The graph that entities make."""

from betterdb.core.records import Filters
from betterdb.recall.stories import story
from betterdb.store.project_merging import merge_projects


def told(pipeline, name, project="shop"):
    pipeline.link()
    pipeline.indexes.catch_up()
    visibility = pipeline.visibility(project)
    return [
        memory.text
        for memory in story(pipeline.store, pipeline.indexes.keywords.reader(visibility), name, visibility, 20)
    ]


def test_a_story_stays_within_what_is_visible_and_follows_a_merge(pipeline):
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
