"""Synthetic memories. Words follow Zipf's law, and vectors cluster by conversation, as real ones do."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import Generation, Generations, Memory, ProjectLocation, Span
from betterdb.providers.builtin import BuiltinEmbedder
from betterdb.providers.models import Floats, unit_rows
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_VOCABULARY = 20_000
_QUERY_WORDS = 7
_CONVERSATION = 20
_PAGE = 1_000
_TOPICS = 200
_START_MS = 1_700_000_000_000


class Synthetic:
    """`words` is the length of a memory, function words not counted: a real passage has about 100."""

    def __init__(self, words: int) -> None:
        self._length = words
        self._random = np.random.default_rng(0)
        syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
        self._words = np.array(["".join(row) for row in self._random.choice(syllables, (_VOCABULARY, 3))], dtype=object)
        self._cumulative = np.cumsum(1 / np.arange(20, _VOCABULARY + 20))
        self.embedder = BuiltinEmbedder()
        self.generation = replace(self.embedder.identify(), number=1)
        self._topics = self.embedder.embed(self.queries(_TOPICS))

    def queries(self, count: int) -> list[str]:
        return [f"Why did we {words}?" for words in self._texts(count, _QUERY_WORDS)]

    def vectors(self, count: int) -> Floats:
        """They lie around real embeddings of such queries, so that a query has neighbours."""
        conversations = -(-count // _CONVERSATION)
        centres = self._topics[self._random.integers(_TOPICS, size=conversations)] + self._noise(conversations)
        return unit_rows(centres.repeat(_CONVERSATION, axis=0)[:count] + self._noise(count), count)

    def fill(
        self, store: Store, project: str, start: int, end: int, vary: Callable[[Memory], Memory] = replace
    ) -> None:
        """Write the project's memories with these numbers."""
        live = Generations(live=self.generation)
        store.transact(lambda transaction: store.vectors.set_generations(transaction, live))
        id = store.transact(lambda transaction: store.catalog.resolve(transaction, ProjectLocation(name=project)).pk)
        for first in range(start, end, _PAGE):
            texts = self._texts(min(_PAGE, end - first), self._length)
            memories = [vary(_passage(id, number, text)) for number, text in enumerate(texts, first)]
            store.transact(partial(_write, store, self.generation, memories, self.vectors(len(memories))))

    def _texts(self, count: int, words: int) -> list[str]:
        draws = self._cumulative.searchsorted(self._random.random((count, words)) * self._cumulative[-1])
        return [" ".join(row) for row in self._words[draws].tolist()]

    def _noise(self, count: int) -> Floats:
        return self._random.standard_normal((count, self.generation.dim), dtype=np.float32) * 0.03


def _passage(project: str, number: int, text: str) -> Memory:
    id, said_at_ms = derive_id(project, number), _START_MS + 60_000 * number
    return Memory(
        id=id,
        kind="passage",
        text=text,
        project=project,
        created_at_ms=said_at_ms,
        stored_at_ms=said_at_ms,
        conversation=derive_id(project, "conversation", number // _CONVERSATION),
        exchange=number % _CONVERSATION // 2,
        spans=(Span(id, 0, len(text)),),
        roles=("user", "assistant"),
    )


def _write(
    store: Store, generation: Generation, memories: list[Memory], vectors: Floats, transaction: Transaction
) -> None:
    store.memories.change(transaction, put=memories)
    store.vectors.put(transaction, generation, list(zip(memories, vectors, strict=True)))
    # The store is measured at rest, and these texts name no entity and claim nothing that could be linked.
    for backlog in (store.backlogs["embed"], store.backlogs["link"]):
        backlog.cancel(transaction, [memory.id for memory in memories])
