"""The facts that a chat model writes."""

import json

import pytest
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import ProjectLocation
from betterdb.derive.from_turns import memory_from_turn, replace_derived, stored_derived
from betterdb.derive.storing_decisions import DECISIONS
from betterdb.memories.forget.erasing import erase_memories
from betterdb.memories.remembering import EVERYWHERE, remember
from tests.support.forgetting import holds
from tests.support.models import NOTES
from tests.support.transcripts import append, assistant, tool_use, user

SAID = "npm keeps mangling the lockfile so we went over to pnpm"
FACT = {"turn": 1, "quote": "went over to pnpm", "text": "Use pnpm, as npm mangles the lockfile.", "kind": "decision"}


@pytest.fixture
def path(pipeline, tmp_path):
    pipeline.ingest(path := append(tmp_path / "talk.jsonl", [user(SAID), assistant("You could try yarn workspaces.")]))
    return path


def read(pipeline, *facts):
    pipeline.chat.replies = [json.dumps(NOTES | {"facts": facts})]
    pipeline.summarize()
    return [each for each in pipeline.memories(*FACT_KINDS) if each.is_current]


def first_turn(pipeline):
    [conversation] = pipeline.store.catalog.every_conversation()
    return conversation, next(pipeline.store.turns.all(conversation.pk))


def test_a_fact_links_to_the_turn_that_it_quotes(pipeline, path):
    [fact] = read(pipeline, FACT)

    assert (fact.text, fact.turn, fact.is_suggested) == (FACT["text"], first_turn(pipeline)[1].id, False)


@pytest.mark.parametrize(
    "change",
    [
        {"turn": 9},
        {"quote": "we chose bun"},
        {"quote": ""},
        {"text": "Deploy on Fridays."},
        {"turn": 2, "quote": "try yarn workspaces", "text": "Use yarn workspaces."},
    ],
)
def test_a_fact_that_no_standing_turn_supports_is_dropped(pipeline, path, change):
    assert read(pipeline, FACT | change) == []
    assert pipeline.memories("summary")[0].card.written_by


def test_the_agent_s_report_of_its_edits_supports_a_fact(pipeline, path):
    edit = tool_use("Edit", {"file_path": "/work/shop/ci.yml"})
    pipeline.ingest(append(path, [edit, assistant("CI needs corepack before any install.")]))

    assert read(pipeline, {"turn": 3, "quote": "needs corepack", "text": "CI needs corepack.", "kind": "warning"})


@pytest.mark.parametrize("state", ["is_taken_back", "is_headless"])
def test_a_turn_that_does_not_stand_supports_nothing(pipeline, path, state):
    turn = replace(first_turn(pipeline)[1], **{state: True})
    pipeline.store.transact(lambda transaction: pipeline.store.turns.put(transaction, [turn]))

    assert read(pipeline, FACT) == []


def test_a_fact_goes_when_its_turn_is_taken_back(pipeline, path):
    read(pipeline, FACT)
    turn = replace(first_turn(pipeline)[1], is_taken_back=True)
    pipeline.store.transact(lambda transaction: pipeline.store.turns.put(transaction, [turn]))

    pipeline.ingest(append(path, [user("Tidy the readme")]))
    pipeline.extract()

    assert pipeline.memories(*FACT_KINDS) == []


@pytest.mark.parametrize(("saved_at_ms", "current"), [(1_700_000_000_000, FACT["text"]), (None, "Always use npm.")])
def test_of_a_known_fact_and_one_that_changes_it_the_later_stands(pipeline, path, saved_at_ms, current):
    now_ms = pipeline.now_ms
    pipeline.now_ms = saved_at_ms or now_ms
    pipeline.remember("Always use npm.")
    pipeline.remember("Another project uses npm.", project="other")
    pipeline.now_ms = now_ms

    facts = read(pipeline, FACT | {"replaces": [1, 7]})

    assert "1. Always use npm.\n\n" in pipeline.chat.prompts[0]
    assert {each.text for each in facts} == {current, "Another project uses npm."}


@pytest.mark.parametrize("location", [ProjectLocation(name="shop"), EVERYWHERE])
def test_what_the_agent_saved_is_not_doubled(pipeline, path, location):
    saved = remember(pipeline.store, "We use pnpm: npm broke the lockfile.", location, owner="local", kind="decision")
    saved = replace(saved, turn=first_turn(pipeline)[1].id)
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[saved]))

    assert [each.id for each in read(pipeline, FACT)] == [saved.id]


@pytest.mark.parametrize("is_suggested_first", [True, False])
def test_a_model_s_fact_stands_in_for_the_suggestion_from_its_turn(pipeline, path, is_suggested_first):
    store, (conversation, turn) = pipeline.store, first_turn(pipeline)
    fields = {"id": derive_id(turn.id, "decision"), "kind": "decision", "text": SAID, "made_by": DECISIONS}
    suggestion = memory_from_turn(store, conversation, turn, is_suggested=True, **fields)

    def write(transaction):
        stored = stored_derived(store, transaction, conversation.pk, None)
        replace_derived(store, transaction, DECISIONS, stored, [suggestion])

    if is_suggested_first:
        store.transact(write)
    read(pipeline, FACT)
    store.transact(write)

    assert [(each.text, each.is_suggested) for each in pipeline.memories(*FACT_KINDS)] == [(FACT["text"], False)]


def test_reading_a_stretch_again_neither_rewords_nor_doubles_its_facts(pipeline, path):
    before = read(pipeline, FACT)
    pipeline.ingest(append(path, [user("Thanks")]))
    pipeline.extract()

    assert read(pipeline, FACT | {"text": "The project went over to pnpm."}) == before


def test_a_forgotten_fact_takes_the_outcome_with_it_and_the_model_is_not_asked_again(pipeline, path):
    erase_memories(pipeline.store, read(pipeline, FACT))

    assert read(pipeline, FACT) == []
    assert not holds(pipeline, "npm mangles") and not holds(pipeline, NOTES["outcome"].lower())
    assert len(pipeline.chat.prompts) == 1


@pytest.mark.parametrize(("reply", "outcome"), [("To the jackal bucket.", "To the jackal bucket."), ("Done.", "")])
def test_a_terse_answer_is_a_card_s_outcome(pipeline, tmp_path, reply, outcome):
    pipeline.ingest(append(tmp_path / "terse.jsonl", [user("Where do the nightly backups go?"), assistant(reply)]))
    pipeline.extract()

    assert pipeline.memories("summary")[0].card.outcome == outcome
