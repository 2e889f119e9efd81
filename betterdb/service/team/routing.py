"""Runs an operation on a connected machine: in the own store, on the team's server, or in both.

A chosen project is written on the server, and read from both, since its earlier memories stay here.
"""

import contextlib
import functools
import heapq
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, NotFoundError
from betterdb.core.operations.base import AnswerT, ById, InProject, Operation, Request, ToolAnswer
from betterdb.core.operations.history import HISTORY, Story
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.hooks import BRIEF, RECALL, BriefRequest, RecallRequest
from betterdb.core.operations.memories import (
    ARCHIVE,
    FACTS,
    REMEMBER,
    STORE_INSIGHT,
    UNPIN,
    Facts,
    Remembered,
    RememberRequest,
)
from betterdb.core.operations.projects import ProjectInfo, Projects
from betterdb.core.operations.search import SEARCH, SEARCH_CONTEXT, SearchRequest, SearchResult
from betterdb.core.operations.team import SHARE, ShareRequest
from betterdb.core.operations.upkeep import UNDO_UPKEEP, UndoRequest, UpkeepReport
from betterdb.core.records import LOCAL_OWNER, ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.git import locations
from betterdb.git.changed_files import changed_on_main_branch
from betterdb.git.repository import branch_at, find_repository
from betterdb.recall import reading
from betterdb.recall.profile import PROFILE
from betterdb.recall.tool_answers import describe_remembered
from betterdb.service.context import Context
from betterdb.service.handlers import HANDLERS, handles
from betterdb.service.handlers.facts import facts_in, related_in
from betterdb.service.handlers.hooks import written_brief
from betterdb.service.handlers.memories import goes_to_profile, shown_file, with_agent_session
from betterdb.service.handlers.search import describe_hits
from betterdb.service.team.client import TeamClient
from betterdb.service.team.locating import is_chosen, locate, team_location

T = TypeVar("T")

_PASSED_ON_AS_TYPED = ("id", "ids", "matching", "replaces", "agent_session")
_KEPT_HERE = ("folder", "project", "caller")
_EMBED_TIMEOUT_S = 1.0


def run_connected(context: Context, operation: Operation[Any, Any], request: Request) -> object:
    """Run an operation that a team's server offers too."""
    if isinstance(request, ById):
        return _by_id(context, operation, request)
    return _in_both(context, operation, request)


def run_own(context: Context, operation: Operation[Any, AnswerT], request: Request) -> AnswerT:
    context.open()
    return HANDLERS["own store"][operation.name](context, request, LOCAL_OWNER)  # type: ignore[return-value]


def forward(
    context: Context, operation: Operation[Any, AnswerT], request: Request, location: ProjectLocation | None = None
) -> AnswerT:
    """Have the server run an operation. Texts are redacted first, and the folder gives way to `location`."""
    fields: dict[str, Any] = {
        field: value if field in _PASSED_ON_AS_TYPED else _redacted(value)
        for field, value in msgspec.to_builtins(request).items()
        if field not in _KEPT_HERE
    }
    if isinstance(request, RememberRequest) and location and location.is_repository:
        repository = find_repository(Path(location.worktree))
        fields |= {"branch": repository.branch, "commit": repository.commit} if repository else {}
    if isinstance(request, SearchRequest) and request.file and locations.is_absolute(request.file):
        fields["file"] = locations.relative(request.file, location or locations.locate(request.file), request.folder)
    return connected_team(context).post(operation.name, fields, operation.answer, location=location)


def connected_team(context: Context) -> TeamClient:
    if context.team is None:
        raise InputError("This machine has left the team meanwhile. Try again.")
    return context.team


def with_team_ids(context: Context, team: TeamClient, request: Request) -> Request:
    """Aim a request at the team's copies of the saved memories that it names, where `send-history` has made some."""

    def theirs(id: str) -> str:
        copy = context.spool.sent.copies(team).get(id)
        own = reading.visible(context.store, [id], LOCAL_OWNER) if copy else []
        return copy if copy and all(is_chosen(context, team, each.project) for each in own) else id

    match request:
        case ById():
            return replace(request, id=theirs(request.id))
        case ShareRequest():
            return replace(request, ids=tuple(map(theirs, request.ids)))
        case RememberRequest():
            return replace(request, replaces=tuple(map(theirs, request.replaces)))
    return request


def without_sent(context: Context, answers: list[Any]) -> list[Any]:
    """If both stores answered, leave out of the own store's answer what the team has a copy of, which may be newer."""
    if len(answers) < 2 or not (sent := context.spool.sent.copies(connected_team(context))):
        return answers
    theirs, own = answers
    lists = {name: getattr(own, name) for name in ("hits", "memories", "facts") if hasattr(own, name)}
    unsent = {name: [hit for hit in hits if hit.id not in sent] for name, hits in lists.items()}
    return [theirs, replace(own, **unsent) if unsent else own]


def ask_both(own: Callable[[], T], theirs: Callable[[], T]) -> tuple[list[T], BetterDBError | None]:
    """Return the answers of the stores that know the subject, the team's first, and the server's fault if any."""
    answers: list[T] = []
    fault = None
    try:
        answers.append(theirs())
    except BetterDBError as error:
        fault = error
    try:
        answers.append(own())
    except NotFoundError:
        if fault:
            raise fault from None
    return answers, None if isinstance(fault, NotFoundError) else fault


def _by_id(context: Context, operation: Operation[Any, Any], request: ById) -> object:
    with contextlib.suppress(NotFoundError):
        return run_own(context, operation, request)
    if len(request.__struct_fields__) > len(ById.__struct_fields__):  # its words go only to a memory that is there
        forward(context, HISTORY, ById(id=request.id))
    return forward(context, operation, request)


def _in_both(context: Context, operation: Operation[Any, Any], request: Request) -> object:
    location = None
    folder, reference = getattr(request, "folder", "/"), getattr(request, "project", None)
    if (reference or isinstance(request, InProject)) and not getattr(request, "all_projects", False):
        location = team_location(context, connected_team(context), folder, reference)
        if location is None:
            return run_own(context, operation, request)
        if context.store.catalog.find(location) is None:
            return forward(context, operation, request, location)
    answers, fault = ask_both(
        lambda: run_own(context, operation, request), lambda: forward(context, operation, request, location)
    )
    notices = [f"The team's memories are left out. {fault}"] if fault else []
    return _merged(request, without_sent(context, answers), notices)


def _merged(request: Request, answers: list[Any], notices: list[str]) -> object:
    """Make one answer of those of both stores, or of the one that answered."""
    first, limit = answers[0], getattr(request, "limit", None)
    if isinstance(first, SearchResult):
        hits = distinct_hits(heapq.merge(*(each.hits for each in answers), key=lambda hit: -_relevance(hit)))
        notices += dict.fromkeys(notice for each in answers for notice in each.notices)
        return SearchResult(hits=hits[:limit], notices=notices)
    if isinstance(first, Listing | Story):
        hits = distinct_hits(hit for each in answers for hit in each.memories)
        latest = sorted(hits, key=lambda hit: hit.created_at, reverse=True)[:limit]
        if isinstance(first, Listing):
            return replace(first, memories=latest)
        return replace(max(answers, key=lambda story: len(story.memories)), memories=latest[::-1])
    if isinstance(first, Projects):
        return Projects(projects=_one_row_each([project for each in answers for project in each.projects]))
    if isinstance(first, UpkeepReport):
        runs = [run for each in answers for run in each.runs]
        runs.sort(key=lambda run: (bool(run.actions) or limit is not None, run.at), reverse=True)
        return UpkeepReport(runs=runs[:limit], texts={id: text for each in answers for id, text in each.texts.items()})
    if isinstance(first, ToolAnswer):
        text = _merged_text([each.text for each in answers], notices)
        return replace(functools.reduce(ToolAnswer.with_part, answers), text=text)
    return _merged_text(answers, notices)


def _merged_text(answers: list[str], notices: list[str]) -> str:
    if len(set(answers)) > 1:
        return f"On the team's server:\n{answers[0]}\n\nOn this machine:\n{answers[1]}"
    return "\n\n".join([answers[0], *notices])


def _relevance(hit: Hit) -> float:
    """Return what compares hits of two stores. Their scores do not."""
    return hit.explanation.relevance if hit.explanation else 0.0


def distinct_hits(hits: Iterable[Hit]) -> list[Hit]:
    """Keep one of each memory that both stores have read from the same transcript."""
    kept: dict[object, Hit] = {}
    for hit in hits:
        kept.setdefault((hit.session_id, hit.kind, hit.created_at, hit.text) if hit.session_id else hit.id, hit)
    return list(kept.values())


def _one_row_each(projects: list[ProjectInfo]) -> list[ProjectInfo]:
    """Join the rows of a repository that both stores have. The own store's id stands for both."""
    rows: dict[str, ProjectInfo] = {}
    for project in projects:
        key = project.remote or project.id
        rows[key] = replace(project, memories=project.memories + (rows[key].memories if key in rows else 0))
    return sorted(rows.values(), key=lambda project: project.name.casefold())


@handles(SEARCH, "connected")
def _search(context: Context, request: SearchRequest, owner: str) -> SearchResult:
    file = request.file or ""
    if locations.is_absolute(file) and not context.team_for(locations.locate(file)) and request.all_projects:
        return run_own(context, SEARCH, request)
    found = _in_both(context, SEARCH, replace(request, explain=True))
    assert isinstance(found, SearchResult)
    return found if request.explain else replace(found, hits=[replace(hit, explanation=None) for hit in found.hits])


@handles(SEARCH_CONTEXT, "connected")
def _search_context(context: Context, request: SearchRequest, owner: str) -> ToolAnswer:
    """An agent's query tells what it works on, so from a project that was not chosen it stays here."""
    if request.all_projects and not context.team_for(locations.locate(request.folder)):
        return run_own(context, SEARCH_CONTEXT, request)
    found = _search(context, replace(request, explain=True), owner)
    best = max(map(_relevance, found.hits), default=0.0)
    return describe_hits(context, found.hits, found.notices, relevance=best, is_relevant=best >= 1)


@handles(REMEMBER, "connected")
def _remember(context: Context, request: RememberRequest, owner: str) -> Remembered:
    """Save in the store that keeps the project, or the profile. What it replaces in the other store is archived."""
    context.open()
    request = with_agent_session(context, request)
    location = locate(context, request.folder, request.project)
    own = reading.visible(context.store, request.replaces, owner)
    here = tuple(each.id for each in own)
    there = tuple(id for id in request.replaces if id not in here)
    if not context.team_for(location):
        if request.scope == "shared":
            raise InputError(f"Nothing was stored: {location.name} does not go to the team. Save it as personal.")
        return run_own(context, REMEMBER, request)
    if goes_to_profile(request, own, owner):
        for id in there:
            forward(context, HISTORY, ById(id=id))  # raises for an unknown id, before anything is stored
        saved = run_own(context, REMEMBER, replace(request, replaces=here, everywhere=True))
        for id, operation in itertools.product(there, (UNPIN, ARCHIVE)):
            forward(context, operation, ById(id=id))
        return replace(saved, replaced=[*saved.replaced, *there])
    repository = find_repository(Path(location.worktree)) if location.is_repository else None
    file = request.file and shown_file(request.file, repository, request.folder)
    saved = forward(context, REMEMBER, replace(request, replaces=there, file=file), location)
    for id, operation in itertools.product(here, (UNPIN, ARCHIVE)):
        run_own(context, operation, ById(id=id))
    related = related_in(context, PROFILE, redact(request.text), _EMBED_TIMEOUT_S)
    return replace(saved, replaced=[*saved.replaced, *here], related=[*saved.related, *related])


@handles(STORE_INSIGHT, "connected")
def _store_insight(context: Context, request: RememberRequest, owner: str) -> ToolAnswer:
    return describe_remembered(_remember(context, replace(request, agent_session=""), owner))


@handles(FACTS, "connected")
def _facts(context: Context, request: InProject, owner: str) -> Facts:
    location = team_location(context, connected_team(context), request.folder, request.project)
    if location is None:
        return run_own(context, FACTS, request)
    context.open()
    project = context.store.catalog.find(location)
    visibility = Visibility(project=project.pk) if project else None
    answers, fault = ask_both(
        lambda: facts_in(context, visibility, owner), lambda: forward(context, FACTS, request, location)
    )
    answers = without_sent(context, answers)
    return Facts(
        facts=distinct_hits(hit for each in reversed(answers) for hit in each.facts),
        suggested=distinct_hits(hit for each in reversed(answers) for hit in each.suggested),
        notices=[f"The team's memories are left out. {fault}"] if fault else [],
    )


@handles(BRIEF, "connected")
def _brief(context: Context, request: BriefRequest, owner: str) -> object:
    team = connected_team(context)
    location = team_location(context, team, request.folder, request.project)
    if location is None or (not request.project and context.switches.is_off(location, request.folder, "")):
        return run_own(context, BRIEF, request)
    branch = branch_at(Path(location.worktree)) if location.worktree else ""
    changed = changed_on_main_branch(Path(location.worktree)) if location.worktree else ()
    ask = RecallRequest(folder="/", branch=branch, changed_files=changed, wants_brief=True)
    return written_brief(context, forward(context, RECALL, ask, location).brief, owner, location.worktree)


@handles(SHARE, "connected")
def _share(context: Context, request: ShareRequest, owner: str) -> object:
    if not (own := reading.visible(context.store, request.ids, owner)):
        return forward(context, SHARE, request)
    if request.shared:
        raise InputError(
            f"Nothing was shared: {own[0].id} is in this machine's own store. Save it in a chosen project."
        )
    return run_own(context, SHARE, request)


@handles(UNDO_UPKEEP, "connected")
def _undo(context: Context, request: UndoRequest, owner: str) -> object:
    with contextlib.suppress(NotFoundError):
        return run_own(context, UNDO_UPKEEP, request)
    return forward(context, UNDO_UPKEEP, request)


def _redacted(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
