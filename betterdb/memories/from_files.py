"""Keeps the facts from clients' memory files in step with those files, and keeps what their owner did to them."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.operations.ingest import FileFact
from betterdb.core.profile import PROFILE_ID, PROFILE_NAME
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.memories.remembering import EVERYWHERE
from betterdb.store.catalog import Project
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.terms import terms

MEMORY_FILE = "memory-file"
_IMPORTANCE = 0.7
_ALIKE = 0.5


def fact_id(owner: str, key: str) -> str:
    return derive_id(owner, MEMORY_FILE, key)


def store_file_facts(store: Store, owner: str, facts: Sequence[FileFact], gone: Sequence[str]) -> int:
    """Store the facts that are new, and remove those whose keys are `gone`. Return how many were new."""
    added = sum(_add(store, owner, fact) for fact in facts)

    def remove(transaction: Transaction) -> None:
        held = store.memories.get([fact_id(owner, key) for key in gone], transaction).values()
        # Unlike `change`, this leaves replaced what they had replaced.
        store.memories.forget(transaction, remove=[each.id for each in held if not (each.pinned or _is_settled(each))])

    if gone:
        store.transact(remove)
    return added


def is_dismissed(store: Store, owner: str, fact: FileFact) -> bool:
    """Say whether its owner has forgotten, archived, closed or corrected it here."""
    ids = [fact_id(owner, key) for key in (fact.key, *fact.follows)]
    return bool(store.memories.forgotten(ids)) or any(map(_is_settled, store.memories.get(ids[:1]).values()))


def _is_settled(memory: Memory) -> bool:
    return memory.archived == BY_REQUEST or memory.closed or bool(memory.replaced_by)


def _add(store: Store, owner: str, fact: FileFact) -> bool:
    id, earlier_ids = fact_id(owner, fact.key), [fact_id(owner, key) for key in fact.follows]

    def write(transaction: Transaction) -> bool:
        held = store.memories.get([id, *earlier_ids], transaction)
        if id in held:
            return False
        if markers := store.memories.markers([id, *earlier_ids], transaction):
            if id not in markers:  # an edit may well keep the forgotten words
                store.memories.mark_forgotten(transaction, [id])
            return False
        memory = Memory(
            id=id,
            kind=fact.kind,
            text=fact.text,
            project=_project_of(store, transaction, fact).pk,
            owner=owner,
            created_at_ms=min(fact.said_at_ms, store.clock()),
            stored_at_ms=store.clock(),
            importance=_IMPORTANCE,
            client=fact.client,
            session_id=fact.session_id,
            source=f"{fact.client} memory",
            made_by=MEMORY_FILE,
            loaded_by=fact.client,
        )
        old = max(held.values(), key=lambda each: _likeness(each, memory), default=None)
        is_edit = old is not None and (fact.is_whole_file or _likeness(old, memory) >= _ALIKE)
        store.catalog.note_written(transaction, fact.location, id)
        if old and is_edit:
            store.memories.update_state(transaction, [replace(old, pinned=""), _with_state_of(old, memory)])
        else:
            store.memories.change(transaction, put=[memory])
        return True

    return store.transact(write)


def _project_of(store: Store, transaction: Transaction, fact: FileFact) -> Project:
    if fact.location != EVERYWHERE:
        return store.catalog.resolve(transaction, fact.location)
    store.catalog.save_project(transaction, profile := Project(pk=PROFILE_ID, name=PROFILE_NAME))
    return profile


def _likeness(one: Memory, other: Memory) -> float:
    ours, theirs = set(terms(one.text)), set(terms(other.text))
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))


def _with_state_of(old: Memory, new: Memory) -> Memory:
    """Carry a pin and an archiving over an edit. A correction holds for as long as the corrected words stand."""
    still_says_it = set(terms(old.text)) <= set(terms(new.text))
    return replace(
        new,
        pinned=old.pinned,
        archived=old.archived if old.archived == BY_REQUEST else "",
        closed=old.closed,
        links=tuple(link for link in old.links if still_says_it and link.id in old.replaced_by),
    )
