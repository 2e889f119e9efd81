"""Pins, unpins, archives and restores one memory, at its owner's request."""

from collections.abc import Callable

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.limits import PINNED_BYTES
from betterdb.core.records import BY_REQUEST, Memory, Visibility
from betterdb.core.redaction import redact_saved
from betterdb.recall import reading
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def unarchived(memory: Memory) -> Memory:
    return replace(memory, archived="", merged_into="", cold=False)


def pin(store: Store, id: str, owner: str, reason: str = "") -> Memory:
    def pinned(memory: Memory, transaction: Transaction) -> Memory:
        why = " ".join(redact_saved(reason).split()) or memory.pinned or BY_REQUEST
        new = replace(unarchived(memory), pinned=why)
        if new.is_pinned_by_user and not memory.is_pinned_by_user:
            check_pinned_limit(store, transaction, memory, len(memory.text.encode()))
        return new

    return _change_own(store, id, owner, pinned)


def check_pinned_limit(store: Store, transaction: Transaction, memory: Memory, more: int) -> None:
    """Refuse `more` bytes if the pinned memories of the memory's project would grow past their limit."""
    pinned = store.memories.pinned(Visibility(project=memory.project, owner=memory.owner), transaction)
    if (held := sum(len(each.text.encode()) for each in pinned)) + more > PINNED_BYTES and more > 0:
        raise InputError(
            f"A project's pinned memories hold at most {PINNED_BYTES:,} bytes: {held:,} are taken, and this would add "
            f"{more:,}. Unpin another (`betterdb pin` lists them), or keep it shorter."
        )


def unpin(store: Store, id: str, owner: str) -> Memory:
    """Unpin a memory. Its idleness counts from now, or the next upkeep would archive what was in every brief."""
    return _change_own(
        store, id, owner, lambda old, _: replace(old, pinned="", used_at_ms=store.clock()) if old.pinned else old
    )


def archive(store: Store, id: str, owner: str) -> Memory:
    def archived(memory: Memory, _: Transaction) -> Memory:
        if memory.pinned:
            raise InputError(f"{memory.id} is pinned, and so cannot be archived. Unpin it first.")
        return replace(memory, archived=BY_REQUEST, merged_into="")

    return _change_own(store, id, owner, archived)


def restore(store: Store, id: str, owner: str) -> Memory:
    """Make a memory current again: out of the archive, open, and no longer replaced by one that was forgotten."""

    def restored(old: Memory, transaction: Transaction) -> Memory:
        forgotten = set(old.replaced_by) - store.memories.get(old.replaced_by, transaction).keys()
        links = tuple(link for link in old.links if link.id not in forgotten)
        new = replace(unarchived(old), closed=False, links=links)
        return old if new == old else replace(new, used_at_ms=store.clock())

    return _change_own(store, id, owner, restored)


def _change_own(store: Store, id: str, owner: str, change: Callable[[Memory, Transaction], Memory]) -> Memory:
    def write(transaction: Transaction) -> Memory:
        store.memories.get([id], transaction)
        memory = reading.get_visible(store, id, owner)
        if memory.owner != owner:
            raise InputError(f"{memory.id} belongs to someone else. Only its owner can pin, archive or restore it.")
        memory = change(memory, transaction)
        store.memories.update_state(transaction, [memory])
        return memory

    return store.transact(write)
