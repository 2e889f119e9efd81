"""Text that is on its way to the store, and that a forget is about.

Such an item is stored out of turn, so that it is forgotten like anything else and leaves its markers.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.erased import erase_spans, whole_span
from betterdb.core.errors import InputError, OutageError
from betterdb.core.records import LOCAL_OWNER, Batch, Memory, Origin, Turn
from betterdb.ingest import items
from betterdb.ingest.origins import CLIENT, origin_of, owner_of
from betterdb.ingest.placing import place_pushed_turns
from betterdb.ingest.private_words import without_earlier_private_words
from betterdb.ingest.queue_switches import switched_off
from betterdb.ingest.repeats import Comparison, unplaced_turn
from betterdb.ingest.storing import destination, store_item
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
    earlier: tuple[bytes, ...] = ()
    """Items of its session that wait before it. They are stored first, to keep the order."""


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
        return [turn for turn in offered if selection.matches(turn.said_at_ms, turn.text, *turn.files, *turn.tags)]

    def unreadable(text: str) -> bool:
        """Match project and session by name. Such an item has no time that can be trusted, so no period matches."""
        if selection.owner not in (LOCAL_OWNER, _named_owner(store, text)):
            return False
        is_named = all(f'"{name}"' in text for name in (project_name, selection.conversation) if name)
        return is_named and not selection.has_period and selection.matches(0, text, text.replace("\\n", "\n"))

    return PendingFilter(turns, unreadable)


def filter_for_switches(store: Store) -> PendingFilter:
    """Match the pushed text that memory is off for. Stored now, it leaves only markers."""
    return PendingFilter(
        turns=lambda origin, turns: switched_off(store, origin, turns) if origin.client == CLIENT else [],
        unreadable=lambda _: False,
    )


def find_pending(store: Store, spool: Path, pending_filter: PendingFilter) -> list[Pending]:
    """Return the matching items, the oldest first. It looks in the order in which they travel, so none slips past."""
    spooled = []
    for file in sorted(spool.glob("*.json")):
        with contextlib.suppress(FileNotFoundError):
            if _matches(store, raw := file.read_bytes(), pending_filter):
                spooled.append(Pending(raw, file))
    queued = list(store.inbox.newest_first())
    waiting = _with_earlier(store, [*store.inbox.admitted(), *reversed(queued)], pending_filter)
    found: dict[tuple[bytes, Path | None], Pending] = {}
    for each in (*waiting, *spooled):
        found.setdefault((each.raw, each.file), each)
    return list(found.values())


def store_or_strip(store: Store, pending: Pending, pending_filter: PendingFilter) -> None:
    """Take the item out of the queue and store it now, or if that fails, queue it again without the matching turns."""
    raw = pending.raw
    ids = [item_id(raw), *store.inbox.ids_of(raw)]

    for earlier in pending.earlier:
        with contextlib.suppress(Exception):  # it stays queued, and a worker reports what is wrong with it
            _store_early(store, earlier)
    found: tuple[Batch | items.PushedItem, Origin] | None = None

    def store_now(transaction: Transaction) -> None:
        if found:
            store_item(store, transaction, ids[-1], *found)
        _discard(store, transaction, ids, raw)

    def strip(transaction: Transaction) -> None:
        _discard(store, transaction, ids, raw)
        if found:
            _requeue_rest(store, transaction, _as_batch(store, transaction, *found), pending_filter)

    with contextlib.suppress(InputError, RecursionError):  # one that cannot be read goes whole
        item = items.parse_item(raw)
        found = item, destination(store, item)
    try:
        store.transact(store_now)
    except OutageError:
        raise
    except Exception:  # whatever got it set aside
        store.transact(strip)
    if pending.file:
        pending.file.unlink(missing_ok=True)


def _named_owner(store: Store, text: str) -> str:
    with contextlib.suppress(InputError):
        return owner_of(store, items.named_meta(text.encode()))
    return LOCAL_OWNER


def _with_earlier(store: Store, oldest_first: Sequence[bytes], pending_filter: PendingFilter) -> Iterator[Pending]:
    """Yield the matching items, each with the others of its session that it would pass."""
    waiting: defaultdict[tuple[str, ...], list[bytes]] = defaultdict(list)
    for raw in oldest_first:
        meta = items.named_meta(raw)
        session = meta.team, meta.person, meta.project, meta.session_id
        if _matches(store, raw, pending_filter):
            yield Pending(raw, earlier=tuple(waiting.pop(session, ())))
        elif meta.session_id:
            waiting[session].append(raw)


def _store_early(store: Store, raw: bytes) -> None:
    """Store an item ahead of its turn, unless a worker has done so."""
    id, item = item_id(raw), items.parse_item(raw)
    origin = destination(store, item)

    def write(transaction: Transaction) -> None:
        store.catalog.watch_conversation(transaction, origin.conversation)
        if store.inbox.holds(id):
            store.inbox.remove(transaction, id)
            store.backlogs["store"].cancel(transaction, [id])
        elif not store.inbox.withdraw_once(transaction, raw):
            return
        store_item(store, transaction, id, item, origin)
        if items.was_redacted(raw):
            store.purges.after_repeat(transaction)

    store.transact(write)


def _matches(store: Store, raw: bytes, pending_filter: PendingFilter) -> bool:
    try:
        item = items.parse_item(raw)
        if isinstance(item, Batch):
            return bool(pending_filter.turns(item.origin, item.turns))
        origin = origin_of(store, item)
    except (InputError, RecursionError):
        return pending_filter.unreadable(items.redact_item(raw).decode())
    as_pushed = [unplaced_turn(each, item, origin.conversation, "", store.clock()) for each in item.messages]
    return bool(pending_filter.turns(origin, [*as_pushed, *Comparison(store, item, origin.conversation).turns()[0]]))


def _requeue_rest(store: Store, transaction: Transaction, batch: Batch, pending_filter: PendingFilter) -> None:
    matching = {turn.id: turn for turn in pending_filter.turns(batch.origin, batch.turns)}
    if batch.origin.client == CLIENT:  # a batch is not held to the switches again
        matching |= {turn.id: turn for turn in switched_off(store, batch.origin, batch.turns)}
    stored = store.turns.get(list(matching), transaction)
    new = [turn for turn in matching.values() if turn.id not in stored]
    store.turns.put(transaction, [erase_spans(turn, [whole_span(turn)], batch.origin.owner) for turn in new])
    rest = tuple(turn for turn in batch.turns if turn.id not in matching)
    store.inbox.push_in_transaction(transaction, msgspec.json.encode(replace(batch, turns=rest)))


def _as_batch(store: Store, transaction: Transaction, item: Batch | items.PushedItem, origin: Origin) -> Batch:
    if isinstance(item, Batch):
        return item
    item = without_earlier_private_words(store, transaction, item)
    offered, stored = Comparison(store, item, origin.conversation).turns()
    known = {turn.id for turn in stored}
    new = place_pushed_turns([*stored, *(turn for turn in offered if turn.id not in known)], stored)[len(stored) :]
    return Batch(format=1, origin=origin, turns=tuple(new), ended=True)


def _discard(store: Store, transaction: Transaction, ids: Sequence[str], raw: bytes) -> None:
    store.inbox.withdraw(transaction, raw)
    for id in ids:
        store.inbox.remove(transaction, id)
    store.backlogs["store"].cancel(transaction, ids)
    store.purges.after_repeat(transaction)
