"""The extract lane: keeps each conversation's card in step with its turns, with no model."""

from functools import partial

from betterdb.core.batching import batched
from betterdb.derive.cards import is_at_work, update_parents, write_card
from betterdb.derive.material import read_draft
from betterdb.ingest.storing import QUIET_MS
from betterdb.store import keys
from betterdb.store.backlog import Claim
from betterdb.store.claims import work_on_each
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def extract_next(store: Store) -> bool:
    """Bring a few conversations' cards up to date. Return False if none is due."""
    return work_on_each(store, store.backlogs["extract"], partial(_update, store))


def schedule_missing_cards(store: Store) -> None:
    """Put the conversations of a store from before cards in the backlog, once. The latest come first."""
    if store.database.call("EXISTS", keys.CARDS_SCHEDULED):
        return
    latest_first = [each.pk for each in reversed(store.catalog.every_conversation()) if each.project]
    for later_ms, ids in enumerate(batched(latest_first, 100)):
        store.transact(partial(store.backlogs["extract"].add, ids=ids, due_ms=store.clock() + later_ms))
    store.database.call("SET", keys.CARDS_SCHEDULED, 1)


def _update(store: Store, claim: Claim, transaction: Transaction) -> None:
    backlog = store.backlogs["extract"]
    backlog.finish(transaction, claim)
    conversation = store.catalog.conversation(claim.ids[0], transaction)
    # What hooks report of a session's tools has no source, and its transcript says the same.
    if conversation is None or not conversation.project or (conversation.is_subagent and not conversation.source):
        return
    draft = read_draft(store, conversation.pk, store.drafts.get(conversation.pk, transaction))
    store.drafts.put(transaction, conversation, draft)
    if conversation.is_subagent:
        update_parents(store, transaction, conversation, draft.whole)
        return
    write_card(store, transaction, conversation, draft.whole)
    if is_at_work(store, conversation, draft.whole):  # if no reply comes, it was interrupted
        backlog.add(transaction, [conversation.pk], draft.whole.ended_at_ms + QUIET_MS)
