"""The service on a connected machine: it reads, redacts and locates, and the team's server does the rest."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, OutageError, RateLimitError
from betterdb.core.operations import team
from betterdb.core.operations.base import AnswerT, InProject, Operation, Progress, Request, RequestT
from betterdb.core.operations.hooks import BriefRequest
from betterdb.core.operations.ingest import INGEST, IngestRequest, IngestResult
from betterdb.core.operations.memories import RememberRequest
from betterdb.core.operations.search import SearchRequest
from betterdb.core.operations.status import STATUS, STATUS_RESOURCE, Status
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.redaction import redact
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.ingest import Ingestion
from betterdb.service.handlers.status import describe_status, machine_status
from betterdb.service.team.client import Address, TeamClient

_PASSED_ON_AS_TYPED = ("id", "ids", "memory_id", "folder", "project", "matching")
_POLL_S = 0.2
_STALL_S = 120


@handles(team.CONNECT)
def connect(context: Context, request: team.ConnectRequest, owner: str) -> team.Membership:
    client = TeamClient(Address(request.url, request.token.strip()))
    membership = replace(client.call(team.MEMBERSHIP, Request()), url=client.url)
    context.watcher.sweep()  # what was said until now goes where it was meant to go
    client.save(context.home)
    context.team = client
    context.drop_cached_briefs()
    return membership


@handles(team.DISCONNECT)
def disconnect(context: Context, request: Request, owner: str) -> bool:
    context.watcher.sweep()
    TeamClient.remove(context.home)
    context.team = None
    context.drop_cached_briefs()
    return True


def forward(context: Context, client: TeamClient, name: str, request: Request) -> msgspec.Raw:
    """Have the server run an operation. Texts are redacted first, and the folder gives way to its project."""
    fields: dict[str, Any] = {
        field: value if field in _PASSED_ON_AS_TYPED else _redacted(value)
        for field, value in msgspec.to_builtins(request).items()
    }
    folder, reference = fields.pop("folder", None), fields.pop("project", None)
    location = _location(folder, reference) if reference or (folder and isinstance(request, InProject)) else None
    if name.endswith("forget"):
        context.spool.drain()  # so that the server can forget that too
    if isinstance(request, RememberRequest | BriefRequest) and location and location.is_repository:
        repository = find_repository(Path(location.worktree))
        fields |= {"branch": repository.branch, "commit": repository.commit} if repository else {}
    if isinstance(request, SearchRequest) and request.file and location and locations.is_absolute(request.file):
        fields["file"] = locations.relative(request.file, location, folder)
    answer = client.post(name, fields, msgspec.Raw, location=location)
    if name.endswith("forget"):
        context.drop_cached_briefs()
    return answer


@handles(STATUS_RESOURCE, "connected")
def _status_resource(context: Context, request: Request, owner: str) -> str:
    return describe_status(_status(context, request, owner))


@handles(INGEST, "connected")
def _ingest(context: Context, request: IngestRequest, owner: str) -> Iterator[Progress | IngestResult]:
    return TeamIngestion(context, request).run()


@handles(STATUS, "connected")
def _status(context: Context, request: Request, owner: str) -> Status:
    client = _client(context)
    local = replace(machine_status(context), team_url=client.url)
    try:
        member = client.call(team.MEMBERSHIP, Request(), timeout_s=5)
    except BetterDBError as error:
        return replace(local, problems=[str(error)])
    facts = {name: getattr(member, name) for name in ("memories", "embed_model", "embed_dim", "vector_index")}
    return replace(local, **facts, problems=list(context.watcher.errors.values()))


class TeamIngestion(Ingestion):
    """An ingest into the team's server. It waits until the text is searchable, and not for vectors."""

    def run(self) -> Iterator[Progress | IngestResult]:
        yield from self._read()
        done, moved = 0, time.monotonic()
        while len(stored := self._ask(team.COLLECT, team.CollectRequest(receipt=self._receipt))) < self._sent:
            if len(stored) > done:
                done, moved = len(stored), time.monotonic()
            elif time.monotonic() - moved > _STALL_S:
                raise OutageError("The team's server has the text, but is not storing it. Check its workers.")
            yield Progress(step="storing", done=done, total=self._sent)
            time.sleep(_POLL_S)
        yield self._result(stored, [])

    def _project(self, reference: str) -> ProjectLocation:
        return _location(self._request.folder, reference)

    def _is_stored(self, turn: str) -> bool:
        return self._ask(team.HAS_TURN, team.HasTurnRequest(id=turn))

    def _push(self, batch: Batch) -> None:
        self._ask(team.PUSH, team.PushRequest(batch=batch))

    def _ask(self, operation: Operation[RequestT, AnswerT], request: RequestT) -> AnswerT:
        while not self._context.stopping.is_set():
            with contextlib.suppress(RateLimitError):
                return _client(self._context).call(operation, request)
            time.sleep(_POLL_S)
        raise OutageError("The service is stopping. Nothing is lost: ingest again.")


def _client(context: Context) -> TeamClient:
    if context.team is None:
        raise OutageError("This machine has left the team meanwhile. Try again.")
    return context.team


def _location(folder: str | None, reference: str | None) -> ProjectLocation:
    """Locate a project. A bare name is never a folder: `forget --project docs` must not mean this project."""
    is_name = reference and "/" not in reference and "\\" not in reference and reference not in (".", "..", "~")
    path = None if is_name else locations.folder_named(folder or "/", reference or ".")
    if path is None and not reference:
        raise InputError(f"There is no folder {folder}. Name a project.")
    return locations.locate(path) if path else ProjectLocation(name=redact(reference or ""))


def _redacted(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
