"""Joining and leaving a team, and the state of a connected machine."""

import contextlib
from pathlib import Path

from msgspec.structs import asdict, replace

from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.ids import derive_id
from betterdb.core.operations import team
from betterdb.core.operations.base import Request
from betterdb.core.operations.status import REPLAY, STATUS, STATUS_RESOURCE, Replayed
from betterdb.core.records import ProjectLocation
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.host.http import check_clear_text
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.status import describe_status, status
from betterdb.service.team import choice
from betterdb.service.team.client import Link, TeamClient
from betterdb.service.team.forgetting import fetch_erasures
from betterdb.service.team.locating import locate
from betterdb.service.team.routing import connected_team, run_own

_STATUS_TIMEOUT_S = 5


@handles(team.CONNECT)
def connect(context: Context, request: team.ConnectRequest, owner: str) -> team.Membership:
    before = context.team
    is_same_server = before is not None and before.link.url.rstrip("/") == request.url.rstrip("/")
    token = request.token.strip() or (before.link.token if before and is_same_server else "")
    if not token:
        raise InputError("No token was given. Type it when asked, or pipe it in.")
    link = Link(request.url, token, allow_http=request.allow_http, projects=_chosen(context, request))
    client = TeamClient(context.home, link)
    check_clear_text(link.url, link.allow_http)
    membership = client.call(team.MEMBERSHIP, Request())
    is_same_token = before and is_same_server and before.link.token == token
    member = derive_id(link.url.rstrip("/"), membership.team, membership.person)
    client.link = replace(link, member=before.link.member if before and is_same_token else member)
    fetch_erasures(context, client)
    _change_team(context, client)
    return replace(membership, url=client.url, projects=choice.describe_all(client.projects))


@handles(team.DISCONNECT)
def disconnect(context: Context, request: Request, owner: str) -> bool:
    _change_team(context, None)
    return True


def _chosen(context: Context, request: team.ConnectRequest) -> tuple[ProjectLocation, ...]:
    if request.projects:
        return tuple(dict.fromkeys(locate(context, request.folder, name) for name in request.projects))
    if (repository := find_repository(Path(request.folder))) is None:
        raise InputError("This folder is no repository. Say which projects go to the team, with --project NAME.")
    return (locations.locate(str(repository.worktree)),)


def _change_team(context: Context, client: TeamClient | None) -> None:
    context.watcher.sweep()  # what was said until now goes where it was meant to go
    if context.team:
        with contextlib.suppress(BetterDBError):
            fetch_erasures(context, context.team)
            context.spool.upload()
    context.spool.change_team(client)
    context.drop_cached_briefs()


@handles(STATUS, "connected")
def _status(context: Context, request: Request, owner: str) -> team.TeamStatus:
    client, own = connected_team(context), status(context, request, owner)
    problems, theirs = [*own.problems, *context.team_problems()], None
    try:
        if client.projects:
            theirs = client.call(team.MEMBERSHIP, Request(), timeout_s=_STATUS_TIMEOUT_S).memories
    except BetterDBError as error:
        problems.append(str(error))
    total = None if own.memories is None else own.memories + (theirs or 0)
    return team.TeamStatus(
        **asdict(replace(own, memories=total, problems=problems, team_url=client.url)),
        team_projects=choice.describe_all(client.projects),
        team_memories=theirs,
    )


@handles(STATUS_RESOURCE, "connected")
def _status_resource(context: Context, request: Request, owner: str) -> str:
    return describe_status(_status(context, request, owner))


@handles(REPLAY, "connected")
def _replay(context: Context, request: Request, owner: str) -> Replayed:
    return Replayed(replayed=run_own(context, REPLAY, request).replayed + context.spool.retry_refused())
