"""The `index` operation: reads a folder's documents, and files each under the project that it lies in."""

import functools
from collections import Counter
from pathlib import Path

from betterdb.core.errors import InputError
from betterdb.core.operations.index import INDEX, Document, Indexed, IndexRequest
from betterdb.core.records import ProjectLocation
from betterdb.git import locations
from betterdb.git.files import list_files
from betterdb.guard.documents import topic_of
from betterdb.guard.indexing import read_documents, sync
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team.documents import send_documents
from betterdb.service.team.locating import locate
from betterdb.store.project_lookup import location_of


@handles(INDEX)
def index(context: Context, request: IndexRequest, owner: str) -> Indexed:
    folder = Path(request.folder, request.path).resolve()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a repository's folder or its git URL.")
    top = _of_clone(request.remote, folder) if request.remote else locations.locate(str(folder))
    if context.switches.is_off(top, str(folder), ""):
        raise InputError(f"Memory is off for {top.name}. `betterdb on` or `betterdb resume` turns it on.")

    @functools.cache
    def location_at(parent: Path) -> ProjectLocation:
        location = top if request.remote or request.project else locations.locate(str(parent))
        return location if location.is_repository else top

    found: dict[ProjectLocation, list[Document]] = {top: []}
    passed_over: set[Path] = set()
    notices: list[str] = []
    for file in (folder / path for path in list_files(folder)):
        path = str(file.relative_to(top.worktree))
        if not topic_of(path) and not topic_of(str(file.relative_to(location_at(file.parent).worktree))):
            continue
        location = location_at(file.parent)
        try:
            if not context.switches.is_off(location, str(file), ""):
                found.setdefault(location, []).extend(read_documents(file, str(file.relative_to(location.worktree))))
        except (InputError, OSError) as error:
            passed_over.add(file)
            notices.append(f"{path} was passed over: {error}.")

    def was_read(location: ProjectLocation, path: str) -> bool:
        return Path(location.worktree, path).is_relative_to(folder) and Path(location.worktree, path) not in passed_over

    names, counts = [], Counter[str]()
    for location, documents in found.items():
        target = _without_checkout(location) if request.remote else location
        if request.project:
            target = _named(context, request.folder, request.project)
        is_read = functools.partial(was_read, location)
        if context.team_for(target):
            root = Path(location.worktree)
            under = str(folder.relative_to(root)) if folder.is_relative_to(root) else "."
            unread = [str(file.relative_to(root)) for file in passed_over if file.is_relative_to(root)]
            name, changed = send_documents(context, target, documents, under, unread)
            if context.store.catalog.find(target):  # what was indexed before joining would go out of date
                sync(context.store, target, owner, (), is_read)
        elif documents or context.store.catalog.find(location):
            name, changed = sync(context.store, target, owner, documents, is_read)
        else:
            continue
        if documents or changed.total():
            names.append(name)
            counts.update(changed)
    context.indexes.catch_up()
    return Indexed(
        projects=names,
        files=sum(len({document.path for document in documents}) for documents in found.values()),
        added=counts["added"],
        unchanged=counts["unchanged"],
        removed=counts["removed"],
        notices=notices,
    )


def _named(context: Context, folder: str, reference: str) -> ProjectLocation:
    if context.team and context.team_for(location := locate(context, folder, reference)):
        return location
    return location_of(context.store.catalog, folder, reference)


def _of_clone(remote: str, folder: Path) -> ProjectLocation:
    name = remote.rpartition("/")[2]
    return ProjectLocation(
        name=name, path=remote, worktree=str(folder), remote=remote, is_repository=True, is_gone=True
    )


def _without_checkout(location: ProjectLocation) -> ProjectLocation:
    """Leave the checkout out of a location: the clone is about to be removed."""
    return ProjectLocation(
        name=location.name, path=location.path, remote=location.remote, is_repository=True, is_gone=True
    )
