"""A card's items, which are memories of their own: open threads, and a model's facts."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.cards import Quote
from betterdb.core.ids import derive_id
from betterdb.core.kinds import FACT_KINDS, Kind
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.derive.from_turns import memory_from_turn
from betterdb.ingest.storing import derive_memory
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.terms import terms

EXTRACTOR = "extractor/1"
MODEL = "model/"
"""What `made_by` starts with for what a model wrote."""

_SAME_ITEM = 0.6


def item_id(conversation: str, kind: Kind, text: str) -> str:
    return derive_id(conversation, kind, *re.findall(r"\w+", text.casefold()))


def summary_parts(store: Store, conversation: str, transaction: Transaction | None = None) -> list[Memory]:
    derived = store.memories.derived(conversation, transaction, all=False)
    return [memory for memory in derived if memory.made_by.startswith((EXTRACTOR, MODEL))]


def passages_in_order(store: Store, conversation: str) -> Iterator[Memory]:
    """Yield the passages that were not taken back.

    They are listed by exchange, so a page is sorted up to its last exchange, which may go on in the next.
    """
    held: list[Memory] = []
    for ids in batched(store.memories.passage_ids(conversation), 500):
        held += (memory for memory in store.memories.get(ids).values() if not memory.is_taken_back)
        held.sort(key=lambda memory: (memory.exchange, memory.position, memory.spans[0].start))
        last = held[-1].exchange if held else 0
        yield from (memory for memory in held if memory.exchange < last)
        held = [memory for memory in held if memory.exchange == last]
    yield from held


def quoted_threads(store: Store, conversation: Conversation, quotes: Sequence[Quote]) -> list[Memory]:
    """Return the open threads that the conversation itself names. `position` keeps their order."""
    turns = store.turns.get([each.turn for each in quotes])
    return [
        memory_from_turn(
            store,
            conversation,
            turn,
            id=item_id(conversation.pk, "thread", quote.text),
            kind="thread",
            text=quote.text,
            tags=("open-thread",),
            made_by=EXTRACTOR,
            position=position,
        )
        for position, quote in enumerate(quotes)
        if (turn := turns.get(quote.turn)) and not (conversation.is_headless or turn.is_headless)
    ]


def noted_threads(store: Store, conversation: Conversation, texts: Sequence[str], made_by: str) -> list[Memory]:
    """Return the open threads that a model names. Their files, times and sources come from the transcript."""
    sources = _sources(store, conversation.pk, texts)
    return [
        derive_memory(
            conversation,
            id=item_id(conversation.pk, "thread", text),
            kind="thread",
            text=text,
            tags=("open-thread",),
            created_at_ms=source.created_at_ms if source else conversation.last_said_at_ms,
            stored_at_ms=store.clock(),
            branch=conversation.branch,
            commit=source.commit if source else "",
            files=source.files if source else (),
            passages=(source.id,) if source else (),
            made_by=made_by,
            position=position,
        )
        for position, (text, source) in enumerate(zip(texts, sources, strict=True))
        if not (conversation.is_headless or (source and source.is_headless))
    ]


def standing_facts(store: Store, transaction: Transaction, conversation: str) -> list[Memory]:
    """Return the facts that a model wrote from a conversation, less those whose turn was taken back."""
    facts = [each for each in summary_parts(store, conversation, transaction) if each.kind in FACT_KINDS]
    turns = store.turns.get([each.turn for each in facts if each.turn]).values()
    taken_back = {turn.id for turn in turns if turn.is_taken_back}
    return [each for each in facts if each.turn not in taken_back]


def replace_summary(store: Store, transaction: Transaction, conversation: Conversation, new: Sequence[Memory]) -> None:
    """Store a new summary with its items. What a user did to an item stays, even if it is now worded a little apart."""
    old = summary_parts(store, conversation.pk, transaction)
    items = [memory for memory in old if memory.kind != "summary"]
    # Only a forget takes a summary and leaves its items. Those stay as they are.
    follows_forget = len(items) == len(old) and any(memory.kind == "summary" for memory in new)
    settled = [memory for memory in items if follows_forget or memory.closed or memory.archived == BY_REQUEST]
    put = [
        replace(memory, project=conversation.project)
        for memory in new
        if (memory.turn and memory in old and memory.kind in FACT_KINDS)
        or all(memory.kind != other.kind or overlap(memory.text, other.text) < _SAME_ITEM for other in settled)
    ]
    kept = {memory.id for memory in (*put, *settled)}
    kept |= {memory.id for memory in old if memory.pinned or memory.replaced_by}
    store.memories.change(transaction, put=put, remove=[memory.id for memory in old if memory.id not in kept])
    if any(memory.kind == "summary" and not memory.card for memory in put):  # from an export of 0.1.0
        store.backlogs["extract"].add(transaction, [conversation.pk], store.clock())


def _sources(store: Store, conversation: str, texts: Sequence[str]) -> list[Memory | None]:
    """Find the latest passage that shares most terms with each text."""
    wanted = [set(terms(text)) for text in texts]
    best: list[tuple[int, Memory | None]] = [(1, None)] * len(texts)
    for passage in passages_in_order(store, conversation):
        words = set(terms(passage.text)) if texts else set()
        for at, sought in enumerate(wanted):
            if (shared := len(words & sought)) >= best[at][0]:
                best[at] = shared, passage
    return [passage for _, passage in best]


def overlap(one: str, other: str) -> float:
    """Return the share of their terms that two texts have in common."""
    a, b = set(terms(one)), set(terms(other))
    return len(a & b) / len(a | b) if a or b else 1.0
