"""Patterns only suggest a fact, unless it plainly stands. A mistake counts only with a real fix."""

import uuid

import pytest
from msgspec.structs import replace

from betterdb.derive.decisions import decision_in
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.memories import tiers
from betterdb.memories.forget.erasing import erase_memories
from betterdb.memories.versions import correct
from betterdb.text.failures import failure_of, pasted_failure
from tests.store.test_noticing import ERROR, call, fixing, notice, run
from tests.support.transcripts import append, assistant, user

CHOICE = "Let's use Valkey for the cache."
OPTIONS = "We could:\n1. Drop the banner\n2. Keep it\n3. **Put the zebra banner behind a flag**\n\nWhich one?"
PASTED = f"Checkout crashes:\n{ERROR.format(7)}"


def talk(pipeline, *said, day=1):
    """Hold a conversation of its own, in which the user and the agent take turns."""
    origin = {"session": str(uuid.uuid4()), "at": f"2026-03-{day:02}T10:00:00Z"}
    records = [(assistant if at % 2 else user)(text, **origin) for at, text in enumerate(said)]
    pipeline.ingest(append(pipeline.folder / f"{origin['session']}.jsonl", records))
    pipeline.run(decisions_next)
    return pipeline.memories("decision")


def derive_again(pipeline):
    ids = [each.pk for each in pipeline.store.catalog.every_conversation()]
    pipeline.store.transact(lambda transaction: pipeline.store.backlogs["find-decisions"].add(transaction, ids, 1))
    pipeline.run(decisions_next)
    return {memory.id: memory for memory in pipeline.memories("decision")}


def rewrite(pipeline, memory, **fields):
    changed = replace(pipeline.store.memories.get([memory.id])[memory.id], **fields)
    pipeline.store.transact(lambda transaction: pipeline.store.memories.update_state(transaction, [changed]))


@pytest.mark.parametrize(
    "prompt",
    [
        "Always use npm in this repo.",
        "never force-push to main",
        "From now on migrations go in their own commit.",
        "Please don't ever edit the generated client by hand.",
        "We always squash before merging.",
        "Prices must never be floats.",
        "When you touch the schema, always regenerate the types.",
        "Always use pnpm, it is faster.",
        "Never log tokens, not even in tests.",
        "Always run `make lint` before you commit.",
        "In all my projects, answer briefly.",
    ],
)
def test_a_rule_stands_without_the_talk_around_it(prompt):
    decision = decision_in(f"Thanks, let's keep the table.\n{prompt}\nWhat is next?")

    assert (decision.text, decision.is_standing) == (prompt, True)


@pytest.mark.parametrize(
    "prompt",
    [
        CHOICE,
        "it never loads",
        "The page spins, never finishing the request.",
        "Odd, never saw such an error.",
        "We never get a response from the gateway.",
        "You always forget the changelog.",
        "The total should never be negative but it is.",
        "Always do that.",
        "Never touch this file.",
        "From now on do it the other way.",
        "Never call the live gateway for this task.",
        "For this PR, always run the slow tests.",
        "Just for this session. Never run the linter.",
        "Write a script that trims logs. Never overwrite the input.",
        "Implement the following plan:\n\n- Always validate the input\n- Never retry a payment",
        "I got\nWARN never call flush twice\nalways close the handle",
        "Should we always use tabs?",
    ],
)
def test_reports_pastes_orders_for_one_task_and_what_dangles_do_not_stand(prompt):
    decision = decision_in(prompt, "Shall I go on?")

    assert not (decision and decision.is_standing)


@pytest.mark.parametrize("rule", ["In all my projects, answer briefly.", "In all my projects:\n- answer briefly."])
def test_a_rule_for_all_projects_is_a_fact_apart_from_one_for_this_project(pipeline, rule):
    local, everywhere = sorted(talk(pipeline, f"{rule}\nAlways use pnpm here."), key=lambda fact: fact.text)

    assert local.text == "Always use pnpm here." and not local.is_suggested
    assert everywhere.text.startswith("In all my projects") and everywhere.text.endswith(" answer briefly.")
    assert not everywhere.is_suggested


def test_an_answer_is_quoted_with_what_it_answered_and_forgotten_with_it(pipeline):
    (fact,) = talk(pipeline, "What about the banner?", OPTIONS, "3, but enabled by default")

    assert fact.text == '3, but enabled by default (in answer to: "3. Put the zebra banner behind a flag")'
    assert fact.is_suggested and pipeline.store.turns.get([fact.turn])[fact.turn].text == "3, but enabled by default"
    assert '"Shall I retry twice?"' in decision_in("Always do that.", "It failed. Shall I retry twice?").text

    erase_memories(pipeline.store, [each for each in pipeline.memories("passage") if "zebra" in each.text])
    derive_again(pipeline)
    assert b"zebra" not in pipeline.dump()


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
@pytest.mark.parametrize("again", [CHOICE, "Please use Valkey for the cache"])
def test_of_a_choice_made_in_two_conversations_the_later_stands(pipeline, days, again):
    talk(pipeline, CHOICE, day=days[0])
    later, earlier = talk(pipeline, again, day=days[1])

    assert (earlier.is_suggested, later.is_suggested) == (True, False)
    assert list(derive_again(pipeline).values()) == [later, earlier]


LONG = f"{CHOICE} The product page takes four seconds to load, and the profiler blames the price lookup for most of it."


@pytest.mark.parametrize(
    ("first", "second", "day"),
    [
        (CHOICE, CHOICE, 1),
        (LONG, LONG, 2),
        (CHOICE, "Don't use Valkey for the cache.", 2),
        ("Use tabs instead of spaces.", "Use spaces instead of tabs.", 2),
        ("Let's use port 8080.", "Let's use port 9090.", 2),
        ("Let's use that one.", "Let's use that one.", 2),
    ],
)
def test_a_fork_a_prompt_sent_again_and_a_change_of_mind_are_no_repeat(pipeline, first, second, day):
    talk(pipeline, first)

    assert {fact.is_suggested for fact in talk(pipeline, second, day=day)} == {True}


def test_a_confirmation_and_a_dismissal_last(pipeline):
    talk(pipeline, "Let's use Kafka for events.")
    dismissed, confirmed = talk(pipeline, CHOICE, day=2)
    rewrite(pipeline, confirmed, is_suggested=False)
    tiers.archive(pipeline.store, dismissed.id, "local")

    repeated, *_ = talk(pipeline, CHOICE, day=3)
    facts = derive_again(pipeline)

    assert repeated.is_suggested and facts[dismissed.id].archived and not facts[confirmed.id].is_suggested


def test_decisions_of_the_first_release_keep_what_the_user_did(pipeline):
    for day, thing in enumerate(("Kafka", "Valkey", "Caddy", "Ruff"), 1):
        facts = talk(pipeline, f"Let's use {thing}. Thanks a lot.", day=day)
    for fact in facts:
        rewrite(pipeline, fact, turn="", is_suggested=False, text=f"{fact.text} Thanks a lot.")
    plain, pinned, dismissed, corrected = (fact.id for fact in facts)
    tiers.pin(pipeline.store, pinned, "local")
    tiers.archive(pipeline.store, dismissed, "local")
    correction = correct(pipeline.store, corrected, "Events go through NATS.", "local")

    after = derive_again(pipeline)

    assert after[plain].is_suggested and after[plain].turn
    assert after[pinned].pinned and not after[pinned].is_suggested and after[pinned].text.endswith("Thanks a lot.")
    assert after[dismissed].archived and after[corrected].replaced_by == (correction.id,)


def edit(name="rates.py"):
    return call("Edit", {"file_path": f"/work/shop/{name}"})


@pytest.mark.parametrize(
    "after",
    [
        run("pytest -q"),
        [*edit("README.md"), *run("pytest")],
        [*run("git stash"), *run("pytest")],
        [*run("git add -A"), *run("pytest")],
        [*edit(), *run("pytest || true")],
    ],
)
def test_passing_by_chance_or_by_a_dodge_is_no_fix(pipeline, after):
    (mistake,) = notice(pipeline, *run("pytest", ERROR.format(7)), *after)

    assert "Fix:" not in mistake.text


@pytest.mark.parametrize(
    ("after", "fix"),
    [
        ([*edit(), *run("pytest"), assistant("Done.")], "changed rates.py."),
        ([*edit(), assistant("Try now."), user("That works, thanks")], "changed rates.py."),
        ([*edit(), assistant("Fixed.")], "changed rates.py (not run again)."),
        ([*edit(), assistant("Fixed."), user("It still crashes")], ""),
        ([*edit(), assistant("Fixed."), user(PASTED)], ""),
        ([*edit(), assistant("I added some logging.")], ""),
    ],
)
def test_a_pasted_failure_is_a_mistake(pipeline, after, fix):
    (mistake,) = notice(pipeline, user(PASTED), *after)

    assert "KeyError: 'vat_rate'" in mistake.text
    assert mistake.text.partition("\nFix: ")[2].partition(" The agent")[0] == fix


def test_a_pasted_error_is_the_one_that_the_agent_meets_and_talk_of_errors_is_none():
    assert pasted_failure(PASTED).signature == failure_of("pytest", ERROR.format(9)).signature
    assert pasted_failure("Raise a KeyError if the rate is missing, and show the error: it helps.") is None


def test_a_dismissed_mistake_does_not_come_back_from_another_conversation(pipeline):
    (mistake,) = notice(pipeline, *run("pytest", ERROR.format(3)))
    tiers.archive(pipeline.store, mistake.id, "local")

    notice(pipeline, *fixing())
    pipeline.run(mistakes_next)

    assert [(each.id, each.archived) for each in pipeline.memories("mistake")] == [(mistake.id, "by request")]
