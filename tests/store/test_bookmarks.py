"""Cards, decisions and mistakes are derived from what is new, and come out as if all had been read at once."""

import random

import pytest
from msgspec.structs import replace

from betterdb.derive.extracting import extract_next
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.memories import Memories
from betterdb.store.turns import Turns
from tests.store.test_cards import Talk
from tests.store.test_noticing import ERROR
from tests.support.pushing import chat, push, stored

PROMPTS = (
    "Let's use Valkey for the cache.",
    "From now on, always run the linter before a commit.",
    "Go with option 2.",
    f"Checkout crashes:\n{ERROR.format(7)}",
    "That works, thanks.",
    "It still fails.",
    "Add a CSV export of refunds",
)
REPLIES = (
    "We could:\n1. Drop the banner\n2. Put the zebra banner behind a flag\n\nWhich one?",
    "The zebra table lacks a default.",
    "I fixed the invoice totals by storing integer cents.",
)
FAILURES = {
    "pytest tests/test_cart.py": ERROR.format(3),
    "make lint": "src/tax.py:3: error: Name 'rate' is not defined",
    "python report.py": "bash: python: command not found",
    "python3 report.py": "ValueError: no rows",
}


def derive(pipeline):
    while any(step(pipeline.store) for step in (extract_next, mistakes_next, decisions_next)):
        pass
    return pipeline.memories("summary", "thread", "mistake", "decision")


def say_something(talk, chance, said):
    kind = chance.choice(["user", "user", "assistant", "assistant", "run", "run", "run", "edit", "error", "rewind"])
    actions = [turn for turn in said[-6:] if turn.call and turn.role == "action"]
    if kind == "run":
        command = chance.choice([*FAILURES, "pytest"])
        said.append(talk.say("action", command, call=f"call-{len(said) % 9}"))
        if command in FAILURES and chance.random() < 0.4:
            said.append(talk.say("error", FAILURES[command], call=said[-1].call))
    elif kind == "edit":
        said.append(talk.say("action", "", files=(chance.choice(["cart.py", "lib/src/tax.py"]),), changes_files=True))
    elif kind == "error" and actions:
        said.append(talk.say("error", FAILURES.get(actions[-1].text, "Exit code 1"), call=actions[-1].call))
    elif kind == "rewind" and chance.random() < 0.2:
        talk.store(replace(chance.choice(said[-4:]), is_taken_back=True))
    elif kind in ("user", "assistant"):
        said.append(talk.say(kind, chance.choice(PROMPTS if kind == "user" else REPLIES)))


@pytest.mark.parametrize("seed", range(3))
def test_reading_turn_by_turn_gives_what_reading_at_once_does(pipeline, seed):
    store, chance, talk = pipeline.store, random.Random(seed), Talk(pipeline)
    said = [talk.say("user", "Fix the invoice totals")]
    for _ in range(4):
        for _ in range(20):
            say_something(talk, chance, said)
            stepwise = derive(pipeline)

        def start_again(transaction):
            store.bookmarks.drop(transaction, talk.id)
            for lane in ("extract", "find-mistakes", "find-decisions"):
                store.backlogs[lane].add(transaction, [talk.id], 1)

        store.transact(start_again)
        assert derive(pipeline) == stepwise
    assert {"mistake", "summary"} <= {each.kind for each in stepwise}


def test_as_much_is_read_late_in_a_conversation_as_early(pipeline, monkeypatch):
    talk = Talk(pipeline)

    def work(number):
        talk.say("user", f"From now on, always name report {number} after its auditor.")
        talk.say("action", f"make report{number}", call=f"call-{number}")
        talk.say("error", f"KeyError: 'column_{'x' * number}'", call=f"call-{number}")
        talk.say("assistant", "Added the report.")

    def records_read(number):
        derive(pipeline)
        work(number)
        read = []
        with monkeypatch.context() as patch:
            for part in (Turns, Memories):
                patch.setattr(part, "get", lambda it, ids, *more, get=part.get: read.extend(ids) or get(it, ids, *more))
            while any(step(pipeline.store) for step in (extract_next, mistakes_next, decisions_next)):
                pass
        return len(read)

    work(1)
    early = records_read(2)
    for number in range(3, 30):
        work(number)

    assert records_read(30) < 1.1 * early
    assert len(pipeline.memories("mistake")) == len(pipeline.memories("decision")) == 30


def test_a_mistake_is_fixed_many_exchanges_later_and_forgetting_it_empties_the_notes(pipeline):
    talk = Talk(pipeline)
    talk.say("action", "pytest", call="first")
    talk.say("error", ERROR.format(3), call="first")
    for _ in range(3):
        talk.work("Go on", "Done.", "rates.py")
        derive(pipeline)
    talk.say("action", "pytest", call="second")
    talk.say("assistant", "Done.")
    talk.work("Go on", "Done.")

    assert any("Fix: changed rates.py" in each.text for each in derive(pipeline))

    erase_memories(pipeline.store, [each for each in pipeline.memories("passage") if "vat_rate" in each.text])
    assert b"vat_rate" not in pipeline.dump()


def message(minute, text, role="user", **more):
    return {"role": role, "content": text, "timestamp": f"2026-03-05T10:{minute:02}:00Z", **more}


def push_session(pipeline, *more):
    for minute, subject in ((10, "invoices"), (20, "refunds"), (30, "coupons")):
        asked = message(minute, f"Look at the export of {subject}")
        push(pipeline, [asked, message(minute + 1, "Looking.", "assistant", id=subject)], sessionId="s")
        derive(pipeline)
    push(pipeline, list(more), sessionId="s")
    return {each.kind: each for each in derive(pipeline)}


@pytest.mark.parametrize("minute", [5, 15, 25])
def test_a_message_that_is_pushed_late_reaches_the_card_and_the_facts(pipeline, minute):
    call = {"id": "call-of-the-late-test", "function": {"name": "bash", "arguments": '{"command": "pytest"}'}}
    derived = push_session(
        pipeline,
        message(minute, "Let's use Valkey for the cache. This fixes #41."),
        message(minute + 1, None, "assistant", tool_calls=[call]),
        message(minute + 2, ERROR.format(3), "tool", tool_call_id=call["id"], is_error=True),
        message(minute + 3, "I moved the cache to Valkey, because it survives a restart.", "assistant"),
    )

    assert "moved the cache to Valkey" in derived["summary"].card.outcome
    assert derived["summary"].card.references == ("#41",)
    assert "Valkey for the cache" in derived["decision"].text
    assert "vat_rate" in derived["mistake"].text


def test_an_earlier_reply_that_grows_reaches_the_card(pipeline):
    whole = "Looking. I fixed the export of invoices by storing integer cents."

    derived = push_session(pipeline, message(11, whole, "assistant", id="invoices"))

    assert "integer cents" in derived["summary"].card.outcome


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_pushed_item_that_carries_on_is_compared_with_few_turns(pipeline, monkeypatch, has_ids):
    def exchange(number):
        return [
            each | ({"id": each["content"]} if has_ids else {}) for each in chat(f"Step {number}?", f"Done {number}.")
        ]

    push(pipeline, [each for number in range(100) for each in exchange(number)], sessionId="s")
    read = []
    monkeypatch.setattr(Turns, "get", lambda it, ids, *more, get=Turns.get: read.extend(ids) or get(it, ids, *more))

    push(pipeline, exchange(100), sessionId="s")

    assert len(read) < 20
    assert stored(pipeline)[-3:] == ["Done 99.", "Step 100?", "Done 100."]
