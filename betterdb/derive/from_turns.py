"""Stores memories that are derived from single turns: mistakes and decisions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.records import BY_REQUEST, Memory, Turn
from betterdb.ingest.storing import derive_memory
from betterdb.store import keys
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

MOST_FILES = 10


def schedule_older_facts(store: Store) -> None:
    """Have the decisions and mistakes of a store from before suggested facts derived again, once, the latest first."""
    if store.database.call("EXISTS", keys.FACTS_SCHEDULED):
        return
    latest_first = [each for each in reversed(store.catalog.every_conversation()) if each.project]
    talks = [each for each in latest_first if not each.is_subagent]
    for lane, conversations in (("find-decisions", talks), ("find-mistakes", latest_first)):
        for later_ms, ids in enumerate(batched([each.pk for each in conversations], 100)):
            store.transact(partial(store.backlogs[lane].add, ids=ids, due_ms=store.clock() + later_ms))
    store.database.call("SET", keys.FACTS_SCHEDULED, 1)


def memory_from_turn(store: Store, conversation: Conversation, turn: Turn, /, **fields: object) -> Memory:
    passages = store.memories.get(store.memories.passage_ids(conversation.pk, turn.exchange, turn.exchange)).values()
    return derive_memory(
        conversation,
        created_at_ms=turn.said_at_ms,
        stored_at_ms=store.clock(),
        branch=turn.branch,
        commit=turn.commit,
        passages=tuple(each.id for each in passages if any(span.turn == turn.id for span in each.spans))[:1],
        **fields,
    )


def is_users_choice(memory: Memory) -> bool:
    """Say whether it was pinned, dismissed, shared or linked, which would be lost with it."""
    return bool(memory.pinned or memory.archived == BY_REQUEST or memory.author or memory.links)


def stored_derived(
    store: Store, transaction: Transaction, conversation: str, ids: Iterable[str] | None
) -> dict[str, Memory]:
    """Return these of a conversation's derived memories, or with None all of them."""
    if ids is None:
        return {memory.id: memory for memory in store.memories.derived(conversation, transaction)}
    return store.memories.get(list(ids), transaction)


def replace_derived(
    store: Store, transaction: Transaction, made_by: str, old: Mapping[str, Memory], new: Sequence[Memory]
) -> None:
    """Replace what `made_by` derived among `old`. Memories keep their state, and a user's rewrite stays."""
    forgotten = store.memories.forgotten([memory.id for memory in new])
    wanted = {memory.id: memory for memory in new if memory.id not in forgotten}
    put = [memory for id, memory in wanted.items() if id not in old]
    ours = {id: memory for id, memory in old.items() if memory.made_by == made_by}
    for id, memory in ours.items():
        if latest := wanted.get(id):
            is_same = (memory.text, memory.files) == (latest.text, latest.files)
            fields = () if is_same else ("text", "files", "created_at_ms", "passages", "importance")
            put.append(replace(memory, **{name: getattr(latest, name) for name in (*fields, "turn", "is_suggested")}))
    store.memories.change(transaction, put=put, remove=[id for id in ours if id not in wanted])
