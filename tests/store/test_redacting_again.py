"""Text that was stored under earlier rules is redacted again."""

import json

import pytest
from msgspec.structs import replace

from betterdb.core import redaction
from betterdb.core.records import ERASED, Link
from betterdb.ingest.storing import store_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.upkeep.schedule import schedule_due_jobs, upkeep_next

SECRET = "Zr5" + "tQ8mLx2"
SAID = f"The password for the VPN is {SECRET}"


@pytest.fixture
def earlier_rules(monkeypatch):
    """Until it is undone, redaction finds no secret."""
    with monkeypatch.context() as patch:
        patch.setattr(redaction, "_FINDERS", ())
        yield patch


def push(pipeline, transcript):
    pipeline.store.inbox.push(json.dumps({"transcript": transcript, "meta": {"sessionId": "s"}}).encode())
    pipeline.run(store_next)


def upgrade(pipeline, earlier_rules):
    earlier_rules.undo()
    schedule_due_jobs(pipeline.store)
    pipeline.run(upkeep_next, pipeline.chat)
    assert pipeline.store.backlogs["upkeep"].failed() == 0


def turns(pipeline):
    return list(pipeline.store.turns.all(pipeline.store.catalog.every_conversation()[0].pk))


def update(pipeline, *memories):
    pipeline.store.transact(lambda transaction: pipeline.store.memories.update_state(transaction, memories))


def test_everything_is_redacted_once_and_saved_memories_keep_their_state(pipeline, earlier_rules):
    push(pipeline, f"User: {SAID}\nAssistant: I connected to the VPN and fetched the report.")
    pipeline.extract()
    pipeline.store.inbox.push(f"not JSON: {SAID}".encode())
    pipeline.run(store_next)
    pipeline.remember(SAID, tags=[f"password={SECRET}"])
    pipeline.remember("Lunch is at noon")
    lunch, vpn = sorted(pipeline.memories("decision"), key=lambda memory: memory.text)
    vpn = replace(vpn, pinned=SAID, links=(Link("extends", lunch.id, False),))
    lunch = replace(lunch, text="Lunch is\u202e at noon", archived="by request", links=(Link("extends", vpn.id, True),))
    update(pipeline, vpn, lunch)

    upgrade(pipeline, earlier_rules)

    assert SECRET.encode() not in pipeline.dump()
    safe = SAID.replace(SECRET, "[REDACTED]")
    assert pipeline.store.memories.get([vpn.id, lunch.id]) == {
        vpn.id: replace(vpn, text=safe, pinned=safe, tags=("password=[REDACTED]",)),
        lunch.id: replace(lunch, text="Lunch is at noon"),
    }
    assert pipeline.store.purges.mark().forgets > 0
    schedule_due_jobs(pipeline.store)
    assert pipeline.store.backlogs["upkeep"].size() == 0


def test_passages_keep_their_pins_and_quote_their_turns(pipeline, earlier_rules):
    push(pipeline, f"User: {SAID}{SECRET}. " + " ".join(f"Step {number} of the plan is long." for number in range(200)))
    update(
        pipeline, *(replace(each, pinned="wanted") for each in pipeline.memories("passage") if "Step 150 " in each.text)
    )

    upgrade(pipeline, earlier_rules)

    (turn,) = turns(pipeline)
    passages = pipeline.memories("passage")
    assert all(turn.text[span.start : span.end].strip() in each.text for each in passages for span in each.spans)
    assert any("Step 150 " in each.text for each in passages if each.pinned == "wanted")


def test_an_item_that_comes_again_neither_doubles_nor_restores_a_turn(pipeline, earlier_rules):
    talk = f"User: {SAID}\nAssistant: Connected.\nUser: The quokka's password={SECRET}\nAssistant: Noted."
    push(pipeline, talk)
    erase_memories(pipeline.store, [each for each in pipeline.memories("passage") if "quokka" in each.text])
    upgrade(pipeline, earlier_rules)
    before = turns(pipeline)

    push(pipeline, talk)

    assert turns(pipeline) == before
    assert ERASED in before[2].text
    assert b"quokka" not in pipeline.dump()


def test_a_new_store_has_nothing_to_redact(pipeline):
    schedule_due_jobs(pipeline.store)
    pipeline.remember("Lunch is at noon")
    schedule_due_jobs(pipeline.store)

    assert pipeline.store.backlogs["upkeep"].size() == 0
