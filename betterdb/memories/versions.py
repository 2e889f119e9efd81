"""Corrects a memory without losing it, and reads the chain of what replaced what."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.kinds import TRAITS
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.core.redaction import redact_saved
from betterdb.derive.linking import link, link_pair, said_order
from betterdb.derive.links import Links
from betterdb.memories.provenance import Provenance
from betterdb.memories.remembering import new_saved_memory, with_provenance
from betterdb.memories.tiers import check_pinned_limit
from betterdb.recall import reading
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_LONGEST = 200


def correct(store: Store, id: str, text: str, owner: str, provenance: Provenance | None = None) -> Memory:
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
        new = with_provenance(new_saved_memory(store, transaction, owner, old.project, kind, text), provenance)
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


def replaceable(store: Store, ids: Sequence[str], owner: str) -> list[Memory]:
    """Return the memories that a new one is to replace, or raise if one is missing or not the owner's."""
    found = [reading.get_visible(store, id, owner) for id in dict.fromkeys(ids)]
    for memory in found:
        if memory.owner != owner:
            raise InputError(f"Nothing was stored: {memory.id} belongs to someone else. Save yours beside it.")
    return found


def replace_with(store: Store, old_ids: Sequence[str], new_id: str) -> None:
    """Make a memory the successor of others, and give it their pin.

    No link leads out of a project or scope, so one that is kept elsewhere is archived instead.
    """

    def write(transaction: Transaction) -> None:
        links = Links(store, transaction)
        for id in old_ids:
            old, new = links.find(id), links.find(new_id)
            if old is None or new is None:
                continue
            if old.is_pinned_by_user:
                if not new.is_pinned_by_user:
                    freed = len(old.text.encode()) if old.project == new.project else 0
                    check_pinned_limit(store, transaction, new, len(new.text.encode()) - freed)
                new, old = replace(new, pinned=new.pinned or old.pinned), replace(old, pinned="")
            links.put(new := replace(new, created_at_ms=max(new.created_at_ms, old.created_at_ms + 1)))
            links.put(old if old.partition == new.partition else replace(old, archived=BY_REQUEST))
            link_pair(links, old, "updates", new)
        links.save()

    if old_ids:
        store.transact(write)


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
