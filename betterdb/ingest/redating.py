"""Dates by its arrival what an earlier release, or an export of one, stored with a later time."""

from functools import partial

from msgspec.structs import replace

from betterdb.core.records import Memory
from betterdb.core.times import MINUTE_MS
from betterdb.ingest.arrival import said_by
from betterdb.store import keys
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def redate_future_turns(store: Store) -> None:
    """Correct the conversations that end in the future and, once in a store's life, all that were ever ahead."""
    ahead = {each.pk for each in store.catalog.every_conversation() if each.last_said_at_ms > store.clock() + MINUTE_MS}
    if not store.database.call("EXISTS", keys.TIMES_CHECKED):
        for ids in store.memories.all_ids():
            ahead.update(memory.conversation for memory in store.memories.get(ids).values() if _is_ahead(memory))
    for id in sorted(ahead):
        store.transact(partial(_redate, store, id))
    store.database.call("SET", keys.TIMES_CHECKED, 1)


def _is_ahead(memory: Memory) -> bool:
    return bool(memory.spans) and memory.created_at_ms > memory.stored_at_ms + MINUTE_MS


def _redate(store: Store, id: str, transaction: Transaction) -> None:
    conversation = store.catalog.conversation(id, transaction)
    if conversation is None:
        return
    passages = list(store.memories.get(store.memories.passage_ids(id), transaction).values())
    arrivals = {each.exchange: each.stored_at_ms for each in passages if _is_ahead(each)}
    turns = [
        said_by(turn, arrivals.get(turn.exchange, store.clock())) for turn in store.turns.all(id, annotations=True)
    ]
    store.turns.put(transaction, [turn for turn in turns if turn.recorded_at_ms])
    conversation.last_said_at_ms = max((turn.said_at_ms for turn in turns), default=0)
    conversation.revision += 1
    if conversation.ended_at_revision == conversation.revision - 1:
        conversation.ended_at_revision = conversation.revision
    store.catalog.save_conversation(transaction, conversation)

    redated = {turn.source_time_ms: turn.said_at_ms for turn in turns}
    times = {turn.id: turn.said_at_ms for turn in turns}
    memories: dict[str, Memory] = {}
    for memory in (*passages, *store.memories.derived(id, transaction)):
        said_ms = times.get(memory.spans[0].turn) if memory.spans else redated.get(memory.created_at_ms)
        if said_ms is not None and said_ms < memory.created_at_ms:
            memories[memory.id] = replace(memory, created_at_ms=said_ms)
    store.memories.update_state(transaction, _without_reversed_links(store, transaction, memories))


def _without_reversed_links(store: Store, transaction: Transaction, redated: dict[str, Memory]) -> list[Memory]:
    """Unlink each from what it no longer comes after. The link step then compares them again."""
    pairs = [(memory.id, link.id) for memory in redated.values() for link in memory.links if not link.is_later]
    memories = store.memories.get([other for _, other in pairs], transaction) | redated
    for id, other in pairs:
        if other in memories and memories[other].created_at_ms > memories[id].created_at_ms:
            for one, lost in ((id, other), (other, id)):
                memories[one] = replace(memories[one], links=tuple(to for to in memories[one].links if to.id != lost))
    return list(memories.values())
