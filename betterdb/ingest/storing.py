"""The store step: keeps an item's turns, and cuts them into passages that keyword search finds at once."""

import contextlib
import itertools
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.erased import erase_spans, fingerprint, is_erased, whole_span, with_erasures_of
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.lanes import LANES
from betterdb.core.records import ERASED, LOCAL_OWNER, Batch, Memory, Origin, Turn
from betterdb.core.redaction import REDACTED
from betterdb.core.times import MINUTE_MS
from betterdb.host.events import log_event
from betterdb.ingest import items
from betterdb.ingest.annotation_filter import admit_annotations, of_erased_parents
from betterdb.ingest.arrival import said_by
from betterdb.ingest.origins import origin_of, with_team_project
from betterdb.ingest.placing import place_new_turns, place_pushed_turns, shifted
from betterdb.ingest.private_words import without_earlier_private_words
from betterdb.ingest.queue_switches import switched_off
from betterdb.ingest.repeats import Comparison
from betterdb.store.backlog import Claim
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.inbox import SET_ASIDE
from betterdb.store.store import Store
from betterdb.store.turns import Shift
from betterdb.text.passages import CUTTER, Passage, cut

QUIET_MS = 5 * MINUTE_MS
"""A conversation that has not ended is summarized once nothing was said for this long."""

_FILES_PER_PASSAGE = 30
_IGNORED_LOGGED = 10
_CLIENTS_WITHOUT_IDS = ("codex", "plain")


def store_next(store: Store) -> bool:
    """Store one item. Return False if none is waiting."""

    def keep_redacted(transaction: Transaction, claim: Claim) -> None:
        if raw := store.inbox.item(claim.ids[0]):
            store.inbox.replace(transaction, claim.ids[0], items.redact_item(raw))
            if items.was_redacted(raw):
                store.purges.after_repeat(transaction)
            with contextlib.suppress(InputError, RecursionError):
                if isinstance(item := items.parse_item(raw), Batch):
                    store.inbox.count_in_receipt(transaction, item.receipt, claim.ids[0], SET_ASIDE)
                elif (kept := without_earlier_private_words(store, transaction, item)) != item:
                    store.inbox.replace(transaction, claim.ids[0], items.encode_pushed(kept))
                    store.purges.after_repeat(transaction)

    handle, admission = partial(_store_item, store), store.inbox.admission()
    return work_once(store, store.backlogs["store"], handle, after=[admission], on_set_aside=keep_redacted)


def _store_item(store: Store, claim: Claim) -> None:
    id = claim.ids[0]
    raw = store.inbox.item(id)
    item = None if raw is None else items.parse_item(raw)
    was_redacted = raw is not None and items.was_redacted(raw, item)
    origin = item and destination(store, item)

    def write(transaction: Transaction) -> dict[str, object] | None:
        outcome = None
        if item and origin:
            store.catalog.watch_conversation(transaction, origin.conversation)
            if store.inbox.holds(id):  # or else a worker that took over our lease has stored it
                outcome = store_item(store, transaction, id, item, origin)
        if was_redacted:  # its producer wrote it to Valkey's files as it was
            store.purges.after_repeat(transaction)
        store.inbox.remove(transaction, id)
        store.backlogs["store"].finish(transaction, claim)
        return outcome

    if (outcome := store.transact(write)) and origin:
        log_event("item_stored", session=origin.session_id, id=id, client=origin.client, **outcome)


def destination(store: Store, item: Batch | items.PushedItem) -> Origin:
    """Return the origin to store an item under. Call it outside any transaction."""
    return item.origin if isinstance(item, Batch) else with_team_project(store, origin_of(store, item))


def store_item(
    store: Store, transaction: Transaction, id: str, item: Batch | items.PushedItem, origin: Origin
) -> dict[str, object]:
    """Store an item, and return what the log is to say of it."""
    if isinstance(item, items.PushedItem):
        return store_pushed(store, transaction, item, origin)
    count = store_batch(store, transaction, item)
    store.inbox.count_in_receipt(transaction, item.receipt, id, count)
    return {"turns": count}


def store_pushed(store: Store, transaction: Transaction, item: items.PushedItem, origin: Origin) -> dict[str, object]:
    """Store a pushed item's new messages. One that is withheld leaves a marker, as a forgotten one does."""
    known = store.catalog.conversation(origin.conversation, transaction)
    as_pushed, item = item, without_earlier_private_words(store, transaction, item)
    offered, stored = Comparison(store, item, origin.conversation).turns()
    before = {turn.id: turn for turn in stored}
    placed = [turn for turn in place_pushed_turns(offered, stored) if turn != before.get(turn.id)]
    news = [turn for turn in placed if turn.id not in before or turn.text != before[turn.id].text]
    off = {turn.id for turn in switched_off(store, origin, news)}
    markers = [erase_spans(turn, [whole_span(turn)], origin.owner) for turn in news if turn.id in off - before.keys()]
    new = [turn for turn in news if turn.id not in off and turn.id not in before]
    changed = [
        replace(turn, text=before[turn.id].text) if turn.id in off else turn for turn in placed if turn.id in before
    ]
    store.turns.put(transaction, markers)
    if off or item != as_pushed or (known and known.forgets) or any(ERASED in turn.text for turn in offered):
        store.purges.after_repeat(transaction)
    if item.meta.person and origin.owner == LOCAL_OWNER:
        store.people.note_local(transaction, item.meta.person)
    count = store_batch(store, transaction, Batch(format=1, origin=origin, turns=tuple(new), ended=True), changed)
    counts = {"turns": count, "repeats": len(item.messages) - len(new) - len(markers), "withheld": len(markers)}
    if ignored := list(item.ignored[:_IGNORED_LOGGED]):
        store.inbox.note_ignored(transaction, ignored)
    return {**counts, **({"ignored": ignored} if ignored else {})}


def unforgotten(store: Store, transaction: Transaction, turns: Sequence[Turn], owner: str) -> list[Turn]:
    """Take out of turns what was forgotten under another id, as in a renamed copy, or with an annotation's turn."""
    fingerprints = [fingerprint(turn, owner) for turn in turns]
    twins = store.turns.erased_by_fingerprint(fingerprints)
    if twins:
        pairs = zip(turns, fingerprints, strict=True)
        turns = [with_erasures_of(turn, twins.get(digest, turn), owner) for turn, digest in pairs]
    orphans = of_erased_parents(store, transaction, turns, owner)
    if twins or orphans:
        store.purges.after_repeat(transaction)
    return [erase_spans(turn, [whole_span(turn)], owner) if turn.id in orphans else turn for turn in turns]


def store_batch(store: Store, transaction: Transaction, batch: Batch, changed: Sequence[Turn] = ()) -> int:
    """Upsert a batch's turns, and return how many are new. `changed` are stored ones that moved for them, or grew."""
    known = store.catalog.conversation(batch.origin.conversation, transaction)
    offered = {turn.id: turn for turn in _without_stored_copies(store, transaction, batch.turns)}
    stored = store.turns.get(list(offered), transaction)
    shift = store.turns.shift(batch.origin.conversation)
    new = [said_by(turn, store.clock()) for turn in offered.values() if turn.id not in stored]
    amended = [turn for id, old in stored.items() if (turn := _amended(old, shifted(offered[id], shift))) != old]
    twins = store.turns.erased_by_fingerprint([fingerprint(turn, batch.origin.owner) for turn in new])
    copies = store.turns.get([id for turn in batch.turns for id in turn.other_ids])
    repeated = stored | copies | {turn.id: turn for turn in twins.values()}
    new = admit_annotations(store, transaction, batch, known, new, repeated)
    removed = _removed(store, transaction, batch)
    stored |= {turn.id: turn for turn in removed}
    amended += removed
    if batch.is_for_annotations:
        amended = []
    if known and batch.origin.client in _CLIENTS_WITHOUT_IDS:
        new = _without_redacted_twins(store, transaction, new, shift)
    if any(ERASED in turn.text for turn in stored.values()):
        store.purges.after_repeat(transaction)
    kept = [
        turn for turn in unforgotten(store, transaction, [*amended, *new], batch.origin.owner) if not is_erased(turn)
    ]
    turns = [turn for turn in kept if turn.id in stored]
    new = [turn for turn in kept if turn.id not in stored]
    if changed:
        stored |= {turn.id: turn for turn in changed}
        turns = sorted([*new, *changed], key=lambda turn: turn.order)
    else:
        turns += place_new_turns(store, transaction, new, shift)
    if not turns:
        if known and known.project and batch.ended and known.revision != known.ended_at_revision:
            store.catalog.save_conversation(transaction, known.model_copy(update={"ended_at_revision": known.revision}))
            schedule_derivation(store, transaction, known, store.clock())
        return 0
    conversation = known or _new_conversation(store, transaction, batch.origin)
    if not conversation.project:  # it was forgotten, and goes on
        conversation.project = store.catalog.resolve(transaction, batch.origin.location).pk
        conversation.source = batch.origin.source
    store.catalog.note_written(transaction, batch.origin.location, conversation.pk)
    said = [turn for turn in turns if turn.role != "annotation"]
    has_ended = batch.ended or (not said and 0 < conversation.revision == conversation.ended_at_revision)
    conversation.revision += 1
    if said or not known:
        conversation.is_headless = _is_headless(store, known, said or turns, has_amended=bool(amended))
    if has_ended:
        conversation.ended_at_revision = conversation.revision
    if said and said[-1].said_at_ms >= conversation.last_said_at_ms:
        conversation.last_said_at_ms, conversation.branch = said[-1].said_at_ms, said[-1].branch
    store.catalog.save_conversation(transaction, conversation)
    rewrite_turns(store, transaction, conversation, turns, urgent=batch.live)
    schedule_derivation(store, transaction, conversation, store.clock() + (0 if has_ended else QUIET_MS))
    return sum(turn.id not in stored for turn in said)


def rewrite_turns(
    store: Store, transaction: Transaction, conversation: Conversation, turns: Sequence[Turn], *, urgent: bool = False
) -> None:
    """Write turns, and cut their exchanges again. The next exchange is cut again too: it draws on the one before."""
    first, last = min(turn.exchange for turn in turns), max(turn.exchange for turn in turns)
    current = {turn.id: turn for turn in (*store.turns.around(conversation.pk, first, last), *turns)}
    ordered = sorted(current.values(), key=lambda turn: turn.order)
    passages: list[Memory] = []
    before: list[Turn] = []
    for number, group in itertools.groupby(ordered, key=lambda turn: turn.exchange):
        exchange = list(group)
        if number >= first:
            changed = [path for turn in exchange if turn.changes_files for path in turn.files]
            passages += (
                _passage_memory(passage, conversation, changed, store.clock()) for passage in cut(exchange, before)
            )
        before = exchange
    kept = {passage.id for passage in passages}
    gone = [id for id in store.memories.passage_ids(conversation.pk, first, ordered[-1].position) if id not in kept]
    store.turns.put(transaction, turns)
    store.memories.change(transaction, put=passages, remove=gone, urgent=urgent)


def schedule_derivation(store: Store, transaction: Transaction, conversation: Conversation, due_ms: int) -> None:
    """Add a changed conversation to the lanes that derive from it. `due_ms` is when it will count as quiet."""
    for name, lane in LANES.items():
        if lane.follows == "any turn" or (lane.follows and not conversation.is_subagent):
            lane_due_ms = due_ms if lane.follows == "quiet" else store.clock()
            store.backlogs[name].add(transaction, [conversation.pk], lane_due_ms)


def derive_memory(conversation: Conversation, **fields: object) -> Memory:
    """Make a memory that has the conversation's origin."""
    origin = {name: getattr(conversation, name) for name in ("project", "owner", "session_id", "client", "source")}
    return Memory(conversation=conversation.pk, **origin, **fields)  # type: ignore[arg-type]


def _without_stored_copies(store: Store, transaction: Transaction, turns: Sequence[Turn]) -> list[Turn]:
    """Leave out the repeats that are stored under another of their ids."""
    other_ids = [id for turn in turns for id in turn.other_ids]
    copies = store.turns.get(other_ids, transaction) if other_ids else {}
    if any(ERASED in turn.text for turn in copies.values()):
        store.purges.after_repeat(transaction)
    return [
        replace(turn, other_ids=(), circumstances=None) for turn in turns if copies.keys().isdisjoint(turn.other_ids)
    ]


def _without_redacted_twins(store: Store, transaction: Transaction, turns: list[Turn], shift: Shift) -> list[Turn]:
    """Leave out turns that are stored as other rules redacted them. Their ids come from their text, and so differ."""
    if not turns:
        return []
    positions = [shifted(turn, shift).position for turn in turns]
    stored = store.turns.between(turns[0].conversation, min(positions), max(positions))
    by_place = {(turn.position, turn.step, turn.role, turn.source_time_ms): turn for turn in stored}
    kept = []
    for turn, position in zip(turns, positions, strict=True):
        twin = by_place.get((position, turn.step, turn.role, turn.source_time_ms))
        if twin is None or twin.id == turn.id or not _differ_by_redaction(turn.text, twin.text):
            kept.append(turn)
        elif ERASED in twin.text:
            store.purges.after_repeat(transaction)
    return kept


def _differ_by_redaction(text: str, other: str) -> bool:
    """Say whether one is redacted, and both agree up to the first thing that is redacted or erased."""
    shorter, longer = sorted((each.partition(REDACTED)[0].partition(ERASED)[0] for each in (text, other)), key=len)
    return (REDACTED in text or REDACTED in other) and longer.startswith(shorter)


def _amended(stored: Turn, turn: Turn) -> Turn:
    """Return a stored turn as a later reading updates it. A fork's repeat changes nothing.

    It keeps its place and time. What was forgotten stays so, and what was taken back too, in whatever order they come.
    """
    if turn.conversation != stored.conversation:
        return stored
    if (
        turn.role != "annotation"
        and turn.exchange == stored.exchange
        and turn.text != stored.text
        and ERASED not in stored.text
    ):
        stored = replace(stored, text=turn.text, files=turn.files)
    return replace(
        stored,
        is_taken_back=stored.is_taken_back or turn.is_taken_back,
        is_headless=stored.is_headless or turn.is_headless,
    )


def _removed(store: Store, transaction: Transaction, batch: Batch) -> list[Turn]:
    """Return the stored turns that a batch takes back, marked so. What a fork removes still stands in its parent."""
    stored = store.turns.get(list(batch.removed), transaction).values() if batch.removed else ()
    return [replace(turn, is_taken_back=True) for turn in stored if turn.conversation == batch.origin.conversation]


def _is_headless(store: Store, known: Conversation | None, turns: Sequence[Turn], *, has_amended: bool) -> bool:
    """Say whether no person takes part in a conversation, once it has these turns."""
    if not all(turn.is_headless for turn in turns):
        return False
    if known is None or known.is_headless:
        return True
    ids = {turn.id for turn in turns}
    return has_amended and all(
        turn.is_headless or turn.id in ids or is_erased(turn) for turn in store.turns.all(known.pk)
    )


def _new_conversation(store: Store, transaction: Transaction, origin: Origin) -> Conversation:
    return Conversation(
        pk=origin.conversation,
        project=store.catalog.resolve(transaction, origin.location).pk,
        owner=origin.owner,
        session_id=origin.session_id,
        client=origin.client,
        source=origin.source,
        is_subagent=origin.is_subagent,
    )


def _passage_memory(passage: Passage, conversation: Conversation, changed: Sequence[str], now_ms: int) -> Memory:
    first = passage.pieces[0]
    files = [*(path for piece in passage.pieces for path in piece.turn.files), *changed]
    return derive_memory(
        conversation,
        id=derive_id(first.turn.id, first.start),
        kind="passage",
        text=passage.text,
        context=passage.context,
        created_at_ms=first.turn.said_at_ms,
        stored_at_ms=now_ms,
        branch=first.turn.branch,
        commit=first.turn.commit,
        files=tuple(dict.fromkeys(files))[:_FILES_PER_PASSAGE],
        tags=tuple(dict.fromkeys(tag for piece in passage.pieces for tag in piece.turn.tags)),
        made_by=CUTTER,
        exchange=max(piece.turn.exchange for piece in passage.pieces),
        position=first.turn.position,
        spans=tuple(piece.span for piece in passage.pieces),
        roles=tuple(dict.fromkeys(piece.turn.role for piece in passage.pieces)),
        is_taken_back=first.turn.is_taken_back,
        is_headless=first.turn.is_headless,
    )
