"""A member's own records on a team's server: the server's pages of them, and how they become the machine's own."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import msgspec

from betterdb.backup.entries import ExportEntry
from betterdb.backup.exporting import conversation_entries, saved_memories
from betterdb.core.ids import derive_id
from betterdb.core.operations.backup import OwnRecords
from betterdb.core.records import BY_REQUEST, ERASED, LOCAL_OWNER
from betterdb.store.catalog import Conversation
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


def as_local(fetch: Callable[[str], OwnRecords], store: Store, sent: Mapping[str, str]) -> Iterator[ExportEntry]:
    """Yield the entries of all pages, as personal records of the user of the machine's own `store`.

    Of what both stores have, an export is to hold one copy. A conversation is left out here if it adds nothing. The
    saved memories in `sent`, from the own id to the server's, are yielded here alone: the server's copy, or the own.
    """
    own, seen = store.catalog.every_conversation(), set()
    after: str | None = ""
    while after is not None:
        answer = fetch(after)
        entries = msgspec.convert(answer.entries, list[ExportEntry])
        doubles = _doubles(store, own, entries)
        for entry in (each for each in entries if _conversation_of(each) not in doubles):
            seen.add(entry.record["id"] if entry.type == "memory" else "")
            record = {name: value for name, value in entry.record.items() if name not in ("scope", "author")}
            yield ExportEntry(entry.type, record | {"owner": LOCAL_OWNER} if "owner" in record else record)
        after = answer.next
    for memory in store.memories.get([id for id, copy in sent.items() if copy not in seen]).values():
        yield ExportEntry("memory", msgspec.to_builtins(memory))


def _doubles(store: Store, own: Sequence[Conversation], entries: Sequence[ExportEntry]) -> set[str]:
    """Return a page's conversations whose every turn, and every mark of the user's, the own store has too."""
    doubles = set()
    for id, group in itertools.groupby(entries, key=_conversation_of):
        head, *rest = group
        owner = head.record.get("owner")
        same_session = (each for each in own if id and each.session_id == head.record["session_id"])
        if twin := next((each for each in same_session if derive_id(owner, each.pk) == id), None):
            ours = list(conversation_entries(store, twin, None))
            if _turns(rest, lambda id: id) <= _turns(ours, partial(derive_id, owner)) and _marks(rest) <= _marks(ours):
                doubles.add(id)
    return doubles


def _conversation_of(entry: ExportEntry) -> str:
    return str(entry.record.get("pk" if entry.type == "conversation" else "conversation", ""))


def _turns(entries: Sequence[ExportEntry], id_on_server: Callable[[str], str]) -> set[tuple[object, ...]]:
    """Describe each turn. The server has one that was partly forgotten here without its gaps."""
    turns = (each.record for each in entries if each.type == "turn")
    return {(id_on_server(t["id"]), t["text"].replace(ERASED, "").strip(), t.get("is_taken_back")) for t in turns}


def _marks(entries: Sequence[ExportEntry]) -> set[tuple[object, ...]]:
    memories = (each.record for each in entries if each.type == "memory")
    marked = ((m["text"], m.get("pinned"), m.get("closed"), m.get("archived") == BY_REQUEST) for m in memories)
    return {each for each in marked if any(each[1:])}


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
