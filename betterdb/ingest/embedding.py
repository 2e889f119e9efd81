"""The embed step: gives the memories in the backlog their vectors."""

from collections.abc import Iterator

from msgspec.structs import replace

from betterdb.core.errors import ModelMismatchError
from betterdb.core.records import Generation, Generations
from betterdb.host.events import log_event, log_fault
from betterdb.providers.choice import Models
from betterdb.store import worker_notes
from betterdb.store.backlog import Backlog, Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def embed_next(store: Store, models: Models) -> bool:
    """Embed one batch. Return False if none is due."""
    if not store.backlogs["embed"].due():
        return False
    return _embed_batch(store, models, store.backlogs["embed"], live_generation(store, models))


def live_generation(store: Store, models: Models) -> Generation:
    generations = store.vectors.generations()
    models.check_settings(generations)
    return generations.live or first_generation(store, models)


def announce_settings(store: Store, models: Models) -> None:
    """Tell the store's services which embedder these workers wait for, or that their settings disagree with it."""
    generations, choice = store.vectors.generations(), models.settings.embedder
    if generations.live is None and (choice.provider or choice.model):
        worker_notes.announce_choice(store.database, choice)
    try:
        models.check_settings(generations)
    except ModelMismatchError as error:
        problem = f"A `betterdb worker` waits, and embeds nothing. {error}"
        if worker_notes.workers_stall(store.database) is None:
            log_fault("settings_mismatch", lane="embed", error=str(error))
        worker_notes.report_stall(store.database, problem)


def reembed_next(store: Store, models: Models) -> bool:
    """Embed one batch for a migration. Return False if none is due."""
    if not store.backlogs["reembed"].due() or (generation := store.vectors.generations().next) is None:
        return False
    return _embed_batch(store, models, store.backlogs["reembed"], generation)


def lost_vectors(store: Store) -> Iterator[list[str]]:
    """Yield pages of the memories whose vector was lost or damaged behind our back, as by an eviction."""
    if live := store.vectors.generations().live:
        for ids in store.memories.all_ids():
            # In this order, and with the record read last, work that goes on meanwhile is not taken for a gap.
            if lacking := store.vectors.lacking(live, store.backlogs["embed"].absent(ids)):
                yield list(store.memories.get(lacking))


def restore_lost_vectors(store: Store) -> int:
    """Add the memories that lost their vector to the backlog, and return how many they are."""
    ids = [id for page in lost_vectors(store) for id in page]

    def add(transaction: Transaction) -> None:
        if live := store.vectors.generations(transaction).live:
            store.vectors.remove(transaction, live, ids)
        store.backlogs["embed"].add(transaction, ids, store.clock())

    store.transact(add)
    return len(ids)


def _embed_batch(store: Store, models: Models, backlog: Backlog, generation: Generation) -> bool:
    embedder = models.embedder(generation)

    def is_wanted(generations: Generations) -> bool:
        return generation == (generations.live if backlog is store.backlogs["embed"] else generations.next)

    def embed(claim: Claim) -> None:
        memories = list(store.memories.get(claim.ids).values())
        texts = [generation.document_prefix + memory.embedded_text for memory in memories]
        vectors = list(embedder.embed(texts)) if texts else []
        models.embedder(generation)  # raises if another model took the name meanwhile

        def write(transaction: Transaction) -> bool:
            if not is_wanted(store.vectors.generations(transaction)):
                return False
            # One that was reworded meanwhile is in the backlog again, and one that was forgotten needs no vector.
            current = store.memories.get(claim.ids, transaction)
            pairs = [
                (current[memory.id], vector)
                for memory, vector in zip(memories, vectors, strict=True)
                if memory.id in current and current[memory.id].embedded_text == memory.embedded_text
            ]
            store.vectors.put(transaction, generation, pairs)
            backlog.finish(transaction, claim)
            return True

        if not store.transact(write):
            backlog.release(claim)

    return work_once(store, backlog, embed, most=embedder.batch_size)


def first_generation(store: Store, models: Models) -> Generation:
    """Choose the embedder of a store that has none, and return the live generation."""
    chosen = replace(models.choose(worker_notes.workers_choice(store.database)), number=1)

    def record(transaction: Transaction) -> Generation:
        generations = store.vectors.generations(transaction)
        if generations.live is None:
            store.vectors.set_generations(transaction, replace(generations, live=chosen))
        return generations.live or chosen

    generation = store.transact(record)
    log_event("embedder_chosen", embedder=str(generation))
    return generation
