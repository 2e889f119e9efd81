"""`export` and `import`: the files, and progress."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from betterdb.backup import team_records
from betterdb.backup.data_folder import PersonalRules, Withheld, folder_entries
from betterdb.backup.export_file import ExportFile, UnconfirmedLossError
from betterdb.backup.exporting import export_entries
from betterdb.backup.importing import Import
from betterdb.backup.reading import Imported, ImportedMemory, read_export
from betterdb.backup.typescript import read_typescript
from betterdb.core.errors import BetterDBError, InputError, OutageError, RateLimitError, StoreUnavailableError
from betterdb.core.ids import derive_id
from betterdb.core.operations.backup import (
    EXPORT,
    IMPORT,
    OWN_RECORDS,
    OwnRecords,
    OwnRecordsRequest,
    Transferred,
    TransferRequest,
)
from betterdb.core.operations.base import Progress
from betterdb.core.operations.send_history import SentHistory
from betterdb.core.records import Memory
from betterdb.core.settings import valkey_url, without_password
from betterdb.guard.rule_merging import merge_rules
from betterdb.ingest.switches import Switch
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.problems import switched_off
from betterdb.service.team.client import TeamClient
from betterdb.service.team.sending_history import History
from betterdb.store.catalog import Conversation
from betterdb.store.database import Database

_PROGRESS_S = 0.2
_ERRORS_KEPT = 20


@handles(EXPORT)
def export(context: Context, request: TransferRequest, owner: str) -> Iterator[Progress | Transferred]:
    store, path = context.store, Path(request.folder, request.file).resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"{request.file} is not a regular file. Name a file to write.")
    if path.is_relative_to(context.home.path):
        raise InputError(f"{path} is in the data folder, where a forget would not reach it. Export to another place.")
    team = context.team
    sent = context.spool.sent.copies(team) if team else {}
    from_team = team_records.as_local(partial(_team_page, context, team), store, sent) if team else ()
    total = store.memories.total(owner)
    try:
        entries = export_entries(store, folder_entries(context.home, context.rule_files.personal), from_team, sent)
        file = ExportFile(path, force=request.force, confirms=request.confirms)
        for _ in _now_and_then(file.write(entries, store.clock())):
            yield Progress(step="exporting", done=file.counts["memory"], total=max(total, file.counts["memory"]))
    except UnconfirmedLossError as error:
        yield Transferred(unconfirmed=error.loss)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror}. Check the folder, its rights and the disk."
        ) from None
    else:
        yield Transferred(memories=file.counts["memory"], turns=file.counts["turn"])


@handles(OWN_RECORDS, "server")
def own_records(context: Context, request: OwnRecordsRequest, owner: str) -> OwnRecords:
    return team_records.page(context.store, owner, request.after)


def _team_page(context: Context, client: TeamClient, after: str) -> OwnRecords:
    while not context.stopping.is_set():
        try:
            return client.call(OWN_RECORDS, OwnRecordsRequest(after=after))
        except RateLimitError:
            time.sleep(_PROGRESS_S)
        except OutageError as error:
            raise OutageError(f"Nothing was exported, as it would lack what is on the server. {error}") from error
    raise OutageError("The service is stopping, and nothing was exported. Try again.")


@handles(IMPORT)
def import_(context: Context, request: TransferRequest, owner: str) -> Iterator[Progress | Transferred]:
    errors: list[str] = []
    notices: list[str] = []

    def report(error: str) -> None:
        if len(errors) < _ERRORS_KEPT and error not in errors:
            errors.append(error)

    run, off_before = Import(context.store, context.models, report), switched_off(context)
    offered: set[str] = set()
    source = _from_typescript if "://" in request.file else _from_file
    with source(context, request, owner, run.report) as (records, progress):
        for_store = _restoring_data_folder(context, _noting(records, offered), report, notices)
        for _ in _now_and_then(run.run(for_store)):
            yield progress()
    notices += (f"Memory is now off for: {each}." for each in switched_off(context) if each not in off_before)
    loss, removed = run.removals.describe(), (0, 0)
    if loss is None or request.force or request.confirms == loss.id:
        loss, removed = None, run.remove_forgotten()
    context.indexes.catch_up()
    notices += context.purger.wait()
    sent = None
    is_connected = context.team and context.team.projects
    if is_connected and loss:
        sent = SentHistory(notices=["Nothing went on to the team, as it may hold what the export has forgotten."])
    elif is_connected:
        history = History(context, lambda record: _key(record) in offered)
        try:
            yield from history.send()
            sent = history.result()
        except BetterDBError as error:
            errors.append(f"It is imported here, but not all of it has reached the team. {error}")
        if any(removed):
            notices.append("What was removed here may still be on the team's server. Use `betterdb forget` for that.")
    yield Transferred(
        sent=sent,
        memories=run.added.count_memories(),
        turns=run.added.turns,
        errors=errors,
        removed_memories=removed[0],
        removed_turns=removed[1],
        unconfirmed=loss,
        notices=notices,
    )


def _noting(records: Iterator[Imported], keys: set[str]) -> Iterator[Imported]:
    """Pass records on, and add to `keys` those of the conversations and saved memories."""
    for record in records:
        if isinstance(record, Conversation):
            keys.add(_key(record))
        elif isinstance(record, ImportedMemory) and not record.memory.conversation:
            keys.add(_key(record.memory))
        yield record


def _key(record: Conversation | Memory) -> str:
    """Return what finds an imported record in the store, where the same words may be saved under another id."""
    return record.pk if isinstance(record, Conversation) else derive_id(record.kind, record.text)


def _restoring_data_folder(
    context: Context, records: Iterator[Imported], report: Callable[[str], None], notices: list[str]
) -> Iterator[Imported]:
    """Merge the records that belong in the data folder, and yield those that belong in the store."""
    for record in records:
        match record:
            case Switch():
                context.switches.merge([record], [])
            case Withheld():
                context.switches.merge([], record.ids)
            case PersonalRules():
                try:
                    if added := merge_rules(context.rule_files.personal, record.text):
                        notices.append(f"Personal rules added to {context.rule_files.personal}: {added}.")
                except InputError as error:
                    report(f"The personal rules were passed over: {error}. Repair them, and import again.")
            case _:
                yield record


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


def _now_and_then(steps: Iterator[object]) -> Iterator[None]:
    """Take every step, and yield a few times a second."""
    last = time.monotonic()
    for _ in steps:
        if time.monotonic() - last > _PROGRESS_S:
            yield
            last = time.monotonic()
