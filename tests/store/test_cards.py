"""Cards: what they hold, what keeps them current, and what their upkeep costs."""

import pytest
from msgspec.structs import replace

from betterdb.core import annotations
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, Origin, ProjectLocation, Turn
from betterdb.core.times import MINUTE_MS
from betterdb.derive.extracting import schedule_missing_cards
from betterdb.ingest.storing import QUIET_MS, store_batch
from betterdb.memories.tiers import pin
from betterdb.recall.cards import card_id
from betterdb.store import keys
from betterdb.store.turns import Turns
from tests.support.forgetting import forget_where, holds
from tests.support.models import NOTES

ASKED = "Why are the invoice totals off by a cent?"
FIXED = "I fixed the invoice totals by storing integer cents."


class Talk:
    """A conversation that is stored turn by turn."""

    def __init__(self, pipeline, session="first", *, subagent=""):
        self.pipeline, self.id, self.position, self.exchange = pipeline, derive_id(session, subagent), 0, 0
        self.step = 0
        where = {"location": ProjectLocation(name="shop"), "source": "talk.jsonl", "is_subagent": bool(subagent)}
        self.origin = Origin(conversation=self.id, session_id=session, client="claude-code", **where)

    def say(self, role, text, **more):
        self.position += role != "annotation"
        more["step"] = self.step = self.step + 1 if role == "annotation" else 0
        self.exchange = self.position if role == "user" else self.exchange
        self.pipeline.now_ms += 1_000
        place = {"conversation": self.id, "position": self.position, "exchange": self.exchange}
        id = derive_id(self.id, self.position, self.step)
        return self.store(Turn(id=id, role=role, text=text, said_at_ms=self.pipeline.now_ms, **place, **more))

    def store(self, turn):
        batch, store = Batch(format=1, origin=self.origin, turns=(turn,)), self.pipeline.store
        store.transact(lambda transaction: store_batch(store, transaction, batch))
        return turn

    def work(self, prompt, reply, file="money.py"):
        prompted = self.say("user", prompt)
        return (
            prompted,
            self.say("action", f"Edit {file}", files=(file,), changes_files=True),
            self.say("assistant", reply),
        )

    def summary(self):
        self.pipeline.extract()
        return self.pipeline.store.memories.get([card_id(self.id)]).get(card_id(self.id))


@pytest.fixture
def talk(pipeline):
    talk = Talk(pipeline)
    talk.work(ASKED, FIXED)
    return talk


def threads(pipeline):
    pipeline.extract()
    return {each.text: each.closed for each in sorted(pipeline.memories("thread"), key=lambda each: each.position)}


def test_a_card_follows_each_reply_and_names_each_task(talk):
    assert talk.summary().text == f"{ASKED}\n{FIXED}"

    talk.work("Add a CSV export of refunds", "Added a CSV export for refunds.", "export.py")
    talk.say("user", "thanks")
    talk.say("assistant", "You're welcome! Happy to help with anything about invoices.")

    summary = talk.summary()
    assert (summary.card.outcome, summary.card.next) == (f"{FIXED} Added a CSV export for refunds.", "")
    assert summary.files == ("money.py", "export.py")


def test_annotations_give_the_title_the_commits_and_the_references(talk):
    talk.say("annotation", "Cent errors", tool=annotations.CHOSEN_TITLE)
    talk.say("annotation", "Invoice rounding", tool=annotations.TITLE)
    talk.say("annotation", "1a2b3c4 Store money as cents (#41)", tool=annotations.COMMIT)
    talk.say("annotation", "5d6e7f8 Store money as cents (#41)", tool=annotations.COMMIT)
    talk.say("annotation", "https://git.example/acme/shop/pull/52", tool=annotations.PULL_REQUEST)

    card = talk.summary().card

    assert (card.title, card.references, card.next) == ("Cent errors", ("#52", "#41"), "")
    assert [each.hash for each in card.commits] == ["5d6e7f8"]
    assert card.outcome.startswith("Committed: Store money as cents (#41).")


def test_upkeep_reads_as_many_turns_late_as_early(talk, monkeypatch):
    def turns_read():
        talk.summary()
        talk.work("Rename the ledger module", "Renamed the ledger module to accounts.")
        read, page = [], Turns.page
        with monkeypatch.context() as patch:
            patch.setattr(Turns, "page", lambda *given, **named: read.extend(found := page(*given, **named)) or found)
            talk.summary()
        return len(set(read)), talk.pipeline.store.database.call("STRLEN", keys.draft(talk.id))

    early, _ = turns_read()
    for number in range(60):
        talk.work(f"Add report {number} for the auditors", f"Added report number {number} for the auditors.")

    late, size = turns_read()
    assert late == early == 6
    assert size < 12_000


def test_a_card_is_not_rewritten_when_nothing_changed(talk):
    talk.summary()
    store = talk.pipeline.store
    changes = store.database.call("XLEN", keys.CHANGES)

    store.transact(lambda transaction: store.backlogs["extract"].add(transaction, [talk.id], 0))
    talk.summary()

    assert store.database.call("XLEN", keys.CHANGES) == changes


def test_turns_that_are_taken_back_or_come_late_change_the_card(talk):
    rewound = talk.work("Move the ledger to MongoDB", "Moved the ledger tables to MongoDB.", "mongo.py")
    talk.work("Add a CSV export of refunds", "Added a CSV export for refunds.")
    assert "MongoDB" in talk.summary().text

    for turn in rewound:
        talk.store(replace(turn, is_taken_back=True))
    assert ("MongoDB" in talk.summary().text, talk.summary().files) == (False, ("money.py",))

    late = {"role": "annotation", "tool": annotations.COMMIT, "text": "1a2b3c4 Use cents", "position": 3, "exchange": 1}
    talk.store(replace(rewound[0], id=derive_id("late"), step=1, **late))
    assert [each.subject for each in talk.summary().card.commits] == ["Use cents"]


@pytest.mark.parametrize("begun", ["", "Let me read the refunds schema."])
def test_a_prompt_with_no_closing_reply_is_interrupted_once_it_is_quiet(talk, begun):
    talk.say("user", "Convert the refunds table")
    if begun:
        talk.say("assistant", begun)
    assert talk.summary().card.next == ""

    talk.pipeline.now_ms += QUIET_MS

    assert talk.summary().card.next == "Interrupted while on: “Convert the refunds table”."


def test_a_subagents_work_is_on_its_parents_card_until_it_is_forgotten(talk, pipeline):
    talk.summary()
    helper = Talk(pipeline, subagent="agent-1")
    helper.say("action", "Edit tax.py", files=("tax.py",), changes_files=True)
    helper.say("annotation", "1a2b3c4 Round the quokka tax once", tool=annotations.COMMIT)
    assert (talk.summary().files, helper.summary()) == (("money.py", "tax.py"), None)
    assert "quokka" in talk.summary().text

    forget_where(pipeline, "quokka")

    assert not holds(pipeline, "quokka")
    assert FIXED in talk.summary().text


def test_a_forget_reaches_what_the_card_keeps_and_does_not_show(talk, pipeline):
    talk.say("user", "Tell Quokka Corp about the totals")
    talk.say("assistant", "Sent.")
    assert "Quokka" not in talk.summary().text

    forget_where(pipeline, "quokka")

    assert not holds(pipeline, "quokka")
    assert FIXED in talk.summary().text


def test_a_models_wording_stands_until_the_conversation_goes_on(talk, pipeline):
    talk.say("annotation", "1a2b3c4 Use cents", tool=annotations.COMMIT)
    pipeline.now_ms += QUIET_MS
    pipeline.summarize()
    card = talk.summary().card
    assert (card.title, card.outcome, card.written_by) == (NOTES["gist"], NOTES["outcome"], pipeline.chat.name)
    assert [each.hash for each in card.commits] == ["1a2b3c4"]
    decisions = pipeline.memories("decision")

    talk.work("Add a CSV export of refunds", "Added a CSV export for refunds.")

    assert ("CSV export" in talk.summary().card.outcome, talk.summary().card.written_by) == (True, "")
    assert pipeline.memories("decision") == decisions != []


def test_a_summary_from_before_cards_gets_one_and_keeps_its_pin_and_items(talk, pipeline):
    store = pipeline.store
    pipeline.now_ms += QUIET_MS
    pipeline.summarize()
    old = replace(pin(store, talk.summary().id, "local"), card=None, text="About: totals")
    store.transact(lambda transaction: store.memories.update_state(transaction, [old]))
    store.database.call("DEL", keys.draft(talk.id))
    items = pipeline.memories("decision", "pattern", "thread")

    schedule_missing_cards(store)

    assert (talk.summary().card.outcome, talk.summary().pinned) == (FIXED, old.pinned)
    assert pipeline.memories("decision", "pattern", "thread") == items != []
    schedule_missing_cards(store)
    assert store.backlogs["extract"].size() == 0


def test_threads_come_from_tasks_and_next_in_order_but_not_from_chores(talk, pipeline):
    talk.say("todo", "Convert the refunds table\nBackfill old invoices")
    talk.say("assistant", "The tax report still needs a rounding rule. Not pushed. Want me to commit the cents change?")

    assert list(threads(pipeline)) == [
        "Convert the refunds table",
        "Backfill old invoices",
        "The tax report still needs a rounding rule.",
    ]
    assert "Want me to commit" in talk.summary().card.next


@pytest.mark.parametrize("is_stored_first", [True, False])
@pytest.mark.parametrize(
    ("reply", "is_closed"),
    [
        ("I converted the refunds table to cents.", True),
        ("I converted the orders table to cents.", False),
        ("I converted the orders table, but not the refunds table.", False),
        ("Reverted the change that converted the refunds table.", False),
        ("Added a plan to convert the refunds table.", False),
    ],
)
def test_a_thread_is_closed_only_by_a_later_conversation_that_finishes_it(
    talk, pipeline, reply, is_closed, is_stored_first
):
    task = talk.say("todo", "Convert the refunds table" if is_stored_first else "")
    talk.summary()
    pipeline.now_ms += MINUTE_MS
    Talk(pipeline, "second").work("Carry on with the cents work", reply)
    pipeline.extract()
    talk.store(replace(task, text="Convert the refunds table"))

    assert threads(pipeline) == {"Convert the refunds table": is_closed}
