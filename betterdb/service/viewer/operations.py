"""What the page may ask for: some of the service's operations, and a few of its own that no other caller gets."""

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.base import ById, Request
from betterdb.core.operations.search import ListRequest
from betterdb.core.records import LOCAL_OWNER
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.dispatch import Operation, run_here, run_operation
from betterdb.service.viewer import activity, connected, conversations, lists, rules

# What the page uses and no more: nothing that reads or writes a file of the caller's choice, for one.
_BORROWED = (
    *("status", "projects", "search", "show", "history", "about", "list", "pinned", "log", "replay"),
    *("pin", "unpin", "archive", "restore", "update", "share", "close", "forget"),
)
_COST = Operation(activity.CostRequest, activity.cost, needs_store=False)
_ALONE = {
    # Unlike the service's own `show`, this is no use of the memory: walking down a list must not change ranks.
    "show": Operation(ById, lambda context, request, owner: reading.detail(context.store, request.id, owner)),
    "timeline": Operation(lists.TimelineRequest, lists.timeline),
    "threads": Operation(ListRequest, lists.threads),
    "entities": Operation(ListRequest, lists.entities),
    "conversation": Operation(conversations.ConversationRequest, conversations.conversation),
    "rules": Operation(rules.RulesRequest, rules.rules),
    "lanes": Operation(Request, activity.lanes),
    "cost": _COST,
}
_CONNECTED = {
    "timeline": Operation(lists.TimelineRequest, connected.timeline, needs_store=False),
    "threads": Operation(ListRequest, connected.threads, needs_store=False),
    "cost": _COST,
}


def run_for_page(context: Context, name: str, fields: object) -> object:
    if operation := (_CONNECTED if context.team else _ALONE).get(name):
        return run_operation(context, operation, fields, LOCAL_OWNER)
    if name in _BORROWED:
        return run_here(context, name, fields)
    raise NotFoundError(f"The viewer does not offer this{' while connected to a team' if context.team else ''}.")
