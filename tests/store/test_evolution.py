"""Newer facts win: links, their order in search, what is injected, and what becomes of them."""

import json
import re

import pytest
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.records import Filters
from betterdb.core.times import DAY_MS
from betterdb.memories.forget.erasing import erase_memories
from betterdb.memories.tiers import pin
from betterdb.memories.versions import correct, versions_of
from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from tests.support.models import NOTES
from tests.support.transcripts import append, plain

YARN, PNPM = "We use yarn as the package manager.", "Use pnpm instead of yarn."


def say(pipeline, *texts, **more):
    """One a day."""
    memories = []
    for text in texts:
        pipeline.now_ms += DAY_MS
        memories.append(pipeline.remember(text, **more))
        pipeline.link()
    return memories


def now(pipeline, memory):
    return pipeline.store.memories.get([memory.id])[memory.id]


def texts(memories):
    return [memory.text for memory in memories]


def briefed(pipeline):
    return wrap(brief(pipeline.store, pipeline.visibility("shop"), "main"))


def test_the_current_fact_comes_first_even_for_the_old_words_and_alone_is_injected(pipeline):
    say(pipeline, YARN, PNPM, "Switched from pnpm to bun.")

    assert texts(pipeline.search("package manager", limit=1)) == ["Switched from pnpm to bun."]
    assert texts(pipeline.search("package manager"))[1] == YARN
    for text in (pipeline.injected("Is yarn the package manager?"), briefed(pipeline)):
        assert "to bun" in text
        assert "yarn" not in text


def test_as_of_gives_what_was_current_then_and_filters_still_hold(pipeline):
    old, new = say(pipeline, YARN, PNPM)

    [then] = pipeline.search("package manager", as_of_ms=new.created_at_ms - 1)
    assert (then.id, then.replaced_by) == (old.id, ())
    assert texts(pipeline.search("package manager", as_of_ms=new.created_at_ms)) == [PNPM, YARN]
    [until] = pipeline.search("package manager", filters=Filters(until_ms=new.created_at_ms - 1))
    assert until.replaced_by == (new.id,)


def test_order_goes_by_when_it_was_said_and_a_summary_does_not_bring_the_old_back(pipeline, tmp_path):
    june = plain("Our deploys moved to Tuesdays.", "Noted.", at="2026-06-01T10:00:00Z")
    march = plain("We deploy on Fridays.", "Noted.", at="2026-03-01T10:00:00Z")
    for name, talk in (("june", june), ("march", march)):
        pipeline.ingest(append(tmp_path / f"{name}.jsonl", talk))
        pipeline.extract()
        pipeline.link()

    assert "Tuesdays" in pipeline.search("Do we deploy on Fridays?")[0].text
    text = pipeline.injected("Do we deploy on Fridays?")
    assert "Tuesdays" in text
    assert "Fridays" not in text


def test_a_conflict_shows_both_sides_until_one_is_replaced(pipeline):
    jest, vitest = say(pipeline, "We use Jest for unit tests.", "We use Vitest for unit tests.")

    assert texts(pipeline.search("Jest")) == [vitest.text, jest.text]
    for text in (pipeline.injected("Jest for unit tests"), briefed(pipeline)):
        assert f"in conflict with {jest.id}" in text
        assert f"in conflict with {vitest.id}" in text

    assert correct(pipeline.store, jest.id, vitest.text, "local").id == vitest.id
    assert not re.search("conflict|Jest", briefed(pipeline))


def test_going_back_to_the_old_words_makes_a_new_version(pipeline):
    said = ["The timeout is 30 seconds.", "The timeout is 60 seconds.", "The timeout is 30 seconds."]
    first, _, last = say(pipeline, *said)

    assert texts(versions_of(pipeline.store, first.id, "local")) == said
    assert [memory.id for memory in pipeline.memories() if not memory.replaced_by] == [last.id]


def test_links_cross_no_project_owner_or_scope(pipeline):
    [old] = say(pipeline, YARN)
    say(pipeline, PNPM, project="blog")
    say(pipeline, PNPM, owner="someone")
    assert not now(pipeline, old).links

    [new] = say(pipeline, PNPM)
    assert now(pipeline, old).replaced_by == (new.id,)
    shared = replace(now(pipeline, new), scope="shared", author="me")
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[shared]))
    assert not any(memory.links for memory in pipeline.memories())
    pipeline.link()
    assert not any(memory.links for memory in pipeline.memories())
    with pytest.raises(NotFoundError):
        correct(pipeline.store, new.id, "Use npm.", "someone")


def test_forgetting_the_newer_fact_keeps_the_older_replaced_and_leaves_no_trace(pipeline):
    old, new = say(pipeline, YARN, PNPM)

    erase_memories(pipeline.store, [new])
    pipeline.link()
    assert now(pipeline, old).replaced_by == (new.id,)
    assert b"pnpm" not in pipeline.dump()

    erase_memories(pipeline.store, [old])
    assert not re.search(b":node:|:edges", pipeline.dump())


def test_forgetting_a_conversations_change_of_mind_revives_nothing(pipeline, tmp_path):
    facts = [{"turn": turn, "quote": text, "text": text} for turn, text in ((1, YARN), (3, PNPM))]
    pipeline.chat.replies = [json.dumps(NOTES | {"facts": facts})]
    pipeline.ingest(append(tmp_path / "talk.jsonl", plain(YARN, "Fine.", PNPM, "Done.")))
    pipeline.summarize()
    pipeline.link()
    assert {"passage", "decision"} == {memory.kind for memory in pipeline.memories() if memory.replaced_by}

    erase_memories(pipeline.store, pipeline.memories("passage")[:1])
    assert all(memory.replaced_by and "pnpm" not in memory.text for memory in pipeline.memories())
    assert len(pipeline.store.database.call("KEYS", "*:memory:*")) == len(pipeline.memories()) == 2


def test_a_correction_outlasts_a_new_summary(pipeline, tmp_path):
    path = append(tmp_path / "talk.jsonl", plain("How do we store money?", "Use integer cents."))
    pipeline.ingest(path)
    pipeline.summarize()
    [old] = pipeline.memories("decision")
    new = correct(pipeline.store, old.id, "Amounts are decimals.", "local")

    for notes in (NOTES, NOTES | {"decisions": []}):
        pipeline.chat.replies = [json.dumps(notes)]
        pipeline.ingest(append(path, plain("Anything else?", "No.")))
        pipeline.summarize()
        pipeline.link()
        assert now(pipeline, old).replaced_by == (new.id,)
    assert "integer cents" not in pipeline.injected("store money as integer cents")


def test_a_correction_cannot_overfill_the_core(pipeline):
    pinned = pin(pipeline.store, pipeline.remember(YARN).id, "local")

    with pytest.raises(InputError, match="pinned memories hold at most"):
        correct(pipeline.store, pinned.id, "Use pnpm. " * 4_000, "local")
