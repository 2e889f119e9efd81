"""Takes a forgotten name out of the labels of what stays: branch names, and git's marks."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.records import Memory
from betterdb.host.files import read_json, write_atomically
from betterdb.ingest.cursors import ReadCursor
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_PAGE = 500


def labels_of(memory: Memory) -> tuple[str, ...]:
    return memory.branch, *memory.stale, *(new for _, new in memory.renamed)


def erase_labels(store: Store, conversation: str, saved: Sequence[str], labels: set[str]) -> None:
    """Remove these labels from a conversation with its turns and memories, and from these saved memories."""

    def from_turns(ids: Sequence[str], transaction: Transaction) -> None:
        store.turns.put(transaction, [replace(each, branch="") for each in store.turns.get(ids, transaction).values()])
        store.purges.after_forget(transaction)

    def from_conversation(transaction: Transaction) -> None:
        if (entry := store.catalog.conversation(conversation, transaction)) and entry.branch in labels:
            store.catalog.save_conversation(transaction, entry.model_copy(update={"branch": ""}))
            store.purges.after_forget(transaction)

    def from_memories(ids: Sequence[str], transaction: Transaction) -> None:
        memories = store.memories.get(ids, transaction).values()
        store.memories.update_state(transaction, [_without(memory, labels) for memory in memories])
        store.purges.after_forget(transaction)

    for ids in batched(
        [turn.id for turn in store.turns.all(conversation, annotations=True) if turn.branch in labels], _PAGE
    ):
        store.transact(partial(from_turns, ids))
    store.transact(from_conversation)
    derived = (memory.id for memory in store.memories.derived(conversation))
    for ids in batched([*saved, *store.memories.passage_ids(conversation), *derived], _PAGE):
        store.transact(partial(from_memories, ids))


def erase_from_cursors(folder: Path, words: re.Pattern[str]) -> None:
    """Remove the branch from each transcript's cursor in which it holds the words."""
    for file in folder.glob("[!.]*"):
        if (cursor := read_json(file, ReadCursor)) and words.search(cursor.state.branch):
            write_atomically(file, msgspec.json.encode(replace(cursor, state=replace(cursor.state, branch=""))))


def _without(memory: Memory, labels: set[str]) -> Memory:
    return replace(
        memory,
        branch="" if memory.branch in labels else memory.branch,
        stale=tuple(mark for mark in memory.stale if mark not in labels),
        renamed=tuple(pair for pair in memory.renamed if pair[1] not in labels),
    )
