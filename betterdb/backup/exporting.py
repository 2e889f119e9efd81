"""Lists everything in the store as export entries, whoever owns it: only a user of the store's own machine can ask."""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence

import msgspec

from betterdb.backup import entries
from betterdb.backup.entries import ExportEntry
from betterdb.core.batching import batched
from betterdb.core.records import Generation, Memory
from betterdb.core.times import to_iso
from betterdb.core.version import __version__
from betterdb.ingest.items import redact_item
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store

_PAGE = 500


def export_entries(
    store: Store, before: Iterable[ExportEntry] = (), after: Iterable[ExportEntry] = (), held_back: Container[str] = ()
) -> Iterator[ExportEntry]:
    """Yield a whole export: the store's entries, between those from elsewhere, which stand for those `held_back`."""
    now = to_iso(store.clock())
    header = entries.Header(format=entries.FORMAT, version=entries.VERSION, written_by=__version__, written_at=now)
    count = 0
    for entry in itertools.chain([_entry("header", header)], before, _entries(store, held_back), after):
        count += 1
        yield entry
    yield _entry("end", entries.End(count))


def saved_memories(store: Store, owner: str | None = None) -> list[Memory]:
    """Return the memories that come from no conversation, the oldest first."""
    saved = {
        memory.id: memory
        for partition in store.memories.partitions()
        if owner in (None, partition.owner)
        for ids in store.memories.ids(partition)
        for memory in store.memories.get(ids).values()
        if not memory.conversation
    }
    return sorted(saved.values(), key=lambda memory: (memory.created_at_ms, memory.id))


def _entries(store: Store, held_back: Container[str]) -> Iterator[ExportEntry]:
    # Read first: an item that is stored meanwhile is then exported twice, rather than not at all.
    items = [*reversed(list(store.inbox.newest_first())), *store.inbox.admitted()]
    if live := store.vectors.generations().live:
        yield _entry("embedder", live)
    for project in store.catalog.projects():
        yield ExportEntry("project", project.model_dump())
    for alias, id in sorted(store.catalog.aliases().items()):
        yield _entry("alias", entries.Alias(alias, id))
    for id, ms in store.memories.every_marker().items():
        yield _entry("forgotten", entries.Marker(id, ms))
    for conversation in store.catalog.every_conversation():
        yield from conversation_entries(store, conversation, live)
    yield from _memories(store, [each.id for each in saved_memories(store) if each.id not in held_back], live)
    for raw in dict.fromkeys(items):
        yield _entry("item", entries.QueuedItem(redact_item(raw).decode()))


def conversation_entries(store: Store, conversation: Conversation, live: Generation | None) -> Iterator[ExportEntry]:
    id = conversation.pk
    yield ExportEntry("conversation", conversation.model_dump())
    for turn in store.turns.all(id, annotations=True):
        yield _entry("turn", turn)
    for section, notes in sorted(store.sections.get(id).items()):
        yield _entry("notes", entries.SectionNotes(id, section, notes))
    derived = [memory.id for memory in store.memories.derived(id)]
    yield from _memories(store, [*store.memories.passage_ids(id), *derived], live)


def _memories(store: Store, ids: Sequence[str], live: Generation | None) -> Iterator[ExportEntry]:
    for page in batched(ids, _PAGE):
        memories = store.memories.get(page)
        vectors = store.vectors.get(live, list(memories)) if live else {}
        for id, memory in memories.items():
            yield ExportEntry("memory", msgspec.to_builtins(memory), vectors[id][1].tobytes() if id in vectors else b"")


def _entry(type: entries.Type, record: msgspec.Struct) -> ExportEntry:
    return ExportEntry(type, msgspec.to_builtins(record))
