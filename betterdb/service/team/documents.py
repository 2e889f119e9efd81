"""A chosen project's indexed documents: how a connected machine sends them, and how the server keeps them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from betterdb.core.batching import packed
from betterdb.core.operations.index import DOCUMENTS, Document, DocumentsRequest, Indexed
from betterdb.core.records import LOCAL_OWNER, ProjectLocation
from betterdb.core.redaction import redact
from betterdb.guard.indexing import document_id, sync
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team.uploading import CHARS_AT_ONCE, Upload


def send_documents(
    context: Context, location: ProjectLocation, documents: Sequence[Document], under: str, unread: Sequence[str]
) -> tuple[str, Counter[str]]:
    """Do on the server what `sync` does, for the files of the folder `under`. What was forgotten here is not sent."""
    project = context.store.catalog.id_for(location)
    ids = [document_id(LOCAL_OWNER, project, each) for each in documents]
    forgotten = context.store.memories.forgotten(ids)
    wanted = [each for id, each in zip(ids, documents, strict=True) if id not in forgotten]
    files = [tuple(sections) for _, sections in itertools.groupby(wanted, key=lambda each: each.path)]
    pages = packed(files, (sum(len(each.text) for each in file) for file in files), CHARS_AT_ONCE)
    requests = [DocumentsRequest(folder="/", documents=tuple(itertools.chain(*page))) for page in pages]
    kept = (*(file[0].path for file in files), *map(redact, unread))
    requests.append(DocumentsRequest(folder="/", under=redact(under), kept=kept))
    upload, counts = Upload(context), Counter[str]()
    for request in requests:
        answer = upload.ask(DOCUMENTS, request, location=location)
        counts.update(added=answer.added, unchanged=answer.unchanged, removed=answer.removed)
    return answer.projects[0], counts


@handles(DOCUMENTS, "server")
def _keep_documents(context: Context, request: DocumentsRequest, owner: str) -> Indexed:
    redacted = (
        replace(each, path=redact(each.path), topic=redact(each.topic), text=redact(each.text))
        for each in request.documents
    )
    documents = [each for each in redacted if each.text]
    sent, kept = {each.path for each in documents}, set(request.kept)

    def was_read(path: str) -> bool:
        is_under = request.under is not None and PurePosixPath(path).is_relative_to(request.under)
        return path in sent or (is_under and path not in kept)

    name, counts = sync(context.store, ProjectLocation(name=request.project or ""), owner, documents, was_read)
    context.indexes.catch_up()
    changes = {name: counts[name] for name in ("added", "unchanged", "removed")}
    return Indexed(projects=[name], files=len(sent), notices=[], **changes)
