"""Saves and changes memories, on behalf of their owner."""

from pathlib import Path

from msgspec.structs import asdict

from betterdb.core.errors import InputError
from betterdb.core.kinds import TRAITS
from betterdb.core.operations import memories as operations
from betterdb.core.operations.base import ById, InProject
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.memories import (
    HitWithNotices,
    PinRequest,
    RememberRequest,
    SavedWithNotices,
    UpdateOrCloseRequest,
    UpdateRequest,
)
from betterdb.core.operations.team import ShareRequest
from betterdb.core.records import Memory
from betterdb.core.redaction import redact
from betterdb.derive.linking import link
from betterdb.git.repository import Repository, find_repository
from betterdb.memories import remembering, tiers
from betterdb.memories.sharing import share
from betterdb.memories.versions import correct
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.project_lookup import location_of, visibility_of
from betterdb.text.entities import named_in


@handles(operations.REMEMBER)
def remember(context: Context, request: RememberRequest, owner: str) -> SavedWithNotices:
    store = context.store
    location = location_of(store.catalog, request.folder, request.project)
    repository = find_repository(Path(location.worktree)) if location.is_repository else None
    files = _files_named(redact(request.text), repository, request.folder) if repository else []
    memory = remembering.remember(
        store,
        request.text,
        location,
        owner=owner,
        kind=request.kind,
        tags=request.tags,
        importance=request.importance,
        branch=repository.branch if repository else redact(request.branch),
        commit=repository.commit if repository else redact(request.commit),
        files=files,
        uncommitted=[file for file in files if repository and repository.is_uncommitted(file)],
    )
    if request.scope == "shared":
        share(store, ShareRequest(ids=(memory.id,)), owner)
    link(store, [memory.id])
    return _saved(context, memory, request.text, *request.tags)


def _saved(context: Context, memory: Memory, *given: str) -> SavedWithNotices:
    context.indexes.catch_up()
    project = context.store.catalog.names([memory.project])[memory.project]
    return SavedWithNotices(id=memory.id, project=project, notices=remembering.redaction_notices(*given))


def _files_named(text: str, repository: Repository, folder: str) -> list[str]:
    """Return the files of the repository that a text names, from the caller's folder or from the root."""
    names = [entity.name for entity in named_in(text) if entity.type == "file"]
    root, files = repository.worktree, []
    for name in names:
        paths = (Path(start, name).resolve() for start in (folder, root))
        files += [str(path.relative_to(root)) for path in paths if path.is_relative_to(root) and path.is_file()][:1]
    return files


@handles(operations.CLOSE)
def close(context: Context, request: ById, owner: str) -> Hit:
    memory = reading.get_visible(context.store, request.id, owner)
    _check_closable(memory, owner)
    return _changed(context, remembering.close(context.store, memory.id))


def _check_closable(memory: Memory, owner: str) -> None:
    if memory.owner != owner:
        raise InputError(f"{memory.id} was shared by {memory.author}. Ask them to close it.")
    if not TRAITS[memory.kind].can_close:
        raise InputError(f"{memory.id} is a {memory.kind}. Only a thread or a warning can be closed.")


@handles(operations.PIN)
def pin(context: Context, request: PinRequest, owner: str) -> HitWithNotices:
    reason = request.reason or ""
    hit = _changed(context, tiers.pin(context.store, request.id, owner, reason))
    return HitWithNotices(**asdict(hit), notices=remembering.redaction_notices(reason))


@handles(operations.UNPIN)
def unpin(context: Context, request: ById, owner: str) -> Hit:
    return _changed(context, tiers.unpin(context.store, request.id, owner))


@handles(operations.ARCHIVE)
def archive(context: Context, request: ById, owner: str) -> Hit:
    return _changed(context, tiers.archive(context.store, request.id, owner))


@handles(operations.RESTORE)
def restore(context: Context, request: ById, owner: str) -> Hit:
    return _changed(context, tiers.restore(context.store, request.id, owner))


@handles(operations.PINNED)
def pinned(context: Context, request: InProject, owner: str) -> Listing:
    store = context.store
    visibility = visibility_of(store.catalog, request, owner)
    return Listing(memories=reading.hits(store, store.memories.pinned(visibility) if visibility else []))


def _changed(context: Context, memory: Memory) -> Hit:
    context.indexes.catch_up()
    return reading.hits(context.store, [memory])[0]


@handles(operations.UPDATE)
def update(context: Context, request: UpdateRequest, owner: str) -> SavedWithNotices:
    return _saved(context, correct(context.store, request.id, request.text, owner), request.text)


@handles(operations.STORE_INSIGHT)
def store_insight(context: Context, request: RememberRequest, owner: str) -> str:
    saved = remember(context, request, owner)
    return " ".join([f"Stored as {saved.id} in the project {saved.project}.", *saved.notices])


@handles(operations.UPDATE_MEMORY)
def update_memory(context: Context, request: UpdateOrCloseRequest, owner: str) -> str:
    if not request.text and not request.close:
        raise InputError("Nothing was changed. Give the corrected content, or close=true for a finished thread.")
    id, done = request.id, []
    if request.close:
        _check_closable(reading.get_visible(context.store, id, owner), owner)
    if request.text:
        saved = update(context, UpdateRequest(id=id, text=request.text), owner)
        id = saved.id
        done.append("It says that already." if id == request.id else f"Stored as {id}, which replaces {request.id}.")
        done += saved.notices
    if request.close:
        done.append(f"Closed {close(context, ById(id=id), owner).id}.")
    return " ".join(done)
