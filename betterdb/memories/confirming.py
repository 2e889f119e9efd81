"""Confirms or dismisses a suggested fact."""

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.kinds import TRAITS
from betterdb.core.records import LOCAL_OWNER, Memory
from betterdb.memories import remembering, tiers
from betterdb.recall import reading
from betterdb.recall.profile import Recurring
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def confirm(store: Store, id: str, owner: str) -> Memory:
    """Make a suggested fact a standing one, even if it was dismissed."""

    def write(transaction: Transaction) -> Memory:
        store.memories.get([id], transaction)  # watches it
        fact = _own_fact(store, id, owner)
        if fact.replaced_by:
            raise InputError(f"{id} was replaced by {fact.replaced_by[-1]}. To go back to it, `remember` it again.")
        confirmed = replace(tiers.unarchived(fact), is_suggested=False, used_at_ms=store.clock())
        store.memories.update_state(transaction, [confirmed])
        return confirmed

    return store.transact(write)


def dismiss(store: Store, id: str, owner: str) -> Memory:
    """Archive a fact. Deriving it again does not bring it back."""
    return tiers.archive(store, _own_fact(store, id, owner).id, owner)


def add_to_profile(store: Store, recurring: Recurring) -> Memory:
    latest = recurring.facts[0]
    saved = remembering.remember(store, latest.text, remembering.EVERYWHERE, owner=LOCAL_OWNER, kind=latest.kind)
    mark_answered(store, recurring)
    return saved


def mark_answered(store: Store, recurring: Recurring) -> None:
    """Keep a suggestion for the profile from being made again."""
    store.transact(lambda transaction: store.memories.mark_forgotten(transaction, recurring.ids))


def _own_fact(store: Store, id: str, owner: str) -> Memory:
    memory = reading.get_visible(store, id, owner)
    if memory.owner != owner:
        raise InputError(f"{id} belongs to someone else. Only its owner can confirm or dismiss it.")
    if not TRAITS[memory.kind].is_fact:
        raise InputError(f"{id} is a {memory.kind}, not a fact. Take an id from `betterdb facts`.")
    return memory
