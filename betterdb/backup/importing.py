"""Merges records into the store. What is there stays: what the source has forgotten goes only in a step of its own."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.backup.conversations import ConversationImport
from betterdb.backup.entries import Alias, Marker, QueuedItem, SectionNotes
from betterdb.backup.outcome import Added, Removals
from betterdb.backup.reading import Imported, ImportedMemory
from betterdb.backup.vectors import VectorImport
from betterdb.core.batching import batched
from betterdb.core.errors import InputError
from betterdb.core.records import Generation, Memory, ProjectLocation, Turn
from betterdb.memories.forget.erasing import drop_project_if_empty
from betterdb.memories.remembering import saved_id
from betterdb.providers.choice import Models
from betterdb.store.catalog import Conversation, Project
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_AT_ONCE = 300


class Import:
    """One import. Every step can be repeated, so one that was cut short is finished by running it again."""

    def __init__(self, store: Store, models: Models, report: Callable[[str], None]) -> None:
        self.added = Added(store)
        self.removals = Removals(store)
        self._store = store
        self._report = report
        self._is_whole = True
        self._vectors = VectorImport(store, models)
        self._projects = {"": ""}
        """From the source's ids to ours. A forgotten conversation has no project."""
        self._conversation: ConversationImport | None = None

    def report(self, problem: str) -> None:
        """Report a record that could not be read, and note that the import is not whole."""
        self._is_whole = False
        self._report(problem)

    def run(self, records: Iterable[Imported]) -> Iterator[None]:
        """Import the records, and yield after each batch."""
        for _, alike in itertools.groupby(records, key=_group):
            for page in batched(alike, _AT_ONCE):
                try:
                    self._add_batch(page)
                except InputError as error:
                    self._report(f"Entries were passed over: {error}.")
                yield
        self._end_conversation()
        self._drop_forgotten_projects()

    def remove_forgotten(self) -> tuple[int, int]:
        """After `run`, forget here what the source has forgotten. Return the numbers of memories and turns."""
        counts = self.removals.carry_out()
        self._drop_forgotten_projects()
        return counts

    def _drop_forgotten_projects(self) -> None:
        for project in self._store.memories.forgotten([id for id in self._projects.values() if id]):
            drop_project_if_empty(self._store, project)

    def _add_batch(self, page: Sequence[Imported]) -> None:
        memories = [each for each in page if isinstance(each, ImportedMemory)]
        match page[0]:
            case Generation() as generation:
                self._vectors.offer(generation)
            case Project() as project:
                self._projects[project.pk] = self._store.transact(partial(self._add_project, project))
            case Alias() as alias:
                self._store.transact(partial(self._store.catalog.add_alias, alias.alias, self._project(alias.project)))
            case Marker():
                self._add_markers({each.id: each.forgotten_at_ms for each in page if isinstance(each, Marker)})
            case Conversation() as conversation:
                self._end_conversation()
                conversation.project = self._project(conversation.project)
                self._conversation = ConversationImport(
                    self._store, conversation, self._vectors, self.added, self.removals
                )
            case Turn() as turn:
                self._importer_of(turn.conversation).add_turns([each for each in page if isinstance(each, Turn)])
            case SectionNotes() as section:
                self._importer_of(section.conversation).notes[section.section] = section.notes
            case ImportedMemory(memory) if memory.conversation:
                self._importer_of(memory.conversation).add_memories(memories)
            case ImportedMemory():
                self.added.memories |= self._store.transact(partial(self._add_saved, memories))
                self._vectors.put(memories)
            case QueuedItem() as item:
                self._store.inbox.push(item.text.encode())

    def _project(self, id: str) -> str:
        if id not in self._projects:
            raise InputError(f"the export lacks their project, {id}")
        return self._projects[id]

    def _importer_of(self, conversation: str) -> ConversationImport:
        if self._conversation is None or self._conversation.id != conversation:
            raise InputError(f"they do not follow their conversation, {conversation}")
        return self._conversation

    def _end_conversation(self) -> None:
        if conversation := self._conversation:
            self._conversation = None
            conversation.end(is_whole=self._is_whole)

    def _add_project(self, project: Project, transaction: Transaction) -> str:
        catalog = self._store.catalog
        catalog.watch_project(transaction, project.pk)
        location = ProjectLocation(name=project.name, path=project.path, remote=project.remote)
        known = catalog.project(project.pk) or catalog.find(location)
        if project.remote and not project.path and not (known and known.pk == project.pk):  # as a team's server has it
            by_name = known if known and not known.remote else None
            known = next((each for each in catalog.projects() if each.remote == project.remote), by_name)
        if known:
            return known.pk
        catalog.save_project(transaction, project)
        return project.pk

    def _add_markers(self, markers: dict[str, int]) -> None:
        store = self._store
        here = store.memories.get(list(markers))
        said_again = {id for id, each in here.items() if not each.conversation and each.created_at_ms > markers[id]}
        self.removals.markers |= {id: markers[id] for id in here if id not in said_again}
        known = store.memories.markers(list(markers))
        newer = {id: ms for id, ms in markers.items() if id not in here and ms > known.get(id, -1)}
        store.transact(lambda transaction: store.memories.put_markers(transaction, newer))
        # A project that was forgotten over there is not in the export, but may be left empty here.
        self._projects |= {id: id for id in store.catalog.names(markers) if id not in self._projects}

    def _add_saved(self, page: Sequence[ImportedMemory], transaction: Transaction) -> set[str]:
        store = self._store
        offered = [replace(each.memory, project=self._project(each.memory.project)) for each in page]
        # The same words, saved here, have another id if the project has.
        twins = {each.id: saved_id(each.owner, each.project, each.kind, each.text) for each in offered}
        ids = [*twins, *twins.values()]
        stored, markers = store.memories.get(ids, transaction), store.memories.markers(ids, transaction)

        def is_new(memory: Memory) -> bool:
            twin = stored.get(twins[memory.id])
            is_said_again = twin and twin.replaced_by and twin.created_at_ms < memory.created_at_ms
            names = (memory.id,) if is_said_again else (memory.id, twins[memory.id])
            return all(id not in stored and markers.get(id, -1) < memory.created_at_ms for id in names)

        new = {memory.id: memory for memory in offered if is_new(memory)}
        store.memories.change(transaction, put=list(new.values()))
        store.memories.mark_forgotten(transaction, [id for id in new if id in markers], forgotten=False)
        return set(new)


def _group(record: Imported) -> object:
    """Return the key by which records are batched. One that is written alone gets a key of its own."""
    match record:
        case Marker():
            return "markers"
        case Turn():
            return "turns", record.conversation
        case ImportedMemory(memory):
            return "memories", memory.conversation, memory.project
    return object()
