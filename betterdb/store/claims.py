"""Works through a backlog, and decides whom a failure is to be blamed on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from betterdb.core.errors import BetterDBError, InputError, OutageError
from betterdb.host.events import log_fault
from betterdb.host.logs import describe_error
from betterdb.store.backlog import Backlog, Claim
from betterdb.store.database import Command, Transaction
from betterdb.store.failed_items import session_of
from betterdb.store.store import Store

_CLAIMED_AT_ONCE = 8


def work_on_each(store: Store, backlog: Backlog, write: Callable[[Claim, Transaction], None]) -> bool:
    """As `work_once`, with a transaction for each item. A few are claimed at once, as a claim is a synced write."""

    def handle(claim: Claim) -> None:
        for id in claim.ids:
            store.transact(partial(write, replace(claim, ids=[id])))

    return work_once(store, backlog, handle, most=_CLAIMED_AT_ONCE)


def work_once(
    store: Store,
    backlog: Backlog,
    handle: Callable[[Claim], object],
    *,
    most: int = 1,
    after: Sequence[Command] = (),
    on_set_aside: Callable[[Transaction, Claim], None] | None = None,
) -> bool:
    """Claim what is due and hand it to `handle`, which finishes it. Return False if nothing was due.

    An outage gives the items back and is raised. `InputError` sets them aside at once, and any other error after a
    few tries.
    """

    def set_aside(transaction: Transaction, claim: Claim, reason: str) -> None:
        backlog.set_aside(transaction, claim, reason)
        if on_set_aside:
            on_set_aside(transaction, claim)

    claim = backlog.claim(most, after)
    if claim is None:
        return False
    try:
        if claim.kills_workers:
            raise InputError("Every worker that took this item died.")
        handle(claim)
    except OutageError:
        backlog.release(claim)
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, BetterDBError) else describe_error(error)
        if isinstance(error, InputError) or claim.is_last_try:
            store.transact(lambda transaction: set_aside(transaction, claim, reason))
            for id in claim.ids:
                session = session_of(store, backlog.lane, id)
                log_fault("item_set_aside", lane=backlog.lane, id=id, session=session, error=reason)
        else:
            log_fault("items_to_retry", lane=backlog.lane, ids=claim.ids, error=reason)
            backlog.retry_later(claim)
    finally:
        backlog.stop_renewing()
    return True
