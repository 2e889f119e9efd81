"""Sharing: the one way by which a memory becomes visible to its owner's team."""

from collections import defaultdict

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.team import ShareRequest
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.core.strings import one_line
from betterdb.store.database import Transaction
from betterdb.store.people import User
from betterdb.store.store import Store


def require_team(store: Store, owner: str) -> User:
    """Return the owner as a member of their team. Raise if they are in none, as nobody could read what they share."""
    if user := store.people.user(owner):
        return user
    raise InputError(
        "Nothing was shared: this store's own memories belong to no team. "
        "Join one with `betterdb connect`, and save it in a project that goes to the team."
    )


def share(store: Store, request: ShareRequest, owner: str) -> list[Memory]:
    """Make all of the memories shared, or personal again; or none, if one is not the owner's.

    Only what is named is shared, but all its versions are taken back. The store removes the digests made from them.
    """
    user = require_team(store, owner) if request.shared else store.people.user(owner)
    author = user.name or user.team if user else owner
    scope = "shared" if request.shared else "personal"

    def write(transaction: Transaction) -> list[Memory]:
        stored = store.memories.get(request.ids, transaction)
        mine = {id: memory for id, memory in stored.items() if memory.owner == owner}
        if missing := [id for id in request.ids if id not in mine]:
            raise NotFoundError(f"Nothing was changed: you have no memory {one_line(missing[0], 40)}. Check the id.")
        if request.shared and (private := [id for id, memory in mine.items() if memory.project == PROFILE_ID]):
            raise InputError(f"Nothing was shared: {private[0]} is in your profile. Save it in a project to share it.")
        if not request.shared:
            mine |= _shared_versions(store, transaction, mine)
        changed = [replace(memory, scope=scope, author=author) for memory in mine.values()]
        store.memories.change(transaction, put=_with_forerunners_archived(store, transaction, changed))
        return changed

    return store.transact(write)


def _shared_versions(store: Store, transaction: Transaction, named: dict[str, Memory]) -> dict[str, Memory]:
    """Return the shared memories that a chain of corrections, or of merged duplicates, joins to the named ones."""
    partitions = {memory.partition for memory in named.values() if memory.scope == "shared"}
    ids = [id for partition in partitions for page in store.memories.ids(partition) for id in page]
    shared = store.memories.get(ids, transaction)
    neighbours: defaultdict[str, set[str]] = defaultdict(set)
    for memory in shared.values():
        for other in shared.keys() & {*memory.replaced_by, memory.merged_into}:
            neighbours[memory.id].add(other)
            neighbours[other].add(memory.id)
    found = set(named)
    while more := {other for id in found for other in neighbours[id]} - found:
        found |= more
    return {id: shared[id] for id in sorted(found - named.keys())}


def _with_forerunners_archived(store: Store, transaction: Transaction, changed: list[Memory]) -> list[Memory]:
    """Archive each memory whose successor is now in another scope: with the link cut, it would pass for current."""
    linked = [link.id for memory in changed for link in memory.links if link.relation == "updates"]
    after = store.memories.get(linked, transaction) | {memory.id: memory for memory in changed}
    return [
        replace(memory, archived=BY_REQUEST)
        if any(id in after and after[id].scope != memory.scope for id in memory.replaced_by)
        else memory
        for memory in after.values()
    ]
