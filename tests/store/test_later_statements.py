"""A fact is never shown without a later statement that may replace it."""

import pytest
from msgspec.structs import replace

from betterdb.core.records import BY_REQUEST, Filters, Visibility
from betterdb.core.times import DAY_MS, to_day, to_iso
from betterdb.memories.forget.erasing import erase_memories
from betterdb.recall.fact_items import fact_item
from betterdb.recall.later_statements import later_statements
from tests.support.transcripts import append, assistant, user

NPM = "Always use npm in this repo."
PNPM = "npm keeps mangling the lockfile so we went over to pnpm"


def tell(pipeline, *prompts, session="7c1e90ab-1111-4111-8111-111111111111"):
    """A day later, in one conversation. Returns the last passage."""
    pipeline.now_ms += DAY_MS
    origin = {"session": session, "at": to_iso(pipeline.now_ms)}
    path = pipeline.folder / f"{session}.jsonl"
    append(path, (each for text in prompts for each in (user(text, **origin), assistant("Understood.", **origin))))
    pipeline.ingest(path, "shop")
    pipeline.extract()
    pipeline.link()
    return max(pipeline.memories("passage"), key=lambda each: (each.created_at_ms, each.position))


def save(pipeline, text, **more):
    pipeline.now_ms += DAY_MS
    memory = pipeline.remember(text, **more)
    pipeline.link()
    return memory


def change(pipeline, memory, **fields):
    store = pipeline.store
    changed = replace(store.memories.get([memory.id])[memory.id], **fields)
    store.transact(lambda transaction: store.memories.update_state(transaction, [changed]))
    pipeline.link()
    return changed


def item(pipeline, fact, owner="local"):
    return fact_item(pipeline.store, Visibility(project=fact.project, owner=owner), fact, "why", chars=240)


def test_a_plain_later_turn_comes_first_in_one_dated_item_with_a_new_id(pipeline):
    fact = replace(save(pipeline, NPM), loaded_by="codex")
    alone = item(pipeline, fact)

    turn = tell(pipeline, f"The header looks fine. Thanks for that. {PNPM}")

    both = item(pipeline, fact)
    later, earlier = both.text.splitlines()
    assert all(part in later for part in (PNPM, "7c1e90ab", to_day(turn.created_at_ms)))
    assert "header" not in later
    assert NPM in earlier
    assert to_day(fact.created_at_ms) in earlier
    assert (alone.id, alone.statement, alone.loaded_by) == (fact.id, NPM, "codex")
    assert (both.id, both.statement, both.loaded_by) == (f"{fact.id}+{turn.id}", "", "")


@pytest.mark.parametrize(
    "prompt",
    [
        "run npm install",
        "now run npm test",
        "Should we go over to pnpm from npm?",
        "Fix the cart's rounding.",
        f"Look:\n```\n{PNPM}\n```",
        NPM,
    ],
)
def test_a_mention_a_question_or_a_paste_is_not_quoted(pipeline, prompt):
    fact = save(pipeline, NPM)
    tell(pipeline, prompt)

    assert item(pipeline, fact).id == fact.id


def test_only_what_was_said_afterwards_counts_also_in_the_same_conversation(pipeline):
    last = tell(pipeline, NPM, PNPM)
    [first] = (each for each in pipeline.memories("passage") if NPM in each.text)
    visibility = pipeline.visibility("shop")

    assert [each.quote for each in later_statements(pipeline.store, visibility, first)] == [PNPM]
    assert later_statements(pipeline.store, visibility, last) == []


@pytest.mark.parametrize("fields", [{"archived": BY_REQUEST}, {"is_taken_back": True}, {"is_headless": True}, None])
def test_a_turn_that_does_not_stand_is_not_quoted(pipeline, fields):
    fact = save(pipeline, NPM)
    turn = tell(pipeline, PNPM)
    assert PNPM in item(pipeline, fact).text

    if fields:
        change(pipeline, turn, **fields)
    else:
        erase_memories(pipeline.store, [turn])

    assert item(pipeline, fact).id == fact.id


def test_a_teammates_statement_comes_only_once_it_is_shared(pipeline):
    mine = save(pipeline, "The dev server listens on port 8080.", owner="team0000000000000000000000000ann")
    theirs = save(pipeline, "The dev server is now on 9090 instead of 8080.", owner="team0000000000000000000000000bob")
    assert "9090" not in item(pipeline, mine, mine.owner).text

    change(pipeline, theirs, scope="shared", author="Bob")

    later, _ = item(pipeline, mine, mine.owner).text.splitlines()
    assert "9090" in later
    assert "shared by Bob" in later


def test_search_puts_the_later_turn_first_and_keeps_to_its_filters(pipeline):
    fact = save(pipeline, "Always use npm to add a dependency.")
    turn = tell(pipeline, PNPM)

    def search(**more):
        return pipeline.search("add a dependency", with_later=True, **more)

    assert [hit.id for hit in search()] == [turn.id, fact.id]
    [only] = search(filters=Filters(kinds=("decision",)))
    assert only.marks == (f"may be outdated by {turn.id} of {to_day(turn.created_at_ms)}",)
    [then] = search(as_of_ms=fact.created_at_ms)
    assert then.marks == ()


@pytest.mark.parametrize(
    ("question", "is_marked"),
    [("Do we use npm?", True), ("When did we use npm?", False), ("Who logs for Acme?", False)],
)
def test_talk_gives_way_only_for_a_question_on_its_subject(pipeline, question, is_marked):
    for number in range(21):
        pipeline.remember(f"Acme ticket {number}.")
    earlier = tell(pipeline, "Acme uses npm.")
    tell(pipeline, "Acme went over to pnpm as npm broke.", session="9d1e90ab-1111-4111-8111-111111111111")

    hits = pipeline.search(question, with_later=True, filters=Filters(kinds=("passage",)))

    assert ["may be outdated" in str(hit.marks) for hit in hits if hit.id == earlier.id] == [is_marked], hits
