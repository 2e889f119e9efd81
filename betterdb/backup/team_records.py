"""A member's own records on a team's server: the server's pages of them, and how they become the machine's own."""

from collections.abc import Callable, Iterator

import msgspec

from betterdb.backup.entries import ExportEntry
from betterdb.backup.exporting import conversation_entries, saved_memories
from betterdb.core.operations.backup import OwnRecords
from betterdb.core.records import LOCAL_OWNER
from betterdb.store.exported import ExportedIds
from betterdb.store.store import Store

PAGE_ENTRIES = 2_000
"""A page ends with the conversation or memory that takes it to this size."""


def page(store: Store, owner: str, after: str) -> OwnRecords:
    """Return the owner's records that follow the position `after`, behind the projects that they are in."""
    entries: list[ExportEntry] = []
    next = None
    for position, part in _parts(store, owner, after):
        entries += part
        if len(entries) >= PAGE_ENTRIES:
            next = position
            break
    exported = ExportedIds(store.database)
    memories = (each.record for each in entries if each.type == "memory")
    exported.add(owner, [memory["id"] for memory in memories if memory["kind"] != "passage"])
    projects = sorted({each.record.get("project", "") for each in entries} - {""})
    first = [entry for id in projects for entry in _project(store, id)]
    if not after:
        markers = store.memories.markers(exported.of(owner))
        first += (ExportEntry("forgotten", {"id": id, "forgotten_at_ms": ms}) for id, ms in markers.items())
    return OwnRecords(entries=msgspec.to_builtins([*first, *entries]), next=next)


def as_local(fetch: Callable[[str], OwnRecords]) -> Iterator[ExportEntry]:
    """Yield the entries of all pages, as personal records of a machine's own user."""
    after: str | None = ""
    while after is not None:
        answer = fetch(after)
        for entry in msgspec.convert(answer.entries, list[ExportEntry]):
            record = {name: value for name, value in entry.record.items() if name not in ("scope", "author")}
            yield ExportEntry(entry.type, record | {"owner": LOCAL_OWNER} if "owner" in record else record)
        after = answer.next


def _parts(store: Store, owner: str, after: str) -> Iterator[tuple[str, list[ExportEntry]]]:
    """Yield conversations, and then saved memories, each with its position. Ids keep their order between pages."""
    for conversation in sorted(store.catalog.every_conversation(), key=lambda each: each.pk):
        if conversation.owner == owner and (position := f"conversation:{conversation.pk}") > after:
            yield position, list(conversation_entries(store, conversation, None))
    for memory in sorted(saved_memories(store, owner), key=lambda each: each.id):
        if (position := f"memory:{memory.id}") > after:
            yield position, [ExportEntry("memory", msgspec.to_builtins(memory))]


def _project(store: Store, id: str) -> Iterator[ExportEntry]:
    """Describe a project as a machine finds it: by its remote, which the server keeps in `path`, or by its name."""
    project = store.catalog.project(id)
    name, remote = (project.name, project.path.rpartition(" (")[0]) if project else ("unknown", "")
    yield ExportEntry("project", {"pk": id, "name": name, "remote": remote})
    yield ExportEntry("alias", {"alias": f"remote:{remote}" if remote else f"name:{name}", "project": id})
