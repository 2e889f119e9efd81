"""`forget`: shows what a request is about, or once it is confirmed, removes that."""

from collections.abc import Iterable

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.forget import ForgetRequest, ForgetResult
from betterdb.core.records import Memory
from betterdb.core.strings import one_line, printable
from betterdb.core.times import LAST_MS, parse_span
from betterdb.memories.forget import erasing, pending
from betterdb.memories.forget.selecting import Selection, Target, targets_in, targets_of, words_pattern
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.store.project_lookup import existing_project

_MATCHES_SHOWN = 50
_OUTSIDE_VALKEY = (
    "The Valkey server's own files and backups may hold the text until they are rewritten. See docs/privacy.md."
)


def forget(context: Context, request: ForgetRequest, owner: str) -> ForgetResult:
    conditions = (request.project, request.conversation, request.since, request.until, request.matching)
    if bool(request.ids) == any(condition is not None for condition in conditions):
        raise InputError("Say what to forget: either ids, or a project, conversation, period or text to match.")
    store = context.store
    missing: list[str] = []
    if request.ids:
        memories = [memory for memory in reading.visible(store, request.ids, owner) if memory.owner == owner]
        missing = sorted(set(request.ids) - {memory.id for memory in memories}, key=request.ids.index)
        queued = _pending(context, request, pending.filter_for_memories(memories)) if memories else 0
        return _take(context, request, targets_of(store, memories), queued, missing=missing)

    project, name = _project(context, request)
    queued = _pending(context, request, pending.filter_for_selection(store, _selection(request, owner, project), name))
    if project == "":  # it is not stored, unless its pending items just were
        project = existing_project(store.catalog, request.folder, name).pk if request.confirmed or not queued else ""
    selection = _selection(request, owner, project)
    is_whole_project = selection.takes_whole_conversations and request.conversation is None
    return _take(context, request, targets_in(store, selection), queued, project=project if is_whole_project else None)


def _project(context: Context, request: ForgetRequest) -> tuple[str | None, str]:
    """Return its id and name. The id is empty for a project that the store does not have."""
    if request.project is None:
        return None, ""
    try:
        project = existing_project(context.store.catalog, request.folder, request.project)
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
    """Unlike a search, a forget takes nothing as loose as "last week"."""
    if span := parse_span(text):
        return span
    raise InputError(f"'{one_line(text, 60)}' is no time, or is ambiguous. Write 2026-03-05 or 2026-03-05T10:00Z.")


def _pending(context: Context, request: ForgetRequest, pending_filter: pending.PendingFilter) -> int:
    found = pending.find_pending(context.store, context.home.path / "spool", pending_filter)
    for each in found if request.confirmed else ():
        pending.settle(context.store, each, pending_filter)
    return len(found)


def _take(
    context: Context,
    request: ForgetRequest,
    targets: Iterable[Target],
    queued: int,
    *,
    missing: Iterable[str] = (),
    project: str | None = None,
) -> ForgetResult:
    """`project` is one that is to go from the catalog as well."""
    store = context.store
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
    matched = reading.hits(store, shown)
    notices = []
    if request.confirmed:
        if project:
            erasing.drop_project_if_empty(store, project)
        context.indexes.catch_up()
        notices = context.purger.wait() + [_OUTSIDE_VALKEY] * bool(context.valkey is None and (ids or turns or queued))
    return ForgetResult(
        matched=matched,
        missing=list(missing),
        memories=len(ids),
        turns=turns,
        queued=queued,
        removed=len(ids) if request.confirmed else 0,
        notices=notices,
    )
