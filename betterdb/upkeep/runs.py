"""Previews, carries out and undoes a run. Each change is logged in the transaction that makes it.

A run does all that is due, in small transactions. A long one is logged in parts: ID, ID-2 and so on.
"""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.errors import InputError, ModelUnavailableError, NotFoundError
from betterdb.core.ids import derive_id
from betterdb.core.operations.upkeep import JOBS, Action, UpkeepJob, UpkeepRun
from betterdb.core.records import BY_REQUEST, Memory, Visibility, basis_of
from betterdb.core.strings import one_line
from betterdb.core.times import to_iso
from betterdb.memories.tiers import unarchived
from betterdb.providers.models import ChatModel
from betterdb.store.changes import Change
from betterdb.store.database import Transaction
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store
from betterdb.upkeep import digests, repair, use
from betterdb.upkeep.planning import Move, Planner
from betterdb.upkeep.repair import own_partitions

_AT_ONCE = 200
_REPAIRS_LOGGED = 100
_ACTIONS_PER_PART = 1_000
_RUNS_SEARCHED = 120


def preview(
    store: Store, visibility: Visibility, jobs: Sequence[UpkeepJob], indexes: Indexes | None
) -> tuple[UpkeepRun, list[Memory]]:
    """Return the run that `carry_out` would make, and its digests. Nothing is changed."""
    planner = Planner(store, jobs)
    actions = [Action("promote", each.id) for each in _used(store, visibility, list(store.uses.pending()))]
    if "monthly" in jobs:
        actions += (Action("repair", each.id) for each in _faults(store, visibility, indexes)[:_REPAIRS_LOGGED])
    moves = [move for partition in own_partitions(store, visibility) for move in planner.plan(partition)]
    actions += (move.action for move in moves)
    run = UpkeepRun(id="", at=to_iso(store.clock()), jobs=_in_order(jobs), actions=tuple(actions))
    return run, [move.after for move in moves if not move.read]


def carry_out(
    store: Store, visibility: Visibility, jobs: Sequence[UpkeepJob], chat: ChatModel, indexes: Indexes | None = None
) -> UpkeepRun:
    """Run the jobs. Uses are counted first, whatever the jobs, so that none takes a used memory for idle."""

    def begin(transaction: Transaction) -> UpkeepRun:
        latest = [each.id for each in store.runs.latest(visibility.owner, 1)]
        id = derive_id(visibility, store.clock(), *jobs, *latest)[:8]
        run = UpkeepRun(id=id, at=to_iso(store.clock()), jobs=_in_order(jobs))
        store.runs.save(transaction, visibility.owner, run)
        return run

    def logged(step: Callable[[Transaction], list[Action]]) -> UpkeepRun:
        if len(parts[-1].actions) + _AT_ONCE > _ACTIONS_PER_PART:
            parts.append(replace(run, id=f"{run.id}-{len(parts) + 1}", actions=()))
        parts[-1] = store.transact(lambda each: _log(store, each, visibility.owner, parts[-1], step(each)))
        return replace(parts[0], actions=tuple(action for part in parts for action in part.actions))

    run = store.transact(begin)
    parts = [run]
    for ids in batched(store.uses.pending(), _AT_ONCE):
        run = logged(partial(_promote, store, visibility, ids))
    if "monthly" in jobs:
        for faults in batched(_faults(store, visibility, indexes), _AT_ONCE):
            run = logged(partial(_repair, store, run, faults))
    planner = Planner(store, jobs)
    for partition in own_partitions(store, visibility):
        for moves in batched(planner.plan(partition), _AT_ONCE):
            run = logged(partial(_move, store, moves))
    if "weekly" in jobs:
        with contextlib.suppress(ModelUnavailableError):
            _schedule_introductions(store, visibility, chat)
    return run


def undo(store: Store, owner: str, id: str | None) -> UpkeepRun:
    """Undo a run, or the latest. What comes back counts as used and a digest as forgotten, so no run repeats it."""
    logged = store.runs.latest(owner, _RUNS_SEARCHED)
    if id is None and (id := next((run.id for run in logged if not run.undone and _undoable(run)), None)) is None:
        raise NotFoundError("No run of upkeep has anything to undo. `betterdb maintain --log` lists them.")
    parts = [run for run in reversed(logged) if run.id.partition("-")[0] == id.partition("-")[0]]
    if not parts:
        raise NotFoundError(f"There is no run {one_line(id, 40)}. `betterdb maintain --log` lists them.")
    if all(part.undone for part in parts):
        raise InputError(f"The run {id} is undone already. `betterdb maintain --log` lists the others.")
    actions = [action for part in parts for action in store.transact(partial(_undo_part, store, owner, part.id))]
    return replace(parts[0], actions=tuple(actions), undone=True)


def _undo_part(store: Store, owner: str, id: str, transaction: Transaction) -> list[Action]:
    run = store.runs.get(owner, id, transaction)
    if run is None or run.undone:
        return []
    actions = _undoable(run)
    now = store.memories.get([action.id for action in actions], transaction)
    back = {
        memory.id: replace(memory, cold=False) if action.step == "unindex" else unarchived(memory)
        for action in actions
        if action.step in ("merge", "archive", "unindex") and (memory := now.get(action.id))
        if memory.cold or action.step != "unindex"
        if memory.archived and (memory.archived != BY_REQUEST or action.step == "unindex")
    }
    made = [a.id for a in actions if a.step in ("summarize", "distil") and a.id in now and not now[a.id].pinned]
    store.memories.update_state(transaction, [replace(each, used_at_ms=store.clock()) for each in back.values()])
    store.memories.change(transaction, remove=made)
    store.memories.mark_forgotten(transaction, made)
    store.runs.save(transaction, owner, replace(run, undone=True))
    return [action for action in actions if action.id in back or action.id in made]


def _undoable(run: UpkeepRun) -> list[Action]:
    """Return the actions that can be undone: all but counted uses and repairs."""
    return [action for action in run.actions if action.step not in ("promote", "repair")]


def _promote(store: Store, visibility: Visibility, ids: Sequence[str], transaction: Transaction) -> list[Action]:
    pending = store.uses.pending(transaction)
    ids = [id for id in ids if id in pending]
    stored, used = store.memories.get(ids, transaction), _used(store, visibility, ids)
    store.memories.update_state(transaction, [use.with_use_counted(each, pending[each.id]) for each in used])
    store.uses.clear(transaction, [*(each.id for each in used), *(id for id in ids if id not in stored)])
    return [Action("promote", each.id) for each in used]


def _repair(store: Store, run: UpkeepRun, faults: Sequence[Change], transaction: Transaction) -> list[Action]:
    for fault in faults:
        repair.repair_fault(store, transaction, fault)
    room = _REPAIRS_LOGGED - sum(action.step == "repair" for action in run.actions)
    return [Action("repair", fault.id) for fault in faults[:room]]


def _move(store: Store, moves: Sequence[Move], transaction: Transaction) -> list[Action]:
    named = [id for move in moves for id in (move.action.id, *move.action.others)]
    now, used = store.memories.get(named, transaction), store.uses.pending(transaction)
    forgotten = store.memories.markers([move.after.id for move in moves if not move.read], transaction)

    def stands(move: Move) -> bool:
        if move.read:
            return move.after.id not in used and all(now.get(each.id) == each for each in move.read)
        sources = [now[id] for id in move.after.passages if id in now and now[id].partition == move.after.partition]
        return move.after.id not in now and move.after.id not in forgotten and basis_of(sources) == move.after.basis

    standing = [move for move in moves if stands(move)]
    store.memories.update_state(transaction, [move.after for move in standing])
    return [move.action for move in standing]


def _log(store: Store, transaction: Transaction, owner: str, run: UpkeepRun, actions: Sequence[Action]) -> UpkeepRun:
    logged = store.runs.get(owner, run.id, transaction) or run
    distinct = tuple(dict.fromkeys((*logged.actions, *actions)))
    run = replace(logged, actions=distinct, undone=logged.undone and not actions)
    if run != logged:
        store.runs.save(transaction, owner, run)
    return run


def _schedule_introductions(store: Store, visibility: Visibility, chat: ChatModel) -> None:
    """Add plain topic summaries to the backlog, for a chat model to introduce: that takes minutes."""
    pages = (ids for each in own_partitions(store, visibility) for ids in store.memories.ids(each, ["summary"]))
    plain = (each.id for ids in pages for each in store.memories.get(ids).values() if each.made_by == digests.TOPIC)
    for waiting in batched(plain, _AT_ONCE):
        chat.check()
        store.transact(partial(store.backlogs["upkeep"].add, ids=waiting, due_ms=store.clock()))


def _used(store: Store, visibility: Visibility, ids: Sequence[str]) -> list[Memory]:
    return [each for each in store.memories.get(ids).values() if repair.is_own(visibility, each.partition)]


def _faults(store: Store, visibility: Visibility, indexes: Indexes | None) -> list[Change]:
    index_faults = repair.index_faults(store, indexes, own_partitions(store, visibility)) if indexes else []
    return list(dict.fromkeys((*repair.faults(store, visibility), *index_faults)))


def _in_order(jobs: Sequence[UpkeepJob]) -> tuple[UpkeepJob, ...]:
    return tuple(job for job in JOBS if job in jobs)
