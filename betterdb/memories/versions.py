"""Corrects a memory without losing it, and reads the chain of what replaced what."""

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.kinds import TRAITS
from betterdb.core.records import Memory
from betterdb.core.redaction import redact_saved
from betterdb.derive.linking import link, link_pair, said_order
from betterdb.derive.links import Links
from betterdb.memories.remembering import new_saved_memory
from betterdb.memories.tiers import check_pinned_limit
from betterdb.recall import reading
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_LONGEST = 200


def correct(store: Store, id: str, text: str, owner: str) -> Memory:
    """Save the text as the memory's successor, which takes over its tags, importance, pin, branch, commit and files."""
    if not (text := redact_saved(text)):
        raise InputError("The new text is empty, or all of it is private.")

    def write(transaction: Transaction) -> Memory:
        links = Links(store, transaction)
        links.find(id)  # watches it
        old = reading.get_visible(store, id, owner)
        if old.owner != owner:
            raise InputError(f"{id} belongs to someone else. Store your own memory beside it.")
        if successors := links.get(old.replaced_by):
            raise InputError(f"{id} was replaced by {successors[-1].id}. Update that one.")
        if old.text == text:
            return old
        if old.is_pinned_by_user:
            check_pinned_limit(store, transaction, old, len(text.encode()) - len(old.text.encode()))
        kind = old.kind if TRAITS[old.kind].is_note else "decision"
        new = new_saved_memory(store, transaction, owner, old.project, kind, text)
        said_at_ms = max(new.created_at_ms, old.created_at_ms + 1)
        new = replace(new, created_at_ms=said_at_ms, tags=old.tags, importance=max(old.importance, 0.8))
        new = replace(new, branch=old.branch, commit=old.commit, files=old.files, uncommitted=old.uncommitted)
        new = replace(new, renamed=old.renamed)
        known = links.find(new.id) or new
        pinned = old.pinned if old.is_pinned_by_user else known.pinned
        links.put(replace(known, created_at_ms=new.created_at_ms, scope=old.scope, author=old.author, pinned=pinned))
        links.put(replace(old, pinned="" if old.is_pinned_by_user else old.pinned))
        link_pair(links, old, "updates", new)
        links.save()
        store.memories.mark_forgotten(transaction, [new.id], forgotten=False)
        return new

    memory = store.transact(write)
    link(store, [memory.id, id])  # the old memory too, as its twins are replaced with it
    return memory


def versions_of(store: Store, id: str, owner: str) -> list[Memory]:
    """Return every version of a memory, and what else is linked to one of them, in the order they were said."""
    versions: dict[str, Memory] = {}
    found = [reading.get_visible(store, id, owner)]
    while found and len(versions) < _LONGEST:
        versions |= {memory.id: memory for memory in found}
        wanted = {each.id for memory in found for each in memory.links if each.relation == "updates"}
        found = reading.visible(store, sorted(wanted - versions.keys()), owner)
    beside = {each.id for memory in versions.values() for each in memory.links} - versions.keys()
    every = [*versions.values(), *reading.visible(store, sorted(beside)[:_LONGEST], owner)]
    return sorted(every, key=lambda memory: (said_order(memory), not memory.replaced_by))
