"""What the page may ask for: some of the service's operations, and a few of its own that no other caller gets."""

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.base import ById, Operation, Request
from betterdb.core.operations.search import ListRequest
from betterdb.core.operations.table import OPERATIONS
from betterdb.core.records import LOCAL_OWNER
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here, run_operation
from betterdb.service.handlers import Handler
from betterdb.service.viewer import activity, connected, conversations, lists, rules


def _show(context: Context, request: ById, owner: str) -> object:
    """Read a memory without counting a use: walking down a list must not change ranks."""
    return reading.detail(context.store, request.id, owner)


_ALONE: dict[str, tuple[type[Request], Handler]] = {
    "show": (ById, _show),
    "timeline": (lists.TimelineRequest, lists.timeline),
    "threads": (ListRequest, lists.threads),
    "entities": (ListRequest, lists.entities),
    "conversation": (conversations.ConversationRequest, conversations.conversation),
    "rules": (rules.RulesRequest, rules.rules),
    "lanes": (Request, activity.lanes),
    "cost": (activity.CostRequest, activity.cost),
}
_CONNECTED: dict[str, tuple[type[Request], Handler]] = {
    "timeline": (lists.TimelineRequest, connected.timeline),
    "threads": (ListRequest, connected.threads),
    "show": (ById, connected.show),
}


def run_for_page(context: Context, name: str, fields: object) -> object:
    offered = _ALONE | _CONNECTED if context.team and context.team.projects else _ALONE
    if own := offered.get(name):
        operation = Operation(name, own[0], object, needs_store=name != "cost")
        return run_operation(context, operation, own[1], fields, LOCAL_OWNER)
    if name in OPERATIONS and OPERATIONS[name].in_viewer:
        return run_here(context, name, fields)
    raise NotFoundError("The viewer does not offer this.")
