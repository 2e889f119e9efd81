"""`migrate-embeddings`: starts a migration, which the workers carry out, and reports on it until it is over."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.errors import BetterDBError, ModelUnavailableError
from betterdb.core.operations.base import Progress
from betterdb.core.operations.embeddings import MIGRATE, MigrateRequest, MigrationResult
from betterdb.core.records import Generation
from betterdb.ingest import migrating
from betterdb.service.context import Context
from betterdb.service.handlers import handles

_POLL_S = 0.25
_STALL_S = 10
_SAMPLE = 16


@handles(MIGRATE)
def migrate(context: Context, request: MigrateRequest, owner: str) -> Iterator[Progress | MigrationResult]:
    store = context.store
    state = store.vectors.generations()
    count = store.memories.total()
    live = state.live
    result = MigrationResult(
        outcome="unchanged",
        memories=count,
        from_model=live.model if live else None,
        from_dim=live.dim if live else None,
    )
    if request.cancel:
        if cancelled := migrating.cancel(store):
            result = replace(result, outcome="cancelled", to_model=cancelled.model, to_dim=cancelled.dim)
        context.announce()
        yield result
        return

    target = context.models.migration_target(state, request.choice, request.model)
    result = replace(result, to_model=target.model, to_dim=target.dim)
    is_needed = not (live and live.is_like(target))
    if request.dry_run:
        if is_needed:
            done = migrating.progress(store, state)[0] if state.next and state.next.is_like(target) else 0
            seconds = _seconds_each(context, target) * max(0, count - done)
            result = replace(result, outcome="planned", estimated_seconds=round(seconds, 1))
        yield result
        return

    target = migrating.begin(store, target, [context.settings.embedder, request.choice])
    context.announce()
    yield from _await(context, target)
    context.retry_on_outage(context.indexes.catch_up)
    context.searcher.warm_up()
    context.announce()
    yield replace(result, outcome="migrated") if is_needed else result


def _seconds_each(context: Context, target: Generation) -> float:
    store = context.store
    memories = store.memories.get(next(store.memories.all_ids(), [])[:_SAMPLE]).values()
    texts = [target.document_prefix + memory.embedded_text for memory in memories]
    if not texts:
        return 0.0
    embedder = context.models.embedder(target)
    embedder.embed(["warm up"])
    started = time.monotonic()
    for batch in batched(texts, embedder.batch_size):
        embedder.embed(batch)
    return (time.monotonic() - started) / len(texts)


def _await(context: Context, target: Generation) -> Iterator[Progress]:
    store = context.store
    last_unstalled = time.monotonic()

    def look() -> Progress | None:
        nonlocal last_unstalled
        state = store.vectors.generations()
        if target not in state.in_use:
            raise BetterDBError(f"The migration to {target.model} was cancelled, or replaced by another.")
        if state.live == target and not state.retired:
            return None
        for error in store.backlogs["migrate"].failures(1).values():
            raise BetterDBError(f"The migration failed: {error}. Run `betterdb migrate-embeddings` to resume it.")
        stall = store.health.stall("reembed") or store.health.stall("migrate")
        if stall is None:
            last_unstalled = time.monotonic()
        elif time.monotonic() - last_unstalled > _STALL_S:
            raise ModelUnavailableError(f"The migration is held up, and goes on once this is put right: {stall.error}")
        done, total = migrating.progress(store, state)
        return Progress(step="embedding" if state.next else "dropping the old vectors", done=done, total=total)

    while progress := context.retry_on_outage(look):
        yield progress
        time.sleep(_POLL_S)
