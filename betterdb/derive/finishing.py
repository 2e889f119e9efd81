"""Closes the open threads that a later conversation has finished, whichever of the two is stored first."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.records import Memory, Visibility
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.conclusions import reports_work
from betterdb.text.sentences import sentences_in
from betterdb.text.unfinished import finishes

_THREADS_READ = 100
_CARDS_READ = 30


def close_finished_threads(store: Store, transaction: Transaction, summary: Memory) -> None:
    """Close the earlier threads of the same owner and project that this card finishes."""
    if reports := _reports(summary):
        threads = store.memories.newest(_visibility(summary), ["thread"], _THREADS_READ)
        ids = [each.id for each in threads if _is_finished(each, summary, reports)]
        finished = store.memories.get(ids, transaction).values()
        store.memories.update_state(transaction, [replace(each, closed=True) for each in finished])


def with_finished_closed(store: Store, items: Sequence[Memory]) -> list[Memory]:
    """Return new items, with the threads closed that a later card finishes."""
    if not any(each.kind == "thread" for each in items):
        return list(items)
    cards = store.memories.newest(_visibility(items[0]), ["summary"], _CARDS_READ)
    later = [(card, _reports(card)) for card in cards if card.conversation != items[0].conversation]
    return [replace(each, closed=any(_is_finished(each, *pair) for pair in later)) for each in items]


def _visibility(memory: Memory) -> Visibility:
    return Visibility(project=memory.project, owner=memory.owner)


def _reports(summary: Memory) -> list[str]:
    """Return what a card says was done. A conversation that changed nothing has only talked about it."""
    card = summary.card
    if card is None or not (summary.files or card.commits):
        return []
    said = (each.text for each in sentences_in(card.outcome))
    return [*(each.subject for each in card.commits), *filter(reports_work, said)]


def _is_finished(thread: Memory, summary: Memory, reports: Sequence[str]) -> bool:
    if thread.kind != "thread" or thread.closed or thread.pinned or thread.owner != summary.owner or not summary.card:
        return False
    if thread.conversation == summary.conversation or thread.created_at_ms >= summary.card.started_at_ms:
        return False
    return not finishes(summary.card.next, thread.text) and any(finishes(each, thread.text) for each in reports)
