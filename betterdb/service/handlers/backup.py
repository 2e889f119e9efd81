"""`export` and `import`: the files, and progress."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from betterdb.backup.exporting import export_entries
from betterdb.backup.importing import Import
from betterdb.backup.markdown import markdown_blocks
from betterdb.backup.reading import Imported, read_export
from betterdb.backup.typescript import read_typescript
from betterdb.core.errors import InputError, StoreUnavailableError
from betterdb.core.operations.backup import EXPORT, IMPORT, Transferred, TransferRequest
from betterdb.core.operations.base import Progress
from betterdb.core.records import ERASED
from betterdb.core.settings import valkey_url, without_password
from betterdb.host.files import replacing
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.database import Database
from betterdb.store.store import Store

_PROGRESS_S = 0.2
_ERRORS_KEPT = 20


@handles(EXPORT)
def export(context: Context, request: TransferRequest, owner: str) -> Iterator[Progress | Transferred]:
    store, path = context.store, Path(request.folder, request.file).resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"{request.file} is not a regular file. Name a file to write.")
    if path.is_relative_to(context.home.path):
        raise InputError(f"{path} is in the data folder, where a forget would not reach it. Export to another place.")
    counts: Counter[str] = Counter()
    chunks: Iterator[bytes]
    if path.suffix.lower() in (".md", ".markdown"):
        chunks = (f"{block}\n\n".encode() for block in markdown_blocks(store, counts))
    else:
        chunks = _lines(store, counts)
    total = store.memories.total(owner)
    try:
        with replacing(path) as file:
            for _ in _now_and_then(map(file.write, chunks)):
                yield Progress(step="exporting", done=counts["memory"], total=total)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror}. Check the folder, its rights and the disk."
        ) from None
    yield Transferred(memories=counts["memory"], turns=counts["turn"], errors=[])


@handles(IMPORT)
def import_(context: Context, request: TransferRequest, owner: str) -> Iterator[Progress | Transferred]:
    errors: list[str] = []

    def report(error: str) -> None:
        if len(errors) < _ERRORS_KEPT and error not in errors:
            errors.append(error)

    run = Import(context.store, context.models, report)
    source = _from_typescript if "://" in request.file else _from_file
    with source(context, request, owner, run.report) as (records, progress):
        for _ in _now_and_then(run.run(records)):
            yield progress()
    context.indexes.catch_up()
    context.purger.wait()
    yield Transferred(memories=run.added["memories"], turns=run.added["turns"], errors=errors)


Source = Iterator[tuple[Iterator[Imported], Callable[[], Progress]]]


@contextlib.contextmanager
def _from_file(context: Context, request: TransferRequest, owner: str, report: Callable[[str], None]) -> Source:
    path = Path(request.folder, request.file)
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not a regular file")
        with path.open("rb") as file:
            size = path.stat().st_size
            yield read_export(file, report), lambda: Progress(step="importing", done=file.tell(), total=size)
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}. Check the path and its rights.") from None
    except InputError as error:
        raise InputError(f"Could not import {path}: {error}.") from None


@contextlib.contextmanager
def _from_typescript(context: Context, request: TransferRequest, owner: str, report: Callable[[str], None]) -> Source:
    url = valkey_url(request.file, "The address")
    try:
        with contextlib.closing(Database(url)) as source:
            records = list(read_typescript(source, owner, context.store.clock(), report))
    except (InputError, StoreUnavailableError) as error:
        reason = str(error).replace("BETTERDB_VALKEY_URL", "the address").rstrip(".")
        raise InputError(f"Could not import from {without_password(url)}: {reason}.") from None
    yield iter(records), lambda: Progress(step="importing", done=0, total=len(records))


def _lines(store: Store, counts: Counter[str]) -> Iterator[bytes]:
    for entry in export_entries(store):
        counts[entry.type] += entry.record.get("text") != ERASED
        yield msgspec.json.encode(entry) + b"\n"


def _now_and_then(steps: Iterator[object]) -> Iterator[None]:
    """Take every step, and yield a few times a second."""
    last = time.monotonic()
    for _ in steps:
        if time.monotonic() - last > _PROGRESS_S:
            yield
            last = time.monotonic()
