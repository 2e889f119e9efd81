"""The relevance floor, with the real built-in embedder, with its cosines on another scale, and with none."""

import functools

import numpy as np
import pytest

from betterdb.ingest import migrating
from betterdb.providers.builtin import BuiltinEmbedder
from betterdb.providers.models import unit_rows
from betterdb.recall.search import Query
from tests.support.models import WordEmbedder

NOTES = (
    "Webhook retries are capped at five attempts, with exponential backoff.",
    "The staging database listens on port 5433.",
    "Thanks, that works. Please continue with the invoice export.",
)
builtin = functools.cache(BuiltinEmbedder)


class Shifted(WordEmbedder):
    """Like the many models for which even unrelated texts have a high cosine."""

    def __init__(self, unrelated):
        super().__init__(dim=385)
        self.shared = (unrelated / (1 - unrelated)) ** 0.5

    def embed(self, texts):
        return unit_rows(np.c_[builtin().embed(texts), np.full(len(texts), self.shared)], len(texts))


class Blind(WordEmbedder):
    def embed(self, texts):
        return unit_rows(np.ones((len(texts), 64)), len(texts))


def relevant(pipeline, text):
    pipeline.indexes.catch_up()
    found = pipeline.searcher.search(Query(text, pipeline.visibility(None), limit=3))
    return [each.memory.text for each in found.ranked if each.relevant]


@pytest.mark.parametrize(
    "embedder", [Shifted(0), Shifted(0.8), Blind(), None], ids=["builtin", "high cosines", "blind", "keywords"]
)
def test_in_a_store_of_three_only_the_answer_is_relevant(pipeline, embedder):
    for note in NOTES:
        pipeline.remember(note)
    if embedder:
        pipeline.embedder = embedder
        migrating.begin(pipeline.store, embedder.identify())  # as a blind one would not be chosen
        pipeline.embed()

    assert relevant(pipeline, "How many times do we retry a webhook?") == [NOTES[0]]
    assert relevant(pipeline, "Which port does the staging database use?") == [NOTES[1]]
    for prompt in (
        "thanks, that works",
        "please continue",
        "When should I plant tomatoes?",
        "Export my holiday photos",
    ):
        assert relevant(pipeline, prompt) == []


def test_a_name_that_the_conversation_never_used_speaks_against_it(pipeline):
    for number in range(80):
        pipeline.remember(f"Ticket {number} is closed.")
    pipeline.remember(NOTES[0])

    assert relevant(pipeline, "How are webhook retries capped?") == [NOTES[0]]
    assert relevant(pipeline, "How are webhook retries capped in Shopify?") == []
