"""Joins two projects, and takes a clone's memories out of a project that it has left."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.records import ProjectLocation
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
        if source.remote and (current := store.catalog.project(target.pk)) and current.path and not current.remote:
            store.catalog.save_project(transaction, current.model_copy(update={"remote": source.remote}))
        if is_empty := store.memories.is_empty(transaction, source.pk):
            store.catalog.remove(transaction, source)
        return is_empty

    while not store.transact(redirect):
        for partition in [each for each in store.memories.partitions() if each.project == source.pk]:
            for ids in store.memories.ids(partition):
                store.transact(partial(move, ids))


def settle_checkout(store: Store, location: ProjectLocation) -> None:
    """Follow a known checkout's new remote: note a rename, join the remote's project, or part from the old one."""
    catalog = store.catalog
    if not location.remote or location.is_gone or catalog.has_had(location.clone, location.remote):
        return
    if not (own := catalog.of_checkout(location)):
        return
    by_remote = catalog.of_remote(location)
    if catalog.has_left(location, own):
        _take_out(store, location, own)
        store.transact(lambda transaction: catalog.resolve(transaction, location))
    elif by_remote and by_remote != own:
        merge_projects(store, by_remote, own)
        store.transact(partial(_adopt_remote, store, location))
    elif location.clone or not by_remote:
        store.transact(lambda transaction: catalog.resolve(transaction, location))


def _adopt_remote(store: Store, location: ProjectLocation, transaction: Transaction) -> None:
    project = store.catalog.resolve(transaction, location)
    store.catalog.save_project(transaction, project.model_copy(update={"remote": location.remote}))


def _take_out(store: Store, location: ProjectLocation, source: Project) -> None:
    """Move what a clone wrote into the project of its new remote, all at once."""
    catalog = store.catalog

    def move(transaction: Transaction) -> None:
        catalog.watch_project(transaction, source.pk)
        target, written = catalog.resolve(transaction, location), catalog.written_in(location.clone)
        if target.pk == source.pk:
            return
        catalog.bind_clone(transaction, location.clone, location.remote, target)
        for id in written:
            if (conversation := catalog.conversation(id, transaction)) and conversation.project == source.pk:
                catalog.move_conversation(transaction, conversation, target)
        partitions = [each for each in store.memories.partitions() if each.project == source.pk]
        pages = (ids for partition in partitions for ids in store.memories.ids(partition))
        memories = (memory for ids in pages for memory in store.memories.get(ids, transaction).values())
        own = [replace(each, project=target.pk) for each in memories if {each.id, each.conversation} & written]
        store.memories.change(transaction, put=own)

    store.transact(move)
