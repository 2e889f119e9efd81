"""The operations by name, and how one is checked and run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations import team
from betterdb.core.operations.backup import TransferRequest
from betterdb.core.operations.base import ById, InProject, Latest, Request
from betterdb.core.operations.embeddings import MigrateRequest
from betterdb.core.operations.forget import ForgetRequest
from betterdb.core.operations.history import AboutRequest
from betterdb.core.operations.hooks import BriefRequest, SwitchRequest
from betterdb.core.operations.index import IndexRequest
from betterdb.core.operations.ingest import IngestRequest
from betterdb.core.operations.memories import PinRequest, RememberRequest, UpdateOrCloseRequest, UpdateRequest
from betterdb.core.operations.projects import MergeRequest
from betterdb.core.operations.rules import ConstraintsRequest
from betterdb.core.operations.search import ListRequest, SearchRequest
from betterdb.core.operations.team import AddTokenRequest, ConnectRequest, RevokeTokenRequest, ShareRequest
from betterdb.core.operations.upkeep import MaintainRequest, UndoRequest
from betterdb.core.records import LOCAL_OWNER
from betterdb.memories.forget import forgetting
from betterdb.memories.sharing import share
from betterdb.service.context import Context
from betterdb.service.handlers import backup, history, hooks, memories, resources, search, team, upkeep
from betterdb.service.handlers.doctor import doctor
from betterdb.service.handlers.embeddings import migrate
from betterdb.service.handlers.forget import forget_tool
from betterdb.service.handlers.index import index
from betterdb.service.handlers.ingest import Ingestion
from betterdb.service.handlers.memories import (
    archive,
    pin,
    pinned,
    restore,
    store_insight,
    unpin,
    update,
    update_memory,
)
from betterdb.service.handlers.projects import merge, projects
from betterdb.service.handlers.rules import get_constraints
from betterdb.service.handlers.search import get_memory, list_memories, list_open_threads, search_context, show
from betterdb.service.handlers.status import replay, status
from betterdb.service.team import member


@dataclass(frozen=True)
class Operation:
    request: type[Request]
    run: Callable[[Context, Any, str], object]
    needs_store: bool = True


OPERATIONS = {
    "status": Operation(Request, lambda context, _, owner: status(context, owner), needs_store=False),
    "doctor": Operation(Request, doctor, needs_store=False),
    "ingest": Operation(IngestRequest, lambda context, request, _: Ingestion(context, request).run()),
    "index": Operation(IndexRequest, index),
    "search": Operation(SearchRequest, search.search),
    "remember": Operation(RememberRequest, memories.remember),
    "show": Operation(ById, show),
    "list": Operation(ListRequest, list_memories),
    "forget": Operation(ForgetRequest, forgetting.forget),
    "close": Operation(ById, memories.close),
    "history": Operation(ById, history.history),
    "about": Operation(AboutRequest, history.about),
    "update": Operation(UpdateRequest, update),
    "pin": Operation(PinRequest, pin),
    "unpin": Operation(ById, unpin),
    "pinned": Operation(InProject, pinned),
    "archive": Operation(ById, archive),
    "restore": Operation(ById, restore),
    "brief": Operation(BriefRequest, hooks.brief),
    "maintain": Operation(MaintainRequest, upkeep.maintain),
    "maintain/undo": Operation(UndoRequest, upkeep.undo),
    "maintain/log": Operation(Latest, upkeep.log),
    "log": Operation(Latest, hooks.log),
    "switch": Operation(SwitchRequest, hooks.switch, needs_store=False),
    "export": Operation(TransferRequest, backup.export),
    "import": Operation(TransferRequest, backup.import_),
    "replay": Operation(Request, replay),
    "migrate-embeddings": Operation(MigrateRequest, migrate),
    "projects": Operation(Request, projects),
    "share": Operation(ShareRequest, share),
    "connect": Operation(ConnectRequest, member.connect, needs_store=False),
    "tokens": Operation(Request, team.listing),
    "tokens/add": Operation(AddTokenRequest, team.add),
    "tokens/revoke": Operation(RevokeTokenRequest, team.revoke),
    "projects/merge": Operation(MergeRequest, merge),
    "tools/search_context": Operation(SearchRequest, search_context),
    "tools/store_insight": Operation(RememberRequest, store_insight),
    "tools/list_open_threads": Operation(InProject, list_open_threads),
    "tools/get_memory": Operation(ById, get_memory),
    "tools/update_memory": Operation(UpdateOrCloseRequest, update_memory),
    "tools/get_constraints": Operation(ConstraintsRequest, get_constraints, needs_store=False),
    "tools/run_maintenance": Operation(MaintainRequest, upkeep.run_maintenance),
    "tools/status": Operation(Request, resources.status, needs_store=False),
    "tools/shared_summary": Operation(Request, resources.shared_summary),
    "tools/personal_summary": Operation(Request, resources.personal_summary),
    "tools/forget": Operation(ForgetRequest, forget_tool),
}


def run_operation(context: Context, operation: Operation, fields: object, owner: str) -> object:
    request = _request(operation, fields)
    if operation.needs_store:
        context.open()
    return operation.run(context, request, owner)


def run_here(context: Context, name: str, fields: object) -> object:
    """Run an operation for this machine's user: on the team's server while connected, if that is where it belongs."""
    operation, link = OPERATIONS.get(name), context.team
    if operation is None:
        raise NotFoundError("The service has no such operation. Run `betterdb stop` and try again.")
    if link is None or name in member.STAY_HERE:
        return run_operation(context, operation, fields, LOCAL_OWNER)
    return member.run_connected(context, link, name, _request(operation, fields))


def _request(operation: Operation, fields: object) -> Request:
    try:
        return msgspec.convert(fields, operation.request)
    except (ValueError, RecursionError) as error:
        problem, _, field = str(error).partition(" - at `$.")
        name = field.strip("`") or "request"
        if long := re.fullmatch(r"Expected `(str|array).*` of length <= (\d+)", problem):
            unit = "characters" if long[1] == "str" else "entries"
            raise InputError(f"The limit for the {name} is {int(long[2]):,} {unit}. Send less.") from None
        raise InputError(f"The {name} is not valid: {problem}.") from None
