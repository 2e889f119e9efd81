"""Holds what an agent saves, and the reading of code, to the off switches."""

from pathlib import Path

from betterdb.clients.events import CLIENTS
from betterdb.core.errors import InputError
from betterdb.core.operations.base import ById, Caller, Request
from betterdb.core.operations.history import HISTORY
from betterdb.core.operations.memories import RememberRequest, UpdateOrCloseRequest, UpdateRequest
from betterdb.core.records import LOCAL_OWNER, ProjectLocation
from betterdb.core.times import DAY_MS
from betterdb.git import locations
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.hooks.sessions import Session
from betterdb.service.team import choice
from betterdb.service.team.locating import locate, location_of_project

_SAVES = (RememberRequest, UpdateRequest, UpdateOrCloseRequest)


def refuse_if_off(context: Context, request: Request) -> None:
    """Raise if an agent would store new text while memory is off: where it works, or in the project that it names."""
    if not isinstance(request, _SAVES) or not request.text or (caller := request.caller) is None:
        return
    if is_off_for(context, caller):
        raise InputError(_refusal("here"))
    for location in _targets(context, request) if context.switches.off_now() else ():
        if context.switches.is_off(location, location.worktree, ""):
            raise InputError(_refusal(f"for {location.name}"))


def is_off_for(context: Context, caller: Caller) -> bool:
    """Say whether memory is off for an agent: for its session, or where it works."""
    session = session_of(context, caller)
    session_id = session.id if session else caller.session_id
    folders = filter(None, (caller.folder, session.folder if session else ""))
    client = CLIENTS.get(session.client) if session and caller.session_id else None
    if caller.is_off and not (client and client.has_shared_service):  # then only its hooks can tell
        return True
    return any(context.switches.is_off(locations.locate(each), each, session_id) for each in folders)


def refuse_code_if_off(context: Context, folder: str, caller: Caller | None) -> None:
    """Raise if memory is off here, as code is then neither indexed nor shown to a model."""
    if (caller and is_off_for(context, caller)) or context.switches.is_off(locations.locate(folder), folder, ""):
        raise InputError("Memory is off here, so no code is read. `betterdb on` or `betterdb resume` turns it on.")


def session_of(context: Context, caller: Caller) -> Session | None:
    """Return the caller's session or, if it names none, the latest live one in its folder."""
    if id := caller.session_id:
        return next((each for each in context.sessions.since(0) if id == each.id or id in each.subagents), None)
    folder = Path(caller.folder).resolve()
    live = (each for each in context.sessions.since(context.store.clock() - DAY_MS) if not each.has_ended)
    return next((each for each in live if each.folder and Path(each.folder).resolve() == folder), None)


def _targets(context: Context, request: RememberRequest | ById) -> list[ProjectLocation]:
    """Locate the project that the text would be filed under."""
    if isinstance(request, RememberRequest):
        return [locate(context, request.folder, request.project)]
    if own := reading.visible(context.store, [request.id], LOCAL_OWNER):
        project = context.store.catalog.project(own[0].project)
        return [location_of_project(project)] if project else []
    if not (team := context.team) or not team.projects:
        return []
    names = {hit.project.casefold() for hit in team.call(HISTORY, ById(id=request.id)).memories}
    return [each for each in team.projects if names & choice.names_of(each)]


def _refusal(where: str) -> str:
    return f"Nothing was stored: the user has switched memory off {where}. Tell them, and do not save it another way."
