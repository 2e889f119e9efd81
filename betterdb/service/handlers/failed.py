"""`failed`: lists the items that were set aside, and shows, replays or discards one."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.failed import FAILED, FailedItem, FailedItems, FailedRequest
from betterdb.host.events import log_event
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store import failed_items
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_TEAM = "team"
"""Stands for the lane of a batch that the team's server refused, which is a file in the spool."""


@handles(FAILED)
def failed(context: Context, request: FailedRequest, owner: str) -> FailedItems:
    if request.discard and (request.replay or request.id is None):
        raise InputError("To discard an item, give its id, and do not ask for a replay too.")
    refused = {file.stem: file for file in context.spool.refused()}
    items = [
        *set_aside_in(context.store),
        *(FailedItem(lane=_TEAM, id=id, error="The team's server refused it.") for id in refused),
    ]
    if request.id is not None:
        items = _with_id(items, request.id.strip())
    shows_text = request.id is not None and not (request.replay or request.discard)
    shown = [_described(context.store, item, refused, shows_text=shows_text) for item in items[: request.limit]]
    if request.discard:
        _discard(context, items, refused)
        return FailedItems(outcome="discarded", items=shown, total=len(items))
    if request.replay:
        for lane in {item.lane for item in items} - {_TEAM}:
            context.store.backlogs[lane].replay(request.id and items[0].id)
        context.spool.retry_refused([refused[item.id] for item in items if item.lane == _TEAM])
    return FailedItems(outcome="replayed" if request.replay else "listed", items=shown, total=len(items))


def set_aside_in(store: Store) -> list[FailedItem]:
    """List the lanes' items that were set aside, without their sessions."""
    return [
        FailedItem(lane=lane, id=id, error=error)
        for lane, backlog in store.backlogs.items()
        for id, error in backlog.failures(backlog.failed()).items()
    ]


def _with_id(items: list[FailedItem], id: str) -> list[FailedItem]:
    found = [item for item in items if item.id == id] or [item for item in items if id and item.id.startswith(id)]
    if not found:
        raise NotFoundError("No item with that id is set aside. `betterdb failed` lists those that are.")
    if len({item.id for item in found}) > 1:
        raise InputError("The ids of several items begin like that. Give more of the id.")
    return found


def _described(store: Store, item: FailedItem, refused: dict[str, Path], *, shows_text: bool) -> FailedItem:
    if item.lane == _TEAM:
        raw = refused[item.id].read_bytes()
        text = raw.decode(errors="replace") if shows_text else None
        return replace(item, session_id=failed_items.named_session(raw), text=text)
    text = failed_items.text_of(store, item.lane, item.id) if shows_text else None
    return replace(item, session_id=failed_items.session_of(store, item.lane, item.id), text=text)


def _discard(context: Context, items: list[FailedItem], refused: dict[str, Path]) -> None:
    if any(item.lane == "migrate" for item in items):  # nothing else would ever end the migration
        raise InputError("This item steers a migration. Replay it, or run `betterdb migrate-embeddings --cancel`.")
    for item in items:
        if item.lane == _TEAM:
            refused[item.id].unlink(missing_ok=True)
        else:
            context.store.transact(partial(_discard_from_lane, context.store, item))
        log_event("item_discarded", lane=item.lane, id=item.id)


def _discard_from_lane(store: Store, item: FailedItem, transaction: Transaction) -> None:
    if store.backlogs[item.lane].discard(transaction, item.id) and item.lane == "store":
        store.inbox.remove(transaction, item.id)
        store.purges.after_repeat(transaction)  # its text leaves Valkey's files too
