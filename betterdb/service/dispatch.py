"""Checks a request, and finds the handler that is to run it."""

import importlib
import pkgutil
import re
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.base import InProject, Operation, RequestT
from betterdb.core.operations.conversations import SHOW_SESSION
from betterdb.core.operations.forget import ForgetRequest
from betterdb.core.operations.search import GET_MEMORY, SHOW
from betterdb.core.operations.status import STATUS, STATUS_RESOURCE
from betterdb.core.operations.table import OPERATIONS
from betterdb.core.records import LOCAL_OWNER
from betterdb.core.times import use_callers_zone
from betterdb.git import locations
from betterdb.service import handlers
from betterdb.service.context import Context
from betterdb.service.handlers import HANDLERS, Handler
from betterdb.service.hooks.follow_ups import note_opened
from betterdb.service.saving import refuse_if_off
from betterdb.service.team import (  # noqa: F401 (they register their handlers)
    documents,
    ingesting,
    member,
    receiving_history,
    sending_history,
)
from betterdb.service.team.routing import run_connected, with_team_ids
from betterdb.store.project_merging import settle_checkout

_SHOW_THE_CONNECTION = (STATUS.name, STATUS_RESOURCE.name)
"""Until a project is chosen, all other operations run as if there were no team."""

for _module in pkgutil.iter_modules(handlers.__path__):
    importlib.import_module(f"{handlers.__name__}.{_module.name}")  # registers its handlers


def run_operation(
    context: Context, operation: Operation[Any, Any], handler: Handler, fields: object, owner: str
) -> object:
    """Check the fields and the store, and run the handler."""
    request = checked_request(operation, fields)
    if operation.needs_store:
        context.open()
        if owner == LOCAL_OWNER and isinstance(request, InProject):
            settle_checkout(context.store, locations.locate(request.folder))
    return handler(context, request, owner)


def run_here(context: Context, name: str, fields: object) -> object:
    """Run an operation for this machine's user: in the own store, or where a chosen project is kept."""
    if name not in HANDLERS["own store"]:
        raise NotFoundError("The service has no such operation. Run `betterdb stop` and try again.")
    operation, team = OPERATIONS[name], context.team
    request = checked_request(operation, fields)
    refuse_if_off(context, request)
    if operation in (GET_MEMORY, SHOW, SHOW_SESSION):
        note_opened(context, request)
    if team and (team.projects or name in _SHOW_THE_CONNECTION):
        if operation not in (GET_MEMORY, SHOW):  # these read the own copy, and so work while the server is away
            request = with_team_ids(context, team, request)
        if name in HANDLERS["connected"]:
            return HANDLERS["connected"][name](context, request, LOCAL_OWNER)
        if operation.team == "forwarded":
            return run_connected(context, operation, request)
    answer = run_operation(context, operation, HANDLERS["own store"][name], fields, LOCAL_OWNER)
    if team and isinstance(request, ForgetRequest):
        context.spool.scrub()
    return answer


def checked_request(operation: Operation[RequestT, Any], fields: object) -> RequestT:
    """Check a request's fields, and take on its caller's time zone."""
    given = fields if isinstance(fields, dict) else {}
    use_callers_zone(given.get("minutes_east"), _zone_named(given.get("time_zone")))
    try:
        return msgspec.convert(fields, operation.request)
    except (ValueError, RecursionError) as error:
        problem, _, field = str(error).partition(" - at `$.")
        name = field.strip("`") or "request"
        if long := re.fullmatch(r"Expected `(str|array).*` of length <= (\d+)", problem):
            unit = "characters" if long[1] == "str" else "entries"
            raise InputError(f"The limit for the {name} is {int(long[2]):,} {unit}. Send less.") from None
        raise InputError(f"The {name} is not valid: {problem}.") from None


def _zone_named(name: object) -> ZoneInfo | None:
    """Return the zone, or None if this machine does not know it. The caller's offset then counts."""
    try:
        return ZoneInfo(name) if isinstance(name, str) and len(name) < 100 else None
    except (KeyError, ValueError, OSError):
        return None
