"""Stores what a user or an agent saves on purpose."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.ids import derive_id
from betterdb.core.kinds import Kind
from betterdb.core.records import Memory, ProjectLocation
from betterdb.core.redaction import REDACTED, has_private_block, redact_saved
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def saved_id(owner: str, project: str, kind: Kind, text: str) -> str:
    return derive_id(owner, project, kind, text)


def redaction_notices(*texts: str) -> list[str]:
    """Tell whoever saves these texts what redaction takes out of them."""
    notices = []
    if any(map(has_private_block, texts)):
        notices.append("A private block was left out.")
    if any(redact_saved(text).count(REDACTED) > text.count(REDACTED) for text in texts):
        notices.append(f"What looked like a secret was replaced by {REDACTED}.")
    return notices


def remember(
    store: Store,
    text: str,
    location: ProjectLocation,
    *,
    owner: str,
    kind: Kind,
    tags: Sequence[str] = (),
    importance: float = 0.8,
    branch: str = "",
    commit: str = "",
    files: Sequence[str] = (),
    uncommitted: Sequence[str] = (),
) -> Memory:
    """Save a memory. Saving the same words again updates the one that is there."""
    text = redact_saved(text)
    if not text:
        raise InputError("There is nothing to remember: the text is empty, or all of it is private.")

    def write(transaction: Transaction) -> Memory:
        project = store.catalog.resolve(transaction, location)
        memory = replace(
            new_saved_memory(store, transaction, owner, project.pk, kind, text),
            tags=tuple(dict.fromkeys(filter(None, map(redact_saved, tags)))),
            importance=importance,
            branch=branch,
            commit=commit,
            files=tuple(files),
            uncommitted=tuple(uncommitted),
        )
        store.catalog.note_written(transaction, location, memory.id)
        store.memories.change(transaction, put=[memory], urgent=True)
        store.memories.mark_forgotten(transaction, [memory.id], forgotten=False)
        return memory

    return store.transact(write)


def new_saved_memory(store: Store, transaction: Transaction, owner: str, project: str, kind: Kind, text: str) -> Memory:
    """Make a memory of these words. If they were once replaced it gets a new id, so that the history keeps both."""
    id, now_ms = saved_id(owner, project, kind, text), store.clock()
    while (stored := store.memories.get([id], transaction).get(id)) and stored.replaced_by:
        id = derive_id(id, "again")
    return Memory(id=id, kind=kind, text=text, project=project, owner=owner, created_at_ms=now_ms, stored_at_ms=now_ms)


def close(store: Store, id: str) -> Memory:
    def write(transaction: Transaction) -> Memory:
        if (memory := store.memories.get([id], transaction).get(id)) is None:
            raise NotFoundError(f"{id} was removed meanwhile. Take an id from a search.")
        store.memories.update_state(transaction, [closed := replace(memory, closed=True)])
        return closed

    return store.transact(write)
