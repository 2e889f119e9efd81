"""Turns notes on a conversation into memories: the summary, and its decisions, patterns and open threads."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.ids import derive_id
from betterdb.core.kinds import Kind
from betterdb.core.notes import Notes
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.ingest.storing import derive_memory
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.terms import terms

EXTRACTOR = "extractor/1"
MODEL = "model/"
"""What `made_by` starts with for a model's summary."""

_FILES_SHOWN = 20
_PASSAGES_LISTED = 200
_SAME_ITEM = 0.6


def summary_id(conversation: str) -> str:
    return derive_id(conversation, "summary")


def summary_parts(store: Store, conversation: str, transaction: Transaction | None = None) -> list[Memory]:
    derived = store.memories.derived(conversation, transaction)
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


def build_summary(store: Store, conversation: Conversation, notes: Notes, made_by: str) -> list[Memory]:
    """Return the summary, then its items. Files, branch, times and sources come from the transcript."""
    items: list[tuple[Kind, str, str]] = [
        *(("decision", each.text, "decision") for each in notes.decisions if each.status == "done"),
        *(("pattern", text, "pattern") for text in notes.patterns),
        *(("thread", text, "open-thread") for text in notes.open_threads),
    ]
    ids = [derive_id(conversation.pk, kind, *re.findall(r"\w+", text.casefold())) for kind, text, _ in items]
    sources, passages = _sources(store, conversation.pk, [text for _, text, _ in items])
    forgotten = store.memories.forgotten([summary_id(conversation.pk), *ids])
    common = {"stored_at_ms": store.clock(), "branch": conversation.branch, "made_by": made_by}
    memories = {
        id: derive_memory(
            conversation,
            id=id,
            kind=kind,
            text=text,
            tags=(tag,),
            created_at_ms=source.created_at_ms if source else conversation.last_said_at_ms,
            commit=source.commit if source else "",
            files=source.files if source else (),
            passages=(source.id,) if source else (),
            **common,
        )
        for id, (kind, text, tag), source in zip(ids, items, sources, strict=True)
        if not (conversation.is_headless or (source and source.is_headless))
    }
    standing = (turn for turn in store.turns.all(conversation.pk) if not turn.is_taken_back)
    edits = Counter(path for turn in standing if turn.changes_files for path in turn.files)
    files = tuple(path for path, _ in edits.most_common(_FILES_SHOWN))
    hidden = {memories[id].text for id in forgotten if id in memories}
    tags = (*(tag for _, _, tag in items), *("problem" for _ in notes.problems_solved))
    summary = derive_memory(
        conversation,
        id=summary_id(conversation.pk),
        kind="summary",
        text="\n".join(_lines(notes, hidden, files)),
        tags=tuple(dict.fromkeys(tags)),
        created_at_ms=conversation.last_said_at_ms,
        files=files,
        is_headless=conversation.is_headless,
        passages=tuple(passages[:: len(passages) // _PASSAGES_LISTED + 1]),
        **common,
    )
    return [memory for memory in (summary, *memories.values()) if memory.id not in forgotten and passages]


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
        if all(memory.kind != other.kind or _overlap(memory.text, other.text) < _SAME_ITEM for other in settled)
    ]
    kept = {memory.id for memory in (*put, *settled)}
    kept |= {memory.id for memory in old if memory.pinned or memory.replaced_by}
    store.memories.change(transaction, put=put, remove=[memory.id for memory in old if memory.id not in kept])


def _lines(notes: Notes, hidden: set[str], files: Sequence[str]) -> Iterator[str]:
    yield notes.gist
    lists = {
        "Decisions": [f"[{each.status}] {each.text}" for each in notes.decisions if each.text not in hidden],
        "Patterns": [text for text in notes.patterns if text not in hidden],
        "Problems solved": [f"{each.problem} → {each.resolution}" for each in notes.problems_solved],
        "Open threads": [text for text in notes.open_threads if text not in hidden],
    }
    for title, entries in lists.items():
        if entries:
            yield f"{title}:"
            yield from (f"- {entry}" for entry in entries)
    if files:
        yield f"Files changed: {', '.join(files)}"


def _sources(store: Store, conversation: str, texts: Sequence[str]) -> tuple[list[Memory | None], list[str]]:
    """Find the latest passage that shares most terms with each text. Also return all the passages' ids."""
    wanted = [set(terms(text)) for text in texts]
    best: list[tuple[int, Memory | None]] = [(1, None)] * len(texts)
    ids = []
    for passage in passages_in_order(store, conversation):
        ids.append(passage.id)
        words = set(terms(passage.text)) if texts else set()
        for at, sought in enumerate(wanted):
            if (shared := len(words & sought)) >= best[at][0]:
                best[at] = shared, passage
    return [passage for _, passage in best], ids


def _overlap(one: str, other: str) -> float:
    a, b = set(terms(one)), set(terms(other))
    return len(a & b) / len(a | b) if a or b else 1.0
