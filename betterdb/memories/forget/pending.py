"""Text that is on its way to the store, and that a forget is about.

Such an item is stored out of turn, so that it is forgotten like anything else and leaves its markers.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.erased import erase_spans, whole_span
from betterdb.core.errors import InputError, OutageError
from betterdb.core.records import LOCAL_OWNER, Batch, Memory, Origin, Turn
from betterdb.ingest import items
from betterdb.ingest.storing import store_item
from betterdb.memories.forget.selecting import Selection
from betterdb.store.database import Transaction
from betterdb.store.inbox import item_id
from betterdb.store.store import Store


@dataclass(frozen=True)
class PendingFilter:
    """Picks out the pending text that a forget is about: of an item's turns, or in an item that cannot be read."""

    turns: Callable[[Origin, Sequence[Turn]], list[Turn]]
    unreadable: Callable[[str], bool]


@dataclass(frozen=True)
class Pending:
    raw: bytes
    file: Path | None = None


def filter_for_memories(memories: Sequence[Memory]) -> PendingFilter:
    ids = {span.turn for memory in memories for span in memory.spans}
    return PendingFilter(
        turns=lambda _, turns: [turn for turn in turns if turn.id in ids],
        unreadable=lambda text: any(id in text for id in ids),
    )


def filter_for_selection(store: Store, selection: Selection, project_name: str = "") -> PendingFilter:
    """Match what the selection covers. `project_name` also finds the items of a project that is not stored yet."""

    def turns(origin: Origin, offered: Sequence[Turn]) -> list[Turn]:
        project = None
        if selection.project is not None:
            known = store.catalog.conversation(origin.conversation)
            found = store.catalog.project(known.project) if known else None
            found = found or store.catalog.find(origin.location)
            project = found.pk if found else selection.project if origin.location.name == project_name else None
        if not selection.covers(origin.owner, project, origin.session_id):
            return []
        return [turn for turn in offered if selection.matches(turn.said_at_ms, turn.text, *turn.files)]

    def unreadable(text: str) -> bool:
        """Match project and session by name. Such an item has no time that can be trusted, so no period matches."""
        if selection.owner != LOCAL_OWNER:  # what a team's member sends is checked before it is queued
            return False
        is_named = all(f'"{name}"' in text for name in (project_name, selection.conversation) if name)
        return is_named and not selection.has_period and selection.matches(0, text, text.replace("\\n", "\n"))

    return PendingFilter(turns, unreadable)


def find_pending(store: Store, spool: Path, pending_filter: PendingFilter) -> list[Pending]:
    """Return the matching items, the oldest first. It looks in the order in which they travel, so none slips past."""
    spooled = []
    for file in sorted(spool.glob("*.json")):
        with contextlib.suppress(FileNotFoundError):
            if _matches(store, raw := file.read_bytes(), pending_filter):
                spooled.append(Pending(raw, file))
    queued = [Pending(raw) for raw in store.inbox.newest_first() if _matches(store, raw, pending_filter)]
    admitted = [Pending(raw) for raw in store.inbox.admitted() if _matches(store, raw, pending_filter)]
    return list(dict.fromkeys([*admitted, *reversed(queued), *spooled]))


def store_or_strip(store: Store, pending: Pending, pending_filter: PendingFilter) -> None:
    """Take the item out of the queue and store it now, or if that fails, queue it again without the matching turns."""
    raw = pending.raw
    ids = [item_id(raw), *store.inbox.ids_of(raw)]

    def store_now(transaction: Transaction) -> None:
        store_item(store, transaction, ids[-1], items.parse_item(raw))
        _discard(store, transaction, ids, raw)

    def strip(transaction: Transaction) -> None:
        _discard(store, transaction, ids, raw)
        with contextlib.suppress(InputError, RecursionError):  # one that cannot be read goes whole
            _requeue_rest(store, transaction, raw, pending_filter)

    try:
        store.transact(store_now)
    except OutageError:
        raise
    except Exception:  # whatever got it set aside
        store.transact(strip)
    if pending.file:
        pending.file.unlink(missing_ok=True)


def _matches(store: Store, raw: bytes, pending_filter: PendingFilter) -> bool:
    try:
        item = items.parse_item(raw)
    except (InputError, RecursionError):
        return pending_filter.unreadable(items.redact_item(raw).decode())
    if isinstance(item, Batch):
        return bool(pending_filter.turns(item.origin, item.turns))
    origin = items.origin_of(item)
    turns = [turn for turn, _ in items.unplaced_turns(item, origin.conversation, store.clock())]
    return bool(pending_filter.turns(origin, turns))


def _requeue_rest(store: Store, transaction: Transaction, raw: bytes, pending_filter: PendingFilter) -> None:
    batch = item if isinstance(item := items.parse_item(raw), Batch) else items.as_batch(item, store)
    matching = {turn.id: turn for turn in pending_filter.turns(batch.origin, batch.turns)}
    stored = store.turns.get(list(matching), transaction)
    new = [turn for turn in matching.values() if turn.id not in stored]
    store.turns.put(transaction, [erase_spans(turn, [whole_span(turn)], batch.origin.owner) for turn in new])
    rest = tuple(turn for turn in batch.turns if turn.id not in matching)
    store.inbox.push_in_transaction(transaction, msgspec.json.encode(replace(batch, turns=rest)))


def _discard(store: Store, transaction: Transaction, ids: Sequence[str], raw: bytes) -> None:
    store.inbox.withdraw(transaction, raw)
    for id in ids:
        store.inbox.remove(transaction, id)
    store.backlogs["store"].cancel(transaction, ids)
    store.purges.after_repeat(transaction)
