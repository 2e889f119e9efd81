"""Takes an export's vectors where this store's embedder would make the same. The rest are embedded as usual."""

import contextlib
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from betterdb.backup.reading import ImportedMemory
from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.records import Generation
from betterdb.ingest.embedding import first_generation
from betterdb.providers.choice import Models
from betterdb.store.database import Transaction
from betterdb.store.store import Store


class VectorImport:
    def __init__(self, store: Store, models: Models) -> None:
        self._store = store
        self._models = models
        self._generation: Generation | None = None

    def offer(self, theirs: Generation) -> None:
        self._generation = None
        with contextlib.suppress(ModelUnavailableError, ModelReplyError):
            ours = self._store.vectors.generations().live or first_generation(self._store, self._models)
            self._generation = ours if ours == replace(theirs, number=ours.number) else None

    def put(self, page: Sequence[ImportedMemory]) -> None:
        store, generation = self._store, self._generation
        if generation is None:
            return
        sized = [each for each in page if len(each.vector) == 4 * generation.dim]
        vectors = {each.memory.id: np.frombuffer(each.vector, "<f4") for each in sized}
        texts = {each.memory.id: each.memory.embedded_text for each in sized}

        def write(transaction: Transaction) -> None:
            if store.vectors.generations(transaction).live != generation:
                return
            embedded = store.vectors.get(generation, list(vectors))
            pairs = [
                (memory, vectors[id])
                for id, memory in store.memories.get(list(vectors), transaction).items()
                if id not in embedded and memory.embedded_text == texts[id] and _is_unit(vectors[id])
            ]
            if pairs:
                store.vectors.put(transaction, generation, pairs)
                store.backlogs["embed"].cancel(transaction, [memory.id for memory, _ in pairs])

        store.transact(write)


def _is_unit(vector: np.ndarray) -> bool:
    return bool(abs(np.linalg.norm(vector.astype(np.float64)) - 1) < 0.01)
