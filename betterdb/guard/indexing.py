"""Keeps a project's doc memories in step with its files."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.ids import derive_id
from betterdb.core.operations.index import Document
from betterdb.core.records import Memory, ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.git.source_files import read_content, source_lines
from betterdb.guard.documents import sections, topic_of
from betterdb.store.store import Store

INDEXER = "guard/indexer/1"

_AT_ONCE = 200
_EVERY = 10**7


def read_documents(file: Path, path: str) -> Iterator[Document]:
    """Cut a file into redacted sections. `path` is relative to its project."""
    topic = topic_of(path) or ""
    for section in sections(topic, "\n".join(source_lines(read_content(file)))):
        heading = f"{redact(path)}: {section.title}".removesuffix(": ")
        yield Document(redact(path), section.line, topic, f"{heading}\n{section.text}")


def document_id(owner: str, project: str, document: Document) -> str:
    return derive_id(owner, project, "doc", document.text)


def sync(
    store: Store, location: ProjectLocation, owner: str, documents: Sequence[Document], was_read: Callable[[str], bool]
) -> tuple[str, Counter[str]]:
    """Store the documents, and drop what a file that `was_read` has lost. Return the project's name and the counts."""
    project = store.transact(lambda transaction: store.catalog.resolve(transaction, location))
    held = store.memories.newest(Visibility(project=project.pk, owner=owner), ["doc"], _EVERY)
    ours = [each for each in held if (each.made_by, each.owner) == (INDEXER, owner) and was_read(each.files[0])]
    known = {each.text: each for each in ours}
    wanted: dict[str, Memory] = {}
    for document in documents:
        memory = known.get(document.text) or Memory(
            id=document_id(owner, project.pk, document),
            kind="doc",
            text=document.text,
            project=project.pk,
            owner=owner,
            created_at_ms=store.clock(),
            stored_at_ms=store.clock(),
            tags=(document.topic,),
            pinned="indexed from the repository",
            files=(document.path,),
            made_by=INDEXER,
        )
        wanted.setdefault(memory.id, replace(memory, source=f"{document.path}:{document.line}"))
    for id in store.memories.forgotten(list(wanted)):
        del wanted[id]
    put = [memory for memory in wanted.values() if memory != known.get(memory.text)]
    remove = [memory.id for memory in ours if memory.id not in wanted]
    for to_put, to_remove in itertools.zip_longest(batched(put, _AT_ONCE), batched(remove, _AT_ONCE)):
        store.transact(partial(store.memories.change, put=to_put or (), remove=to_remove or ()))
    added = sum(memory.text not in known for memory in put)
    return project.name, Counter(added=added, unchanged=len(wanted) - added, removed=len(remove))
