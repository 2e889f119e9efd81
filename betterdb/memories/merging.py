"""Joins two projects."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.store.catalog import Project
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def merge_projects(store: Store, source: Project, target: Project) -> None:
    """Move all of `source` into `target`. It stays listed until it is empty, so a cut-short merge can be run again."""
    if source.pk == target.pk:
        raise InputError(f"Both names lead to the project {target.name}. Name two different projects.")

    def watch_target(transaction: Transaction) -> None:
        if store.catalog.project(target.pk, transaction) is None:
            raise NotFoundError(f"{target.name} was merged or forgotten meanwhile. See `betterdb projects`.")

    def move(ids: Sequence[str], transaction: Transaction) -> None:
        watch_target(transaction)
        memories = [each for each in store.memories.get(ids, transaction).values() if each.project == source.pk]
        store.memories.change(transaction, put=[replace(memory, project=target.pk) for memory in memories])

    def redirect(transaction: Transaction) -> bool:
        """Return whether the source is gone. While it is listed, its name still brings it new memories."""
        watch_target(transaction)
        store.catalog.redirect(transaction, source, target)
        if is_empty := store.memories.is_empty(transaction, source.pk):
            store.catalog.remove(transaction, source)
        return is_empty

    while not store.transact(redirect):
        for partition in [each for each in store.memories.partitions() if each.project == source.pk]:
            for ids in store.memories.ids(partition):
                store.transact(partial(move, ids))
