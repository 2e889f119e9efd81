"""Checks the lists, the vectors and the local indexes against the memories, which are the truth."""

from collections.abc import Iterator, Sequence

import msgspec

from betterdb.core.records import Filters, Generation, Memory, Partition, Visibility
from betterdb.store.changes import Change
from betterdb.store.database import Transaction
from betterdb.store.exact_index import ExactIndex
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store


def faults(store: Store, visibility: Visibility) -> Iterator[Change]:
    """Find the owner's memories that Valkey lists or embeds wrongly, and ids that lead to no memory."""
    live = store.vectors.generations().live
    for ids in store.memories.all_ids():
        memories = {id: each for id, each in store.memories.get(ids).items() if is_own(visibility, each.partition)}
        wrong = store.memories.missing_from_lists(list(memories.values()))
        if live and memories:
            wrong += _badly_embedded(store, live, list(memories.values()))
        yield from (Change(id, memories[id].partition) for id in dict.fromkeys(wrong))
    for partition in own_partitions(store, visibility):
        for ids in store.memories.ids(partition):
            yield from (Change(id, partition) for id in sorted(set(ids) - store.memories.get(ids).keys()))
    if live:
        for ids in store.vectors.ids(live):
            orphans = sorted(set(ids) - store.memories.get(ids).keys())
            for id, (where, _) in store.vectors.get(live, orphans).items():
                if is_own(visibility, partition := msgspec.convert(where, Partition)):
                    yield Change(id, partition)


def index_faults(store: Store, indexes: Indexes, partitions: Sequence[Partition]) -> list[Change]:
    """Find what the local indexes lack or should not hold. Logging it as a change repairs it, and is harmless."""
    indexes.catch_up()
    found: list[Change] = []
    for partition in partitions:
        visibility = Visibility(project=partition.project, owner=partition.owner)
        listed = {
            each: {id for ids in store.memories.ids(each) for id in ids}
            for each in store.memories.partitions(visibility)
        }
        reader, own = indexes.keywords.reader(visibility), listed.get(partition, set())
        held = set(reader.ids(Filters(), reader.size + 1))
        wrong = (own - held) | held.difference(*listed.values())
        if isinstance(index := indexes.vectors, ExactIndex):
            pages = (store.vectors.get(index.generation, ids, cold=False) for ids in store.memories.ids(partition))
            wrong |= {id for page in pages for id in page} ^ index.ids(partition)
        found += (Change(id, partition) for id in sorted(wrong))
    return found


def repair_fault(store: Store, transaction: Transaction, fault: Change) -> None:
    memory = store.memories.get([fault.id], transaction).get(fault.id)
    generations = store.vectors.generations(transaction)
    if memory is None:
        store.memories.remove_from_lists(transaction, fault.partition, fault.id)
        for generation in generations.in_use:
            store.vectors.remove(transaction, generation, [fault.id])
        return
    if live := generations.live:
        if store.vectors.get(live, [memory.id]):
            store.vectors.move(transaction, live, memory)
        else:
            store.backlogs["embed"].add(transaction, store.backlogs["embed"].absent([memory.id]), store.clock())
    store.memories.add_to_lists(transaction, memory)
    store.changes.add(transaction, [fault])


def is_own(visibility: Visibility, partition: Partition) -> bool:
    return visibility.includes(partition) and partition.owner == visibility.owner


def own_partitions(store: Store, visibility: Visibility) -> list[Partition]:
    return [partition for partition in store.memories.partitions(visibility) if partition.owner == visibility.owner]


def _badly_embedded(store: Store, live: Generation, memories: Sequence[Memory]) -> list[str]:
    settled = store.backlogs["embed"].absent([each.id for each in memories])
    stored, indexed = store.vectors.get(live, settled), store.vectors.get(live, settled, cold=False)
    right = {each.id: (msgspec.structs.astuple(each.partition), not each.cold) for each in memories}
    return [id for id in settled if id not in stored or (stored[id][0], id in indexed) != right[id]]
