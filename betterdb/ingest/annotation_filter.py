"""Keeps out of the store the annotations that could bring back something forgotten."""

from collections.abc import Mapping, Sequence

from betterdb.core.annotations import is_recap, stored_parent
from betterdb.core.records import ERASED, Batch, Turn
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.store.turns import main_conversation


def of_erased_parents(store: Store, transaction: Transaction, turns: Sequence[Turn], owner: str) -> set[str]:
    """Return the ids of the annotations whose turn has lost words, in the store or among these."""
    parents = {turn.id: stored_parent(turn, owner) for turn in turns if turn.parent}
    if not parents:
        return set()
    stored = store.turns.get(sorted(set(parents.values())), transaction).values()
    erased = {turn.id for turn in (*turns, *stored) if ERASED in turn.text}
    return {id for id, parent in parents.items() if parent in erased}


def admit_annotations(
    store: Store,
    transaction: Transaction,
    batch: Batch,
    known: Conversation | None,
    new: Sequence[Turn],
    repeated: Mapping[str, Turn],
) -> list[Turn]:
    """Return the new turns without the annotations that may not be stored. `repeated` were stored before."""
    origin = batch.origin
    sources = {turn.conversation for turn in repeated.values()} - {origin.conversation}
    store.turns.note_sources(transaction, origin.conversation, sources)
    if origin.is_subagent:
        main = main_conversation(origin.client, origin.session_id, origin.owner)
        store.turns.note_sources(transaction, main, {origin.conversation} - {main})
    spoken = [turn for turn in new if turn.role != "annotation" and not batch.is_for_annotations]
    offered = [turn for turn in new if turn.role == "annotation"]
    if not offered:
        return spoken
    ids = sorted(sources | store.turns.sources(origin.conversation))
    related = (known, *(store.catalog.conversation(id, transaction) for id in ids))
    has_forgets = any(each and each.forgets for each in related) or any(ERASED in turn.text for turn in batch.turns)
    parents = store.turns.get([stored_parent(turn, origin.owner) for turn in offered if turn.parent], transaction)
    latest = store.turns.last(origin.conversation, 1) if has_forgets else []
    has_gaps = batch.is_for_annotations and any(not turn.step for turn in new)

    def is_admitted(turn: Turn) -> bool:
        if has_gaps and is_recap(turn):
            return False
        parent = parents.get(stored_parent(turn, origin.owner))
        if parent and parent.conversation != origin.conversation:  # a fork's repeat
            return False
        if turn.parent and parent is None:
            return not (batch.is_for_annotations or (has_forgets and is_recap(turn)))
        if not (spoken or (known and known.project)):
            return False
        # A forget could not reach the annotations of what was stored before it.
        is_late = (parent and parent.id in repeated) or any(turn.position < each.position for each in latest)
        return not (has_forgets and (is_recap(turn) or is_late))

    kept = {turn.id for turn in (*spoken, *filter(is_admitted, offered))}
    if has_forgets and any(turn.id not in kept for turn in offered):
        store.purges.after_repeat(transaction)
    return [turn for turn in new if turn.id in kept]
