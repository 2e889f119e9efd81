"""Keeps a project's doc memories in step with its files."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.records import Memory, ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.guard.documents import sections, topic_of
from betterdb.store.store import Store

INDEXER = "guard/indexer/1"

_FILE_BYTES = 2**20
_AT_ONCE = 200
_EVERY = 10**7


@dataclass(frozen=True)
class Document:
    """One section of one file, redacted."""

    path: str
    line: int
    topic: str
    text: str


def read_documents(file: Path, path: str) -> Iterator[Document]:
    """Cut a file into redacted sections. `path` is relative to its project."""
    topic = topic_of(path) or ""
    if file.stat().st_size > _FILE_BYTES:
        raise InputError(f"it is over {_FILE_BYTES // 2**20} MB")
    if b"\0" in (content := file.read_bytes()):
        raise InputError("it is not UTF-8 text")
    original = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    # The whole file is redacted before it is cut. That may take lines out, so each is looked up in the original.
    text = redact(original)
    numbers = _line_numbers(original.split("\n"), text.split("\n"))
    for section in sections(topic, text):
        heading = f"{redact(path)}: {section.title}".removesuffix(": ")
        yield Document(redact(path), numbers[section.line - 1], topic, f"{heading}\n{section.text}")


def _line_numbers(original: list[str], redacted: list[str]) -> list[int]:
    numbers: list[int] = []
    at = 0
    for line in redacted:
        last = len(original) - (len(redacted) - len(numbers))
        at = next((n for n in range(at, last + 1) if line.strip() and original[n].strip() == line.strip()), at) + 1
        numbers.append(at)
    return numbers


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
            id=derive_id(owner, project.pk, "doc", document.text),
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
