"""Stores what a user or an agent saves on purpose."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.kinds import Kind
from betterdb.core.records import Memory, ProjectLocation
from betterdb.core.redaction import redact
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def saved_id(owner: str, project: str, kind: Kind, text: str) -> str:
    return derive_id(owner, project, kind, text)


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
    """Saving the same words again updates the one memory."""
    text = redact(text)
    if not text:
        raise InputError("There is nothing to remember: the text is empty, or all of it is private.")

    def write(transaction: Transaction) -> Memory:
        project = store.catalog.resolve(transaction, location)
        memory = Memory(
            id=current_id(store, transaction, owner, project.pk, kind, text),
            kind=kind,
            text=text,
            project=project.pk,
            owner=owner,
            created_at_ms=store.clock(),
            stored_at_ms=store.clock(),
            tags=tuple(dict.fromkeys(filter(None, map(redact, tags)))),
            importance=importance,
            branch=branch,
            commit=commit,
            files=tuple(files),
            uncommitted=tuple(uncommitted),
        )
        store.memories.change(transaction, put=[memory], urgent=True)
        store.memories.mark_forgotten(transaction, [memory.id], forgotten=False)
        return memory

    return store.transact(write)


def current_id(store: Store, transaction: Transaction, owner: str, project: str, kind: Kind, text: str) -> str:
    """To say again what was replaced makes a new memory, so that the history keeps both times."""
    id = saved_id(owner, project, kind, text)
    while any(memory.replaced_by for memory in store.memories.get([id], transaction).values()):
        id = derive_id(id, "again")
    return id


def close(store: Store, id: str) -> None:
    def write(transaction: Transaction) -> None:
        memories = store.memories.get([id], transaction).values()
        store.memories.change(transaction, put=[replace(memory, closed=True) for memory in memories])

    store.transact(write)
