"""Forgets memories, with the words that they quote and everything that was derived from those words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from betterdb.core.batching import batched
from betterdb.core.erased import erase_spans
from betterdb.core.lanes import LANES
from betterdb.core.records import Memory, Span, Turn
from betterdb.derive.summaries import summary_id
from betterdb.ingest.storing import rewrite_turns, schedule_derivation
from betterdb.memories.forget.selecting import Target, targets_of
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_TURNS_AT_ONCE = 500


def erase_memories(store: Store, memories: Sequence[Memory]) -> None:
    for target in targets_of(store, memories):
        erase(store, target)


def erase(store: Store, target: Target) -> None:
    """Forget a target. Each step asks for its own purge, so a forget that was cut short leaves nothing half gone."""
    for spans in _in_stretches(store, target.spans):
        store.transact(partial(_erase_in_turns, store, target.conversation, spans))
    store.transact(partial(_remove_memories, store, target))


def write_erased_turns(
    store: Store, transaction: Transaction, conversation: Conversation, turns: Sequence[Turn]
) -> None:
    """Store turns with newly erased text. All that was derived from the conversation is made again from the rest."""
    rewrite_turns(store, transaction, conversation, turns)
    store.sections.replace(transaction, conversation.pk, {})
    derived = store.memories.derived(conversation.pk, transaction)
    store.memories.change(transaction, remove=[memory.id for memory in derived])
    # Made again, what was closed or replaced would pass for current.
    settled = [each.id for each in derived if each.kind != "summary" and (each.closed or each.replaced_by)]
    store.memories.mark_forgotten(transaction, settled)
    _record_forget(store, transaction, conversation)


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
    """Group spans by turn, and neighbouring turns together: everything between them is cut again."""
    by_turn: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_turn[span.turn].append(span)
    stretches: defaultdict[int, dict[str, list[Span]]] = defaultdict(dict)
    for ids in batched(by_turn, _TURNS_AT_ONCE):
        for turn in store.turns.get(ids).values():
            stretches[turn.position // _TURNS_AT_ONCE][turn.id] = by_turn[turn.id]
    yield from stretches.values()


def _erase_in_turns(store: Store, conversation_id: str, spans: dict[str, list[Span]], transaction: Transaction) -> None:
    if conversation := store.catalog.conversation(conversation_id, transaction):
        turns = store.turns.get(list(spans), transaction).values()
        erased = [erase_spans(turn, spans[turn.id], conversation.owner) for turn in turns]
        write_erased_turns(store, transaction, conversation, erased)


def _remove_memories(store: Store, target: Target, transaction: Transaction) -> None:
    conversation = store.catalog.conversation(target.conversation, transaction)
    memories = [memory for memory in target.memories if not memory.spans]
    gone = {memory.id for memory in memories}
    summary = summary_id(target.conversation)
    # A summary that went with some of its turns may be written again, from the others.
    for_good = gone - {summary} if target.spans and not target.is_named else gone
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
        _record_forget(store, transaction, conversation)
        if target.is_whole and not store.memories.passage_ids(conversation.pk):
            store.catalog.detach(transaction, conversation)
            for name in (name for name, lane in LANES.items() if lane.follows == "quiet"):
                store.backlogs[name].cancel(transaction, [conversation.pk])
    store.memories.change(transaction, remove=sorted(gone))


def _record_forget(store: Store, transaction: Transaction, conversation: Conversation) -> None:
    conversation.forgets += 1
    store.catalog.save_conversation(transaction, conversation)
    schedule_derivation(store, transaction, conversation, store.clock())
    store.purges.after_forget(transaction)
