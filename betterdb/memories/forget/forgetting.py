"""`forget`: shows what a request is about, or once it is confirmed, removes that."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from betterdb.core import annotations
from betterdb.core.batching import batched
from betterdb.core.errors import InputError, NotFoundError, OutageError
from betterdb.core.ids import derive_id
from betterdb.core.operations.forget import ForgetRequest, ForgetResult
from betterdb.core.operations.hits import Hit
from betterdb.core.records import Memory, Turn
from betterdb.core.strings import one_line, printable
from betterdb.core.times import LAST_MS, parse_time_range
from betterdb.memories.forget import branches, erasing, pending
from betterdb.memories.forget.annotations import with_annotations
from betterdb.memories.forget.selecting import Selection, Target, targets_in, targets_with_sources
from betterdb.memories.forget.words import words_pattern
from betterdb.recall import reading
from betterdb.store.previews import Previews
from betterdb.store.project_lookup import existing_project
from betterdb.store.store import Store
from betterdb.text.passages import quote

_PAGE = 500
_LISTED = 20


@dataclass(frozen=True)
class _Plan:
    """What a request takes from one store."""

    store: Store
    selection: Selection | None
    """None for a request by ids."""
    targets: list[Target]
    queued: list[pending.Pending]
    pending_filter: pending.PendingFilter
    removed: list[Memory]
    shortened: list[Memory]


def forget(store: Store, spool: Path, request: ForgetRequest, owner: str, former: Store | None = None) -> ForgetResult:
    """Erase from the store, the queue and the spool, and from a former store. The caller then waits for the purge.

    A confirmed request that was previewed is carried out only if it still takes what the preview showed.
    """
    conditions = (request.project, request.conversation, request.since, request.until, request.matching)
    if bool(request.ids) == any(condition is not None for condition in conditions):
        raise InputError("Say what to forget: either ids, or a project, conversation, period or text to match.")
    plans = [_plan(each, spool, request, owner) for each in (store, former) if each]
    if all(plan.selection and plan.selection.project == "" and not plan.queued for plan in plans):
        existing_project(store.catalog, request.folder, request.project or "")  # raises, and names the projects
    previews, key = Previews(store.database), _request_key(request, owner, plans[0])
    if not request.confirmed:
        result = _result(plans, request, queued=_count_queued(plans))
        with contextlib.suppress(OutageError):  # a Valkey that refuses writes can still be read
            if result.is_empty:
                previews.clear(key)
            else:
                previews.note(key, _digest(plans))
        return result
    if previews.last(key) not in ("", _digest(plans)):
        raise InputError("Nothing was removed: what would go has changed since the preview. Preview it again.")
    previews.clear(key)
    queued = _count_queued(plans)
    plans = [_with_pending_stored(plan, spool, request, owner) for plan in plans]
    result = _result(plans, request, queued=queued)
    for plan in plans:
        _carry_out(plan)
    if (selection := plans[0].selection) and selection.words and result.labels:
        branches.erase_from_cursors(spool.parent / "cursors", selection.words)
    return result


def _plan(store: Store, spool: Path, request: ForgetRequest, owner: str) -> _Plan:
    selection = None
    if request.ids:
        memories = [memory for memory in reading.visible(store, request.ids, owner) if memory.owner == owner]
        pending_filter = pending.filter_for_memories(memories)
        queued = pending.find_pending(store, spool, pending_filter) if memories else []
        targets = targets_with_sources(store, memories)
    else:
        project, name = _project(store, request)
        selection = _selection(request, owner, project)
        pending_filter = pending.filter_for_selection(store, selection, name)
        queued = pending.find_pending(store, spool, pending_filter)
        targets = list(targets_in(store, selection))
    targets = with_annotations(store, targets)
    losses = [erasing.losses_of(store, target) for target in targets]
    removed = [memory for each in losses for memory in each.removed]
    shortened = [memory for each in losses for memory in each.shortened]
    return _Plan(store, selection, targets, queued, pending_filter, removed, shortened)


def _with_pending_stored(plan: _Plan, spool: Path, request: ForgetRequest, owner: str) -> _Plan:
    """Store the plan's queued items out of turn, and return a plan that covers what they became."""
    for each in plan.queued:
        pending.store_or_strip(plan.store, each, plan.pending_filter)
    return _plan(plan.store, spool, request, owner) if plan.queued else plan


def _carry_out(plan: _Plan) -> None:
    for target in plan.targets:
        erasing.erase(plan.store, target)
    selection = plan.selection
    if selection and selection.project and selection.takes_whole_conversations and selection.conversation is None:
        erasing.drop_project_if_empty(plan.store, selection.project)


def _request_key(request: ForgetRequest, owner: str, plan: _Plan) -> str:
    """Return a digest that a request shares with its confirmation, from whichever folder or front end."""
    if (selection := plan.selection) is None:
        return derive_id(owner, *sorted(set(request.ids)))
    words = (request.matching or "").casefold().split()
    project = selection.project or request.project
    return derive_id(owner, project, selection.conversation, selection.since_ms, selection.until_ms, *words)


def _digest(plans: list[_Plan]) -> str:
    """Hash what would go. What workers derive from words that go anyway counts only once a user has chosen it."""
    parts: set[object] = set()
    for plan in plans:
        erased = {target.conversation for target in plan.targets if target.spans}
        parts.update(derive_id(each.raw) for each in plan.queued)
        parts.update(part for target in plan.targets for part in (*target.spans, *target.labels))
        for memory in (*plan.removed, *plan.shortened):
            if memory.spans or memory.conversation not in erased or memory.pinned or memory.scope == "shared":
                parts.add((memory.id, bool(memory.pinned), memory.scope))
    return derive_id(*sorted(map(repr, parts)))


def _count_queued(plans: list[_Plan]) -> int:
    return len({each for plan in plans for each in plan.queued})


def _result(plans: list[_Plan], request: ForgetRequest, *, queued: int) -> ForgetResult:
    removed: dict[str, Hit] = {}
    shortened: dict[str, Hit] = {}
    for plan in reversed(plans):  # of a memory in both stores, the current store's copy is shown
        removed |= {hit.id: hit for hit in reading.hits(plan.store, plan.removed)}
        shortened |= {hit.id: hit for hit in reading.hits(plan.store, plan.shortened)}
    targets = [target for plan in plans for target in plan.targets]
    turns = _turns_losing_words(plans)
    said = [turn for turn in turns if turn.role != "annotation"]
    notes = [turn for turn in turns if turn.role == "annotation"]
    return ForgetResult(
        matched=sorted(removed.values(), key=lambda hit: hit.id not in request.ids),
        shortened=[hit for hit in shortened.values() if hit.id not in removed],
        labels=sorted({label for target in targets for label in target.labels}),
        missing=[id for id in dict.fromkeys(request.ids) if id not in removed],
        memories=len(removed),
        turns=len(said or notes),
        queued=queued,
        removed=len(removed) if request.confirmed else 0,
        notices=[] if request.confirmed else _annotation_notices(notes),
    )


def _turns_losing_words(plans: list[_Plan]) -> list[Turn]:
    turns: dict[str, Turn] = {}
    for plan in plans:
        for ids in batched({span.turn for target in plan.targets for span in target.spans}, _PAGE):
            turns |= plan.store.turns.get(ids)
    return sorted(turns.values(), key=lambda turn: (turn.conversation, turn.order))


def _annotation_notices(notes: list[Turn]) -> list[str]:
    """List the annotations that go and that no memory shows: titles, summaries, commits and pull requests."""
    sorts = (*annotations.TITLES, annotations.SUMMARY, annotations.COMMIT, annotations.PULL_REQUEST)
    listed = [f"Also goes: {one_line(quote(turn), 100)}" for turn in notes if turn.tool in sorts]
    more = len(listed) - _LISTED
    return [*listed[:_LISTED], f"And {more} more titles, summaries, commits and pull requests."] if more > 0 else listed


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
