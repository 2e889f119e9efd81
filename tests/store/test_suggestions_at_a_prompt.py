"""A fact that is only suggested comes for a prompt that is about it, and for no other."""

import pytest

from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.recall.prompt_facts import begin_facts_for_prompt
from tests.support.transcripts import SESSION, append, assistant, tool_result, tool_use, user


@pytest.mark.parametrize(
    ("prompt", "comes"),
    [
        ("What do we use for the invoice queue?", True),
        ("Switch the invoice queue from Kafka to RabbitMQ", True),
        ("Let's use Kafka instead of RabbitMQ for the invoice queue, please.", False),
        ("invoice", False),
        ("fix the queue", False),
    ],
)
def test_a_shared_word_does_not_bring_a_suggestion(pipeline, tmp_path, prompt, comes):
    said = [user("Let's use Kafka instead of RabbitMQ for the invoice queue."), assistant("Done.")]
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", said), "shop")
    pipeline.run(decisions_next)
    pipeline.indexes.catch_up()
    assert [each.is_suggested for each in pipeline.memories("decision")] == [True]

    facts = begin_facts_for_prompt(pipeline.searcher, pipeline.store, prompt, pipeline.visibility("shop"), "another")
    assert bool(facts()) == comes


def test_a_missing_file_brings_the_mistake_of_that_file_only(pipeline, tmp_path):
    missing = "No such file or directory: tools/seed_invoice_ledger.sh"
    records = [
        user("Seed the ledger"),
        tool_use("Bash", {"command": "make seed"}, id="first"),
        tool_result(f"Exit code 2\n{missing}", "first", is_error=True),
        tool_use("Edit", {"file_path": "/work/shop/Makefile", "old_string": "a", "new_string": "b"}, id="edit"),
        tool_use("Bash", {"command": "make seed"}, id="second"),
        tool_result("Seeded", "second"),
        assistant("Done."),
    ]
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", records), "shop")
    pipeline.run(mistakes_next)
    [mistake] = pipeline.memories("mistake")

    assert mistake.id in pipeline.injected(missing)
    assert mistake.id not in pipeline.injected("No such file or directory: fonts/serif.woff")
