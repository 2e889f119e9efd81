"""A fact that is only suggested comes for a prompt that is about it, and for no other."""

import pytest

from betterdb.derive.storing_decisions import decisions_next
from betterdb.recall.prompt_facts import begin_facts_for_prompt
from tests.support.transcripts import SESSION, append, assistant, user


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
