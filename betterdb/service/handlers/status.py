"""Counts what is stored and what waits, and tries failed work again."""

from msgspec.structs import replace

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Request
from betterdb.core.operations.embeddings import Migration
from betterdb.core.operations.failed import FailedItem
from betterdb.core.operations.status import REPLAY, STATUS, STATUS_RESOURCE, AgentUse, Replayed, Status
from betterdb.core.records import Generations
from betterdb.core.settings import without_password
from betterdb.core.times import to_iso
from betterdb.core.version import __version__
from betterdb.host.files import bytes_under
from betterdb.ingest import embedding, migrating
from betterdb.providers.agent import AgentChat
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.problems import IDENTIFY_S, chat_outage, explain, problems, switched_off
from betterdb.store.failed_items import session_of
from betterdb.store.module_index import ModuleIndex

_FAILURES_SHOWN = 10


def machine_status(context: Context) -> Status:
    """Return the part of the status that needs no store."""
    return Status(
        valkey_url=without_password(context.store.database.url),
        home=str(context.home.path),
        disk_bytes=bytes_under(context.home.path),
        version=__version__,
        pids=context.pids(),
        spooled=len(context.spool),
        off=switched_off(context),
        agent_use=_agent_use(context),
    )


def _agent_use(context: Context) -> AgentUse | None:
    if not isinstance(chat := context.models.chat, AgentChat):
        return None
    return AgentUse(command=chat.name, calls_today=chat.calls_today(), daily_cap=chat.daily_cap)


@handles(STATUS)
def status(context: Context, request: Request, owner: str) -> Status:
    store, local = context.store, machine_status(context)
    try:
        context.open()
        generations = store.vectors.generations()
        live = generations.live
        stored_at_ms = store.health.last_success_ms("store")
        return replace(
            local,
            memories=store.memories.total(),
            unembedded=store.backlogs["embed"].size() + store.backlogs["embed"].failed(),
            waiting_for_vector=store.backlogs["embed"].size(),
            unsummarized=store.backlogs["summarize"].size(),
            queued=store.queued(),
            failed=sum(backlog.failed() for backlog in store.backlogs.values()),
            failures=[
                FailedItem(lane=lane, id=id, error=error, session_id=session_of(store, lane, id))
                for lane, backlog in store.backlogs.items()
                for id, error in backlog.failures(_FAILURES_SHOWN).items()
            ],
            embed_model=live.model if live else None,
            embed_dim=live.dim if live else None,
            migration=_migration(context, generations),
            remote_ollama_url=context.models.remote_ollama_url(),
            vector_index=context.indexes.vector_index_name(),
            summarize_model=None if chat_outage(context) else context.models.chat.name,
            last_stored_at=to_iso(stored_at_ms) if stored_at_ms else None,
            problems=problems(context, IDENTIFY_S),
            ignored=store.inbox.ignored(),
        )
    except (BetterDBError, OSError) as error:
        return replace(local, problems=[str(explain(context, error))])


def _migration(context: Context, generations: Generations) -> Migration | None:
    if (target := generations.next) is None:
        return None
    done, total = migrating.progress(context.store, generations)
    return Migration(to_model=target.model, to_dim=target.dim, done=done, total=total)


@handles(REPLAY)
def replay(context: Context, request: Request, owner: str) -> Replayed:
    count = sum(backlog.replay() for backlog in context.store.backlogs.values())
    count += embedding.restore_lost_vectors(context.store)
    if isinstance(index := context.indexes.vectors, ModuleIndex) and index.fault():
        index.rebuild()
    if isinstance(chat := context.models.chat, AgentChat):
        chat.end_pause()
    context.lost_writes.dismiss()
    return Replayed(replayed=count)


def describe_status(now: Status) -> str:
    facts = {
        "Memories": now.memories,
        "Waiting to be stored": now.queued,
        "Waiting for a vector": now.waiting_for_vector,
        "Set aside": now.failed,
        "Embedder": now.embed_model,
        "Chat model": now.summarize_model,
    }
    known = (f"{name}: {value}" for name, value in facts.items() if value is not None)
    return "\n".join([*(f"Problem: {problem}" for problem in now.problems), *known])


@handles(STATUS_RESOURCE)
def status_resource(context: Context, request: Request, owner: str) -> str:
    now = status(context, request, owner)
    latest = [] if now.memories is None else context.store.runs.latest(owner, 1)
    return "\n".join([describe_status(now), *(f"Latest upkeep, {run.at}: {run.outcome}" for run in latest)])
