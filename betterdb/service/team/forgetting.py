"""`forget` on a connected machine: in the own store, in the team's spool and on the server."""

import contextlib
import functools
from typing import Any

from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, NotFoundError, OutageError
from betterdb.core.operations.base import Request, ToolAnswer
from betterdb.core.operations.forget import FORGET, FORGET_TOOL, ForgetRequest, ForgetResult
from betterdb.core.operations.team import COPIES, ERASURES, Copies
from betterdb.core.records import LOCAL_OWNER, ProjectLocation
from betterdb.git import locations
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team import choice
from betterdb.service.team.client import TeamClient
from betterdb.service.team.forgotten import copies_of, digests_of
from betterdb.service.team.locating import is_chosen, locate, on_server
from betterdb.service.team.routing import ask_both, connected_team, forward, run_own

_ERASURES_TIMEOUT_S = 20


@handles(FORGET, "connected")
def _forget(context: Context, request: ForgetRequest, owner: str) -> ForgetResult:
    results, fault = _in_both(context, FORGET, request)
    result = results[0] if len(results) == 1 else _added(*results)
    result = replace(result, missing=[id for id in result.missing if id in request.ids])  # a copy may be gone
    if fault and result.is_empty:
        raise fault
    return replace(result, notices=[*result.notices, _left_on_server(fault)]) if fault else result


@handles(FORGET_TOOL, "connected")
def _forget_tool(context: Context, request: ForgetRequest, owner: str) -> ToolAnswer:
    answers, fault = _in_both(context, FORGET_TOOL, request)
    return functools.reduce(ToolAnswer.with_part, [*answers, *([ToolAnswer(_left_on_server(fault))] if fault else [])])


def fetch_erasures(context: Context, team: TeamClient) -> None:
    """Note what is forgotten on the server, so that no transcript brings it into another store."""
    with contextlib.suppress(NotFoundError):  # a server of an earlier release
        context.spool.erasures.add(team.call(ERASURES, Request(), timeout_s=_ERASURES_TIMEOUT_S))


def _in_both(context: Context, operation: Any, request: ForgetRequest) -> tuple[list[Any], BetterDBError | None]:
    """Return the answers of the stores that the request concerns, and the server's fault if it has one."""
    team = connected_team(context)
    context.open()
    with contextlib.suppress(BetterDBError):
        context.spool.upload()
    context.spool.copy_unsent_to_own_store()
    own: ForgetRequest | None = request
    theirs: ForgetRequest | None = None
    location, fault = None, None
    try:
        if request.ids:
            own, theirs = _split_ids(context, team, request)
        elif _can_concern_server(context, team, request):
            location = _project_on_server(context, team, request)
            theirs = request if location or request.project is None else None
    except BetterDBError as error:
        fault = error

    def on_the_server() -> Any:
        answer = forward(context, operation, theirs or request, location)
        if request.confirmed:
            context.drop_cached_briefs()
            fetch_erasures(context, team)
        return answer

    if theirs is None:
        answers = [run_own(context, operation, own or request)]
    elif own is None:
        answers = [on_the_server()]
    else:
        answers, fault = ask_both(lambda: run_own(context, operation, own), on_the_server)
    if request.confirmed:
        context.spool.scrub()
        if fault:
            raise OutageError(f"Whatever matched on this machine is forgotten. {_left_on_server(fault)}")
    return answers, fault


def _split_ids(
    context: Context, team: TeamClient, request: ForgetRequest
) -> tuple[ForgetRequest | None, ForgetRequest | None]:
    """Return the request for each store: its own ids, and those of its copies of the other's memories."""
    here = reading.visible(context.store, request.ids, LOCAL_OWNER)
    own = [memory.id for memory in here]
    theirs = [id for id in request.ids if id not in own]
    saved_twice = [pair for pair in context.spool.sent.copies(team).items() if not set(pair).isdisjoint(request.ids)]
    digests = digests_of(memory for memory in here if is_chosen(context, team, memory.project))
    if theirs or digests:
        with contextlib.suppress(NotFoundError):  # a server of an earlier release
            copies = team.call(COPIES, Copies(ids=tuple(theirs), digests=digests))
            own += copies_of(context.store, LOCAL_OWNER, copies.digests)
            theirs += copies.ids
    own += (memory.id for memory in reading.visible(context.store, [id for id, _ in saved_twice], LOCAL_OWNER))
    theirs += (copy for _, copy in saved_twice)

    def with_ids(ids: list[str]) -> ForgetRequest | None:
        return replace(request, ids=tuple(dict.fromkeys(ids))) if ids else None

    return with_ids(own), with_ids(theirs)


def _can_concern_server(context: Context, team: TeamClient, request: ForgetRequest) -> bool:
    """Say no for a conversation that is known to belong to a project that was not chosen."""
    if request.conversation is None:
        return True
    stored = (each for each in context.store.catalog.every_conversation() if each.session_id == request.conversation)
    seen = (each for each in context.sessions.since(0) if each.id == request.conversation and each.folder)
    chosen = [is_chosen(context, team, each.project) for each in stored if each.project]
    chosen += (team.takes(locations.locate(each.folder)) for each in seen)
    return any(chosen) or not chosen


def _project_on_server(context: Context, team: TeamClient, request: ForgetRequest) -> ProjectLocation | None:
    """Locate the request's project, if it was chosen. Another that the server has may go too, but by no words."""
    if request.project is None:
        return None
    # `--project docs` must not mean the project that has a folder of that name.
    location = locate(context, request.folder, request.project, name_may_be_folder=False)
    if team.takes(location):
        return location
    namesakes = [each for each in team.projects if location.name.casefold() in choice.names_of(each)]
    if request.matching is None and not namesakes:
        with contextlib.suppress(OutageError):
            return on_server(team, location.name)
    return None


def _added(theirs: ForgetResult, own: ForgetResult) -> ForgetResult:
    """Add up two results: each field is a count or a list."""
    pairs = {name: (getattr(theirs, name), getattr(own, name)) for name in ForgetResult.__struct_fields__}
    return replace(own, **{name: first + second for name, (first, second) in pairs.items()})


def _left_on_server(fault: BetterDBError) -> str:
    return f"The team's server may still have it: forget again once it answers. {fault}"
