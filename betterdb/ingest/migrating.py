"""Changes the embedder: fills a new generation of vectors beside the live one, switches, and drops the old.

All of a migration's state is in Valkey. The reembed lane holds the memories that need a new vector. The migrate
lane holds one item for as long as there is anything left to steer.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.records import EmbedderChoice, Generation, Generations
from betterdb.core.times import SECOND_MS
from betterdb.host.events import log_event
from betterdb.store.backlog import FIRST, Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.module_index import drop_index, open_module_index
from betterdb.store.store import Store

_STEERING = ["migration"]
_LOOK_AGAIN_MS = SECOND_MS // 2


def begin(store: Store, target: Generation, overruled: Sequence[EmbedderChoice] = ()) -> Generation:
    """Start a migration to `target`, or go on with one. Any other is cancelled. Return `target` with its number."""

    def write(transaction: Transaction) -> Generation:
        state = store.vectors.generations(transaction)
        if state.next and not state.next.is_like(target):
            state = _without_next(store, transaction, state)
        chosen = next((each for each in state.in_use if each.is_like(target)), None)
        if chosen is None:
            # A number is never used twice, or a slow worker could put an abandoned model's vector under it.
            chosen = replace(target, number=max([state.issued, *(each.number for each in state.in_use)]) + 1)
            state = replace(state, issued=chosen.number, **{"next" if state.live else "live": chosen})
        # What earlier migrations overruled stays so, since this one may be cancelled.
        left_behind = (*state.overruled, *(each for each in overruled if not each.fits(chosen)))
        state = replace(state, overruled=tuple(dict.fromkeys(left_behind)))
        store.vectors.set_generations(transaction, state)
        store.backlogs["migrate"].add(transaction, _STEERING, FIRST)
        store.health.clear_stalls(transaction, "migrate", "reembed")
        return chosen

    store.backlogs["reembed"].replay()
    return store.transact(write)


def cancel(store: Store) -> Generation | None:
    """Give up the migration, and return its target if there was one."""

    def write(transaction: Transaction) -> Generation | None:
        state = store.vectors.generations(transaction)
        if state.next:
            store.vectors.set_generations(transaction, _without_next(store, transaction, state))
            store.backlogs["migrate"].add(transaction, _STEERING, FIRST)
            store.health.clear_stalls(transaction, "migrate", "reembed")
        return state.next

    return store.transact(write)


def progress(store: Store, state: Generations) -> tuple[int, int]:
    """Return how many memories are done, and of how many."""
    left = store.backlogs["reembed"].size()
    total = max(state.listed, left)
    return total - left, total


def migrate_next(store: Store) -> bool:
    """Take the migration's next step, other than embedding. Return False if none is due."""
    return work_once(store, store.backlogs["migrate"], partial(_steer, store))


def _steer(store: Store, claim: Claim) -> None:
    state = store.vectors.generations()
    for number in state.retired:
        drop_index(store.database, number)
        store.vectors.drop(number)
    is_ready = state.next is not None and _is_ready(store, state.next)

    def write(transaction: Transaction) -> tuple[Generations, Generations]:
        now = store.vectors.generations(transaction)
        after = replace(now, retired=tuple(number for number in now.retired if number not in state.retired))
        # Any change, such as another worker's listing of memories, may have made `is_ready` untrue.
        if is_ready and now == state:
            after = _switched(store, transaction, after)
        after = replace(after, logged=after.next.number if after.next else 0)
        if after != now:
            store.vectors.set_generations(transaction, after)
        store.backlogs["migrate"].finish(transaction, claim)
        if after.next or after.retired:
            store.backlogs["migrate"].add(transaction, _STEERING, store.clock() + _LOOK_AGAIN_MS)
        return now, after

    _log_steps(*store.transact(write))


def _log_steps(before: Generations, after: Generations) -> None:
    """Log the start or the end of a migration. Of several workers, only the one that recorded it does."""
    target = before.next
    if before.logged and (target is None or target.number != before.logged):
        log_event("migration_ended", generation=before.logged, outcome="cancelled")
    if target and target.number != before.logged:
        old = before.live.model if before.live else None
        log_event("migration_started", generation=target.number, from_model=old, to_model=target.model)
    if target and after.live == target:
        log_event("migration_ended", generation=target.number, outcome="done", to_model=target.model)


def _is_ready(store: Store, target: Generation) -> bool:
    """Say whether every memory has its new vector, and add to the backlog those that lack it."""
    # The module's index is made first, so that it takes in each vector as it is written.
    index = open_module_index(store.database, target, store.vectors)
    if store.backlogs["reembed"].size():
        return False
    count, is_whole = 0, True
    for ids in store.memories.all_ids():
        count += len(ids)
        if missing := store.vectors.lacking(target, store.backlogs["reembed"].absent(ids)):
            store.transact(partial(_add_to_backlog, store, target, missing))
            is_whole = False
    if (failed := store.backlogs["reembed"].failed()) > max(1, count // 10):
        raise ModelUnavailableError(
            f"{target.model} failed on {failed} of {count} memories, so the old vectors stay in use. "
            "Run `betterdb migrate-embeddings` to try them again, or add --cancel."
        )
    return is_whole and (index is None or index.is_ready())


def _add_to_backlog(store: Store, target: Generation, ids: Sequence[str], transaction: Transaction) -> None:
    state = store.vectors.generations(transaction)
    if state.next == target:
        store.backlogs["reembed"].add(transaction, ids, store.clock())
        store.vectors.set_generations(transaction, replace(state, listed=state.listed + len(ids)))


def _switched(store: Store, transaction: Transaction, state: Generations) -> Generations:
    """Make the next generation live. Its backlog replaces the old model's, so that the latest writes are embedded."""
    store.backlogs["embed"].take_over(transaction, store.backlogs["reembed"])
    store.health.clear_stalls(transaction, "embed", "reembed")
    retired = (*state.retired, *([state.live.number] if state.live else []))
    return replace(state, live=state.next, next=None, listed=0, previous=state.live, retired=retired)


def _without_next(store: Store, transaction: Transaction, state: Generations) -> Generations:
    store.backlogs["reembed"].clear(transaction)
    retired = (*state.retired, *([state.next.number] if state.next else []))
    return replace(state, next=None, listed=0, retired=retired)
