"""Saves and changes memories, on behalf of their owner."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from betterdb.core.errors import InputError
from betterdb.core.kinds import FACT_KINDS, TRAITS
from betterdb.core.operations import memories as operations
from betterdb.core.operations.base import ById, Caller, InProject, ToolAnswer
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.memories import (
    HitWithNotices,
    PinRequest,
    RelatedFact,
    Remembered,
    RememberRequest,
    SavedWithNotices,
    UpdateOrCloseRequest,
    UpdateRequest,
)
from betterdb.core.operations.team import ShareRequest
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import LOCAL_OWNER, Memory, Visibility
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.derive.linking import link
from betterdb.git import locations
from betterdb.git.repository import Repository, find_repository
from betterdb.memories import remembering, tiers
from betterdb.memories.provenance import Provenance, agents_provenance
from betterdb.memories.sharing import require_team, share
from betterdb.memories.versions import correct, replace_with, replaceable
from betterdb.recall import reading
from betterdb.recall.tool_answers import describe_remembered
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.facts import changed_hit, related_in
from betterdb.service.saving import session_of
from betterdb.store.project_lookup import location_of, visibility_of
from betterdb.text.entities import named_in
from betterdb.text.fact_wording import says_everywhere

_EMBED_TIMEOUT_S = 1.0
_STORED_S = 1.5
_LINE_NUMBERS = re.compile(r":\d+(?:[-:]\d+)?\Z")


@handles(operations.REMEMBER)
def remember(context: Context, request: RememberRequest, owner: str) -> Remembered:
    store = context.store
    request = with_agent_session(context, request)
    replaced = replaceable(store, request.replaces, owner)
    is_for_profile = goes_to_profile(request, replaced, owner)
    if request.scope == "shared":
        require_team(store, owner)
    location = remembering.EVERYWHERE if is_for_profile else location_of(store.catalog, request.folder, request.project)
    repository = find_repository(Path(location.worktree)) if location.is_repository else None
    files = _files_named(redact(request.text), repository, request.folder) if repository else []
    if request.file:
        files = list(dict.fromkeys([shown_file(request.file, repository, request.folder), *files]))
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
        provenance=_provenance(context, request.agent_session, owner, request.text),
    )
    if request.scope == "shared":
        share(store, ShareRequest(ids=(memory.id,)), owner)
    old_ids = [each.id for each in replaced if each.id != memory.id]
    replace_with(store, old_ids, memory.id)
    link(store, [memory.id, *old_ids])
    saved = _saved(context, memory, request.text, *request.tags)
    related = _related(context, request, memory) if TRAITS[memory.kind].is_fact else []
    return Remembered(**asdict(saved), replaced=old_ids, related=related)


def goes_to_profile(request: RememberRequest, replaced: Sequence[Memory], owner: str) -> bool:
    """Say whether it is for all projects: by its flag, by its own words, or as the successor of a fact that was."""
    is_fact, is_own = TRAITS[request.kind].is_fact, owner == LOCAL_OWNER and request.scope == "personal"
    if not request.everywhere:
        is_meant = says_everywhere(request.text) or any(each.project == PROFILE_ID for each in replaced)
        return is_meant and is_fact and is_own
    if not is_own:
        raise InputError("Nothing was stored: the profile never goes to a team. Save it as personal, on your machine.")
    if not is_fact:
        raise InputError(f"Nothing was stored: the profile holds only facts. Make it a {', or '.join(FACT_KINDS)}.")
    return True


def with_agent_session(context: Context, request: RememberRequest) -> RememberRequest:
    if request.caller is None:
        return request
    return replace(request, agent_session=_captured_session(context, request.caller), caller=None)


def _captured_session(context: Context, caller: Caller) -> str:
    """Return the id of the caller's session, with its transcript read, so that the prompt in hand can be linked to."""
    session = session_of(context, caller)
    if session is None:
        return caller.session_id
    context.watcher.capture(session)
    return session.id


def _provenance(context: Context, session_id: str | None, owner: str, text: str) -> Provenance | None:
    if session_id is None:
        return None
    give_up = time.monotonic() + _STORED_S
    while session_id and context.store.queued() and time.monotonic() < give_up:
        time.sleep(0.02)
    return agents_provenance(context.store, redact(session_id), owner, text)


def _related(context: Context, request: RememberRequest, memory: Memory) -> list[RelatedFact]:
    """Return the related facts of the caller's project and of the profile."""
    projects = [memory.project]
    if memory.project == PROFILE_ID:
        here = context.store.catalog.find(locations.locate(request.folder))
        projects += [here.pk] if here else []
    elif memory.owner == LOCAL_OWNER:
        projects.append(PROFILE_ID)
    places = (Visibility(project=project, owner=memory.owner) for project in projects)
    return [fact for place in places for fact in related_in(context, place, memory.text, _EMBED_TIMEOUT_S)]


def shown_file(named: str, repository: Repository | None, folder: str) -> str:
    """Return the path to store for the file that shows a fact. In a repository, it must be one of its files."""
    name = _LINE_NUMBERS.sub("", redact(named))
    if repository is None:
        return name
    if not (found := _in_repository(name, repository, folder)):
        raise InputError(f"Nothing was stored: the repository has no file {one_line(name, 200)}. Check the path.")
    return found


def _saved(context: Context, memory: Memory, *given: str) -> SavedWithNotices:
    context.indexes.catch_up()
    project = context.store.catalog.names([memory.project])[memory.project]
    return SavedWithNotices(id=memory.id, project=project, notices=remembering.redaction_notices(*given))


def _files_named(text: str, repository: Repository, folder: str) -> list[str]:
    """Return the files of the repository that a text names, from the caller's folder or from the root."""
    names = [entity.name for entity in named_in(text) if entity.type == "file"]
    return [found for name in names if (found := _in_repository(name, repository, folder))]


def _in_repository(name: str, repository: Repository, folder: str) -> str:
    root = repository.worktree
    paths = (Path(start, name).resolve() for start in (folder, root))
    return next((str(path.relative_to(root)) for path in paths if path.is_relative_to(root) and path.is_file()), "")


@handles(operations.CLOSE)
def close(context: Context, request: ById, owner: str) -> Hit:
    memory = reading.get_visible(context.store, request.id, owner)
    _check_closable(memory, owner)
    return changed_hit(context, remembering.close(context.store, memory.id))


def _check_closable(memory: Memory, owner: str) -> None:
    if memory.owner != owner:
        raise InputError(f"{memory.id} was shared by {memory.author}. Ask them to close it.")
    if not TRAITS[memory.kind].can_close:
        raise InputError(f"{memory.id} is a {memory.kind}. Only a thread or a warning can be closed.")


@handles(operations.PIN)
def pin(context: Context, request: PinRequest, owner: str) -> HitWithNotices:
    reason = request.reason or ""
    hit = changed_hit(context, tiers.pin(context.store, request.id, owner, reason))
    return HitWithNotices(**asdict(hit), notices=remembering.redaction_notices(reason))


@handles(operations.UNPIN)
def unpin(context: Context, request: ById, owner: str) -> Hit:
    return changed_hit(context, tiers.unpin(context.store, request.id, owner))


@handles(operations.ARCHIVE)
def archive(context: Context, request: ById, owner: str) -> Hit:
    return changed_hit(context, tiers.archive(context.store, request.id, owner))


@handles(operations.RESTORE)
def restore(context: Context, request: ById, owner: str) -> Hit:
    return changed_hit(context, tiers.restore(context.store, request.id, owner))


@handles(operations.PINNED)
def pinned(context: Context, request: InProject, owner: str) -> Listing:
    store = context.store
    visibility = visibility_of(store.catalog, request, owner)
    return Listing(memories=reading.hits(store, store.memories.pinned(visibility) if visibility else []))


@handles(operations.UPDATE)
def update(context: Context, request: UpdateRequest, owner: str) -> SavedWithNotices:
    return _correct(context, request, owner, _captured_session(context, request.caller) if request.caller else None)


def _correct(context: Context, request: UpdateRequest, owner: str, agent_session: str | None) -> SavedWithNotices:
    provenance = _provenance(context, agent_session, owner, request.text)
    return _saved(context, correct(context.store, request.id, request.text, owner, provenance), request.text)


@handles(operations.STORE_INSIGHT)
def store_insight(context: Context, request: RememberRequest, owner: str) -> ToolAnswer:
    return describe_remembered(remember(context, replace(request, agent_session=request.agent_session or ""), owner))


@handles(operations.UPDATE_MEMORY)
def update_memory(context: Context, request: UpdateOrCloseRequest, owner: str) -> ToolAnswer:
    if not request.text and not request.close:
        raise InputError("Nothing was changed. Give the corrected content, or close=true for a finished thread.")
    id, done = request.id, []
    if request.close:
        _check_closable(reading.get_visible(context.store, id, owner), owner)
    if request.text:
        session_id = _captured_session(context, request.caller) if request.caller else ""
        saved = _correct(context, UpdateRequest(id=id, text=request.text), owner, session_id)
        id = saved.id
        done.append("It says that already." if id == request.id else f"Stored as {id}, which replaces {request.id}.")
        done += saved.notices
    if request.close:
        done.append(f"Closed {close(context, ById(id=id), owner).id}.")
    return ToolAnswer(" ".join(done), {"id": id, "closed": request.close})
