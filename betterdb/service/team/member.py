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
from betterdb.core.operations.base import InProject, Progress, Request
from betterdb.core.operations.hooks import BriefRequest
from betterdb.core.operations.ingest import IngestRequest, IngestResult
from betterdb.core.operations.memories import RememberRequest
from betterdb.core.operations.search import SearchRequest
from betterdb.core.operations.status import Status
from betterdb.core.operations.team import CollectRequest, ConnectRequest, HasTurnRequest, PushRequest
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.redaction import redact
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.service.context import Context
from betterdb.service.handlers import resources
from betterdb.service.handlers.ingest import Ingestion
from betterdb.service.handlers.status import machine_status
from betterdb.service.team.client import Address, TeamClient

FORWARDED = (
    "search",
    "remember",
    "show",
    "list",
    "forget",
    "close",
    "history",
    "about",
    "update",
    "share",
    "pin",
    "unpin",
    "pinned",
    "archive",
    "restore",
    "maintain",
    "maintain/undo",
    "maintain/log",
    "projects",
    "brief",
    "tools/search_context",
    "tools/store_insight",
    "tools/list_open_threads",
    "tools/get_memory",
    "tools/update_memory",
    "tools/forget",
    "tools/run_maintenance",
    "tools/personal_summary",
    "tools/shared_summary",
)
"""The server runs these for any member. One belongs here only if it shows and changes nothing of other people's."""
STAY_HERE = ("tools/get_constraints", "connect", "switch", "log", "doctor", "export")

_PASSED_ON_AS_TYPED = ("id", "ids", "memory_id", "folder", "project", "matching")
_POLL_S = 0.2
_STALL_S = 120


def connect(context: Context, request: ConnectRequest, owner: str) -> team.Membership | None:
    client = TeamClient(Address(request.url, request.token.strip())) if request.url else None
    membership = replace(client.call("membership", Request(), team.Membership), url=client.url) if client else None
    context.watcher.sweep()  # what was said until now goes where it was meant to go
    if client:
        client.save(context.home)
    else:
        TeamClient.remove(context.home)
    context.team = client
    context.drop_cached_briefs()
    return membership


def run_connected(context: Context, client: TeamClient, name: str, request: Request) -> object:
    if name == "status":
        return _status(context, client)
    if name == "tools/status":
        return resources.describe(_status(context, client))
    if isinstance(request, IngestRequest):
        return TeamIngestion(context, client, request).run()
    if name not in FORWARDED:
        raise InputError(
            "This cannot be done while connected to a team. Do it on the server, or `betterdb disconnect` first."
        )
    return _forward(context, client, name, request)


def _forward(context: Context, client: TeamClient, name: str, request: Request) -> msgspec.Raw:
    """Texts are redacted before they leave, and the folder is replaced by a description of its project."""
    fields: dict[str, Any] = {
        field: value if field in _PASSED_ON_AS_TYPED else _redacted(value)
        for field, value in msgspec.to_builtins(request).items()
    }
    folder, reference = fields.pop("folder", None), fields.pop("project", None)
    location = _place(folder, reference) if reference or (folder and isinstance(request, InProject)) else None
    if name.endswith("forget"):
        context.spool.drain()  # so that the server can forget that too
    if isinstance(request, RememberRequest | BriefRequest) and location and location.is_repository:
        repository = find_repository(Path(location.worktree))
        fields |= {"branch": repository.branch, "commit": repository.commit} if repository else {}
    if isinstance(request, SearchRequest) and request.file and location and locations.is_absolute(request.file):
        fields["file"] = locations.relative(request.file, location, folder)
    answer = client.call(name, fields, msgspec.Raw, location=location)
    if name.endswith("forget"):
        context.drop_cached_briefs()
    return answer


def _status(context: Context, client: TeamClient) -> Status:
    local = replace(machine_status(context), team_url=client.url)
    try:
        member = client.call("membership", Request(), team.Membership, timeout_s=5)
    except BetterDBError as error:
        return replace(local, problems=[str(error)])
    facts = {name: getattr(member, name) for name in ("memories", "embed_model", "embed_dim", "vector_index")}
    return replace(local, **facts, problems=list(context.watcher.errors.values()))


class TeamIngestion(Ingestion):
    """It waits until the text is searchable. How far the server is with vectors is no one member's business."""

    def __init__(self, context: Context, client: TeamClient, request: IngestRequest) -> None:
        super().__init__(context, request)
        self._client = client

    def run(self) -> Iterator[Progress | IngestResult]:
        yield from self._read()
        done, moved = 0, time.monotonic()
        while len(signed := self._ask("collect", CollectRequest(receipt=self._receipt), list[int])) < self._sent:
            if len(signed) > done:
                done, moved = len(signed), time.monotonic()
            elif time.monotonic() - moved > _STALL_S:
                raise OutageError("The team's server has the text, but is not storing it. Check its workers.")
            yield Progress(step="storing", done=done, total=self._sent)
            time.sleep(_POLL_S)
        yield self._result(signed, [])

    def _project(self, reference: str) -> ProjectLocation:
        return _place(self._request.folder, reference)

    def _is_stored(self, turn: str) -> bool:
        return bool(self._ask("has-turn", HasTurnRequest(id=turn), bool))

    def _push(self, batch: Batch) -> None:
        self._ask("push", PushRequest(batch=batch), bool)

    def _ask(self, name: str, request: Request, answer: Any) -> Any:
        while not self._context.stopping.is_set():
            with contextlib.suppress(RateLimitError):
                return self._client.call(name, request, answer)
            time.sleep(_POLL_S)
        raise OutageError("The service is stopping. Nothing is lost: ingest again.")


def _place(folder: str | None, reference: str | None) -> ProjectLocation:
    """A bare name is a project's, even beside a folder of that name: `forget --project docs` must not mean this one."""
    is_name = reference and "/" not in reference and "\\" not in reference and reference not in (".", "..", "~")
    path = None if is_name else locations.folder_named(folder or "/", reference or ".")
    if path is None and not reference:
        raise InputError(f"There is no folder {folder}. Name a project.")
    return locations.locate(path) if path else ProjectLocation(name=redact(reference or ""))


def _redacted(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
