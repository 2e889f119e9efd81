"""`forget`: shows what a request is about, or once it is confirmed, removes that."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.forget import ForgetRequest, ForgetResult
from betterdb.core.records import Memory
from betterdb.core.strings import one_line, printable
from betterdb.core.times import LAST_MS, parse_time_range
from betterdb.memories.forget import erasing, pending
from betterdb.memories.forget.selecting import Selection, Target, targets_in, targets_of, words_pattern
from betterdb.recall import reading
from betterdb.store.project_lookup import existing_project
from betterdb.store.store import Store

_MATCHES_SHOWN = 50


def forget(store: Store, spool: Path, request: ForgetRequest, owner: str) -> ForgetResult:
    """Erase from the store, the queue and the spool. The caller then waits for the purge of the disk."""
    conditions = (request.project, request.conversation, request.since, request.until, request.matching)
    if bool(request.ids) == any(condition is not None for condition in conditions):
        raise InputError("Say what to forget: either ids, or a project, conversation, period or text to match.")
    if request.ids:
        memories = [memory for memory in reading.visible(store, request.ids, owner) if memory.owner == owner]
        missing = sorted(set(request.ids) - {memory.id for memory in memories}, key=request.ids.index)
        queued = _pending(store, spool, request, pending.filter_for_memories(memories)) if memories else 0
        return replace(_erase_or_preview(store, request, targets_of(store, memories), queued), missing=missing)

    project, name = _project(store, request)
    pending_filter = pending.filter_for_selection(store, _selection(request, owner, project), name)
    queued = _pending(store, spool, request, pending_filter)
    if project == "":  # it is not stored, unless its pending items just were
        project = existing_project(store.catalog, request.folder, name).pk if request.confirmed or not queued else ""
    selection = _selection(request, owner, project)
    result = _erase_or_preview(store, request, targets_in(store, selection), queued)
    if request.confirmed and project and selection.takes_whole_conversations and request.conversation is None:
        erasing.drop_project_if_empty(store, project)
    return result


def _project(store: Store, request: ForgetRequest) -> tuple[str | None, str]:
    """Return the id and name of the request's project. The id is empty if the store does not have it."""
    if request.project is None:
        return None, ""
    try:
        project = existing_project(store.catalog, request.folder, request.project)
    except NotFoundError:
        return "", request.project
    return project.pk, project.name


def _selection(request: ForgetRequest, owner: str, project: str | None) -> Selection:
    since_ms = 0 if request.since is None else _span(request.since)[0]
    until_ms = LAST_MS if request.until is None else _span(request.until)[1]
    if since_ms > until_ms:
        raise InputError("The period ends before it starts. Swap the two times.")
    text = None if request.matching is None else printable(request.matching).strip()
    if text == "":
        raise InputError("The text to match is empty. Say what to look for.")
    return Selection(
        owner=owner,
        project=project,
        conversation=request.conversation,
        since_ms=since_ms,
        until_ms=until_ms,
        words=words_pattern(text) if text else None,
    )


def _span(text: str) -> tuple[int, int]:
    """Parse a day or a time. Unlike a search, a forget takes nothing as loose as "last week"."""
    if span := parse_time_range(text):
        return span
    raise InputError(f"'{one_line(text, 60)}' is no time, or is ambiguous. Write 2026-03-05 or 2026-03-05T10:00Z.")


def _pending(store: Store, spool: Path, request: ForgetRequest, pending_filter: pending.PendingFilter) -> int:
    found = pending.find_pending(store, spool, pending_filter)
    if request.confirmed:
        for each in found:
            pending.store_or_strip(store, each, pending_filter)
    return len(found)


def _erase_or_preview(store: Store, request: ForgetRequest, targets: Iterable[Target], queued: int) -> ForgetResult:
    shown: list[Memory] = []
    ids: set[str] = set()
    turns = 0
    for target in targets:
        fresh = [memory for memory in target.memories if memory.id not in ids]
        shown += fresh[: max(_MATCHES_SHOWN, len(request.ids)) - len(shown)]
        ids.update(memory.id for memory in fresh)
        turns += len({span.turn for span in target.spans})
        if request.confirmed:
            erasing.erase(store, target)
    return ForgetResult(
        matched=reading.hits(store, shown),
        missing=[],
        memories=len(ids),
        turns=turns,
        queued=queued,
        removed=len(ids) if request.confirmed else 0,
        notices=[],
    )
