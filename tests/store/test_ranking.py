"""Ranking, filters and deep search, on a real Valkey with toy models."""

import json
import math
import threading

import pytest

from betterdb.core.records import Filters
from betterdb.core.times import parse_time
from betterdb.recall import deep
from betterdb.recall.search import Query
from tests.support.transcripts import append, assistant, plain, tool_use, user

JUNE_15 = parse_time("2026-06-15T12:00Z")


def chat(pipeline, name, *texts, at="2026-03-05T10:00:00Z", project=None):
    pipeline.ingest(append(pipeline.folder / f"{name}.jsonl", plain(*texts, at=at)), project)


def find(pipeline, text, project=None, **more):
    pipeline.indexes.catch_up()
    return pipeline.searcher.search(Query(text, pipeline.visibility(project), **more))


def sessions(pipeline, text, **more):
    return [memory.session_id for memory in pipeline.search(text, **more)]


def test_a_short_consent_is_found_by_the_proposal_before_it(pipeline):
    chat(pipeline, "a", "Logins are slow.", "Shall I add an index on the email column?", "Yes, do that.", "Done.")

    assert [memory.text[:18] for memory in pipeline.search("index email")] == [
        "User: Logins are s",
        "User: Yes, do that",
    ]


def test_the_rest_of_a_conversation_decides_between_equal_passages(pipeline):
    for name, subject in (("a", "thumbnails"), ("b", "invoices"), ("c", "avatars")):
        chat(pipeline, name, f"Look at {subject}.", "Fine.", "Next.", "Fine.", "Set a timeout.", "It is 30 seconds.")

    hits = pipeline.search("timeout seconds for invoices", limit=10)

    assert next(memory.session_id for memory in hits if "timeout" in memory.text) == "b"


def test_words_that_stand_together_beat_the_same_words_apart(pipeline):
    together = pipeline.remember("connection pool alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu")
    pipeline.now_ms += 1_000
    pipeline.remember("alpha beta gamma connection delta epsilon zeta eta theta iota pool kappa lambda mu")

    assert pipeline.search("connection pool")[0].id == together.id


def test_a_question_finds_the_past_tense_of_an_irregular_verb(pipeline):
    chosen = pipeline.remember("We chose Postgres.")

    assert [memory.id for memory in pipeline.search("What did we choose?")] == [chosen.id]


def test_a_reply_ranks_above_a_bare_command_and_says_why(pipeline):
    records = [user("Go on."), tool_use("Bash", {"command": "vacuum ledger"}), assistant("A vacuum shrank the ledger.")]
    pipeline.ingest(append(pipeline.folder / "a.jsonl", records))

    reply, command = find(pipeline, "vacuum ledger").ranked

    assert (reply.multiplies, command.multiplies) == ({}, {"commands only": 0.5})
    assert command.score == pytest.approx(sum(command.adds.values()) * math.prod(command.multiplies.values()))


def test_a_repeated_passage_gives_way_to_another_answer(pipeline):
    for name in "abc":
        chat(pipeline, name, "The webhook retry failed.", "The webhook retry is capped at five.")
    chat(pipeline, "other", "Why is the webhook retry slow?", "Backoff doubles the wait before each webhook retry.")

    assert "other" in sessions(pipeline, "webhook retry")[:2]


def test_other_projects_do_not_sway_a_ranking(pipeline):
    for text in ("The cache is warmed nightly.", "The queue is drained hourly.", "The queue has two lanes."):
        pipeline.remember(text)
    before = [(each.memory.id, each.score) for each in find(pipeline, "cache queue", "shop").ranked]
    for number in range(40):
        pipeline.remember(f"The cache holds item {number}.", project="other")

    after = find(pipeline, "cache queue", "shop").ranked

    assert [(each.memory.id, pytest.approx(each.score, abs=0.02)) for each in after] == before


def test_a_memory_with_no_vector_yet_still_comes_first(pipeline):
    pipeline.remember("The ledger is exported as CSV.")
    pipeline.embed()
    fresh = pipeline.remember("The ledger backup runs at midnight.")

    assert pipeline.search("ledger backup")[0].id == fresh.id


@pytest.fixture
def three_months(pipeline):
    for name, day in (("march", "03-10"), ("may", "05-20"), ("june", "06-14")):
        chat(pipeline, name, f"Tune the cache, round {day}.", "The cache is tuned.", at=f"2026-{day}T10:00:00Z")
    pipeline.embed()
    pipeline.now_ms = JUNE_15
    return pipeline


@pytest.mark.parametrize(
    ("query", "first"),
    [("cache in March", "march"), ("cache last month", "may"), ("What did we do yesterday?", "june")],
)
def test_a_time_in_the_query_lifts_what_was_said_then(three_months, query, first):
    assert sessions(three_months, query)[0] == first


def test_as_of_is_the_querys_today_and_hides_what_came_later(three_months):
    assert sessions(three_months, "cache two months ago", as_of_ms=parse_time("2026-05-21")) == ["march", "may"]


def test_a_filter_finds_a_match_that_hundreds_of_better_ones_would_hide(pipeline):
    for number in range(250):
        pipeline.remember(f"cache eviction {number}")
    wanted = pipeline.remember("Mind the cache when the eviction job and the import overlap.", kind="warning")
    pipeline.embed()

    assert [memory.id for memory in pipeline.search("cache eviction", filters=Filters(kinds=("warning",)))] == [
        wanted.id
    ]


def remember_caches(pipeline):
    for text in ("The cache, the cache.", "The cache holds sessions for an hour.", "Memoized lookups expire."):
        pipeline.remember(text)


def test_deep_search_adds_what_a_rewording_finds(pipeline):
    remember_caches(pipeline)
    pipeline.chat.replies = [json.dumps({"queries": ["memoized lookups"]})]

    found = find(pipeline, "cache", deep=True)

    assert any("Memoized" in each.memory.text for each in found.ranked)
    assert found.notices == []


def test_the_ordinary_result_stands_when_the_chat_model_fails(pipeline):
    remember_caches(pipeline)
    pipeline.chat.replies = ["Sure! Here are some queries:"]

    found = find(pipeline, "cache", deep=True)

    assert found.ranked == find(pipeline, "cache").ranked
    assert "an ordinary search" in found.notices[0]


def test_the_ordinary_result_stands_when_the_chat_model_hangs(pipeline, monkeypatch):
    released = threading.Event()
    remember_caches(pipeline)
    monkeypatch.setattr(pipeline.chat, "complete", lambda *_: released.wait() and "")
    monkeypatch.setattr(deep, "TIMEOUT_S", 0.05)

    found = find(pipeline, "cache", deep=True)
    released.set()

    assert found.ranked == find(pipeline, "cache").ranked
    assert "did not answer" in found.notices[0]
