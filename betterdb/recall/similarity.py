"""Embeds queries, and puts every embedder's cosines on one scale.

Unrelated texts have a cosine near 0 with one model and near 0.7 with another. So each model is shown the same few
questions and answers, and its scale runs from 0, a question beside another's answer, to 1, beside its own.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from betterdb.core.records import Generation
from betterdb.providers.choice import Models
from betterdb.providers.models import Floats

_PROBES = {
    "Why was the nightly export so slow?": "The export ran one query for each row. A single join made it fast again.",
    "How did we fix the failing login test?": "The login test failed on an expired cookie, so we froze the clock.",
    "Which library do we use for charts?": "We picked Vega for the dashboard charts, since its specs are plain JSON.",
    "Where are uploaded files kept?": "Uploads go to an object storage bucket, and the database has only their keys.",
    "What did I say about commit messages?": "Please keep commit subjects short, and explain the reason in the body.",
    "Why does the container run out of memory?": "The container was killed because the heap limit exceeded its memory.",
    "How are prices formatted?": "Prices are stored as whole cents, and formatted for the buyer's locale when shown.",
    "What broke the search page on phones?": "A fixed width on the search filters overflowed small screens.",
}
_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Scale:
    unrelated: float
    related: float

    def similarity(self, cosine: float) -> float:
        return (cosine - self.unrelated) / (self.related - self.unrelated)


Embedded = tuple[Floats, Scale | None]
"""A query's vector, and its model's scale: None if the model cannot tell the probes apart."""


class QueryEmbedder:
    """Embeds queries in threads of its own, so that a search can stop waiting."""

    def __init__(self, models: Models, threads: int = 4) -> None:
        self._models = models
        self._threads = ThreadPoolExecutor(threads, "query-embedder")
        self._scales: dict[Generation, Scale | None] = {}
        self._measuring = threading.Lock()

    def embed(self, text: str, generation: Generation) -> Future[Embedded]:
        return self._threads.submit(self._embed, text, generation)

    def _embed(self, text: str, generation: Generation) -> Embedded:
        embedder = self._models.embedder(generation)
        with self._measuring:
            if generation not in self._scales:
                questions = embedder.embed([generation.query_prefix + question for question in _PROBES])
                answers = embedder.embed([generation.document_prefix + answer for answer in _PROBES.values()])
                self._scales[generation] = _scale(questions @ answers.T)
        return embedder.embed([generation.query_prefix + text])[0], self._scales[generation]


def _scale(cosines: Floats) -> Scale | None:
    is_own = np.eye(len(cosines), dtype=bool)
    scale = Scale(unrelated=float(cosines[~is_own].mean()), related=float(cosines[is_own].mean()))
    return scale if scale.related - scale.unrelated >= _LEAST_SPREAD else None
