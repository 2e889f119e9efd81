"""Forgets memories, with the words that they quote and everything that was derived from those words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.erased import erase_spans
from betterdb.core.lanes import LANES
from betterdb.core.records import BY_REQUEST, Memory, Span, Turn
from betterdb.derive.cards import drop_draft
from betterdb.ingest.storing import schedule_derivation
from betterdb.memories.forget.annotations import with_annotations
from betterdb.memories.forget.branches import erase_labels
from betterdb.memories.forget.selecting import Target, notes_match, targets_of
from betterdb.memories.forget.sources import by_turn, resting_on
from betterdb.memories.forget.trimming import trimmed_passages
from betterdb.recall.cards import card_id
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_TURNS_AT_ONCE = 500


@dataclass(frozen=True)
class Losses:
    removed: list[Memory]
    shortened: list[Memory]
    """Passages that lose some of their words, and keep their ids and state."""


def losses_of(store: Store, target: Target) -> Losses:
    """Return all that `erase` would take for a target. Nothing is changed."""
    removed = [memory for memory in target.memories if not memory.spans]
    derived = store.memories.derived(target.conversation)
    if removed or notes_match(store, target):
        removed += (memory for memory in derived if memory.kind == "summary")
    removed += resting_on(store, target.conversation, target.spans, derived)
    passages: dict[str, Memory] = {}
    shortened: dict[str, Memory] = {}
    for spans in _in_stretches(store, target.spans):
        turns = [erase_spans(turn, spans[turn.id], "") for turn in store.turns.get(list(spans)).values()]
        for passage, left in trimmed_passages(store, target.conversation, turns):
            if left is None:
                passages[passage.id] = passage
            elif left.text != passage.text:
                shortened[passage.id] = passage
    removed = [*passages.values(), *removed]
    removed += store.memories.digests_of([*(memory.id for memory in removed), *shortened]).values()
    return Losses(removed, list(shortened.values()))


def erase_memories(store: Store, memories: Sequence[Memory]) -> None:
    for target in with_annotations(store, targets_of(store, memories)):
        erase(store, target)


def erase(store: Store, target: Target) -> None:
    """Forget a target. Each step asks for its own purge, so a forget that was cut short leaves nothing half gone."""
    for spans in _in_stretches(store, target.spans):
        store.transact(partial(_erase_in_turns, store, target.conversation, spans))
    if target.memories or target.spans or target.is_whole or notes_match(store, target):
        store.transact(partial(_remove_memories, store, target))
    if target.labels:
        erase_labels(store, target.conversation, target.labelled, target.labels)


def write_erased_turns(
    store: Store, transaction: Transaction, conversation: Conversation, spans: Mapping[str, Sequence[Span]]
) -> None:
    """Erase spans from their turns and passages, and remove the derived memories that rest on them."""
    before = store.turns.get(list(spans), transaction).values()
    turns = [erase_spans(turn, spans[turn.id], conversation.owner) for turn in before]
    all_derived = store.memories.derived(conversation.pk, transaction)
    derived = resting_on(store, conversation.pk, [span for each in spans.values() for span in each], all_derived)
    passages = list(trimmed_passages(store, conversation.pk, turns, transaction))
    put = [left for _, left in passages if left]
    staying = [memory for memory in all_derived if memory not in derived]
    put += _without_lost_files(store, list(before), staying)
    emptied = [passage.id for passage, left in passages if left is None]
    store.turns.put(transaction, turns)
    store.sections.replace(transaction, conversation.pk, {})
    store.memories.forget(transaction, put=put, remove=emptied + [memory.id for memory in derived])
    _keep_settled_away(store, transaction, derived)
    _record_forget(store, transaction, conversation)


def _without_lost_files(store: Store, erased: Sequence[Turn], memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories that list a file which only the erased turns name, without it."""
    ids = {turn.id for turn in erased}
    if lost := {path for turn in erased for path in turn.files}:
        lost -= {path for turn in store.turns.all(erased[0].conversation) if turn.id not in ids for path in turn.files}
    return [
        replace(memory, files=tuple(path for path in memory.files if path not in lost), stale=(), renamed=())
        for memory in memories
        if lost.intersection(memory.files)
    ]


def _keep_settled_away(store: Store, transaction: Transaction, removed: Sequence[Memory]) -> None:
    """Mark what was closed, replaced or archived on request. Derived again, it would pass for current."""
    settled = (each for each in removed if each.closed or each.replaced_by or each.archived == BY_REQUEST)
    store.memories.mark_forgotten(transaction, [memory.id for memory in settled])


def drop_project_if_empty(store: Store, id: str) -> None:
    def drop(transaction: Transaction) -> None:
        project = store.catalog.project(id)
        store.catalog.watch_project(transaction, id)
        if project and not store.catalog.conversations(id, 1) and store.memories.is_empty(transaction, id):
            store.catalog.erase(transaction, project)
            store.memories.mark_forgotten(transaction, [id])
            store.purges.after_forget(transaction)

    store.transact(drop)


def _in_stretches(store: Store, spans: Sequence[Span]) -> Iterator[dict[str, list[Span]]]:
    """Group spans by turn, and neighbouring turns together: every passage between them is read."""
    grouped = by_turn(spans)
    stretches: defaultdict[int, dict[str, list[Span]]] = defaultdict(dict)
    for ids in batched(grouped, _TURNS_AT_ONCE):
        for turn in store.turns.get(ids).values():
            stretches[turn.position // _TURNS_AT_ONCE][turn.id] = grouped[turn.id]
    yield from stretches.values()


def _erase_in_turns(store: Store, conversation_id: str, spans: dict[str, list[Span]], transaction: Transaction) -> None:
    if conversation := store.catalog.conversation(conversation_id, transaction):
        write_erased_turns(store, transaction, conversation, spans)


def _remove_memories(store: Store, target: Target, transaction: Transaction) -> None:
    conversation = store.catalog.conversation(target.conversation, transaction)
    memories = [memory for memory in target.memories if not memory.spans]
    gone = {memory.id for memory in memories}
    summary = card_id(target.conversation)
    # A summary that went with some of its turns may be written again, from the others.
    for_good = gone - {summary} if (target.spans or target.words) and not target.is_named else gone
    store.memories.mark_forgotten(transaction, sorted(for_good))
    if conversation is None:
        store.purges.after_forget(transaction)
    else:
        texts = {memory.text for memory in memories}

        def is_forgotten(text: str) -> bool:
            return text in texts or bool(target.words and target.words.search(text))

        # The notes are edited, not dropped: asked again, a model would say the same in other words.
        saved = {} if target.is_whole else store.sections.get(conversation.pk)
        notes = {digest: each.without(is_forgotten, summary=summary in gone) for digest, each in saved.items()}
        store.sections.replace(transaction, conversation.pk, notes)
        gone.add(summary)  # it repeats its items
        _keep_settled_away(store, transaction, list(store.memories.get([summary], transaction).values()))
        _record_forget(store, transaction, conversation)
        if target.is_whole and not store.memories.passage_ids(conversation.pk):
            store.catalog.detach(transaction, conversation)
            for name in (name for name, lane in LANES.items() if lane.follows == "quiet"):
                store.backlogs[name].cancel(transaction, [conversation.pk])
    store.memories.forget(transaction, remove=sorted(gone))


def _record_forget(store: Store, transaction: Transaction, conversation: Conversation) -> None:
    conversation.forgets += 1
    drop_draft(store, transaction, conversation)
    store.catalog.save_conversation(transaction, conversation)
    schedule_derivation(store, transaction, conversation, store.clock())
    store.purges.after_forget(transaction)
