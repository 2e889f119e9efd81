"""Says what is wrong, for `status`, `doctor`, searches and briefs."""

from betterdb.core.errors import BetterDBError, ModelMismatchError, ModelUnavailableError, StoreUnavailableError
from betterdb.core.lanes import LANES
from betterdb.core.records import Generations
from betterdb.core.strings import one_line
from betterdb.host.files import full_disk, full_disk_error
from betterdb.host.logs import describe_error
from betterdb.providers.agent import AgentChat
from betterdb.providers.choice import NO_CHAT_MODEL
from betterdb.service.context import Context
from betterdb.store.worker_notes import workers_stall

IDENTIFY_S = 3
_FIRST_CHARS = 260
"""A conversation is told 300 characters, and the count of the other problems must fit."""


def problems(context: Context, timeout_s: float = 0) -> list[str]:
    """List the faults, the most serious first: text that is lost or exposed, then work that waits, then risks.

    With `timeout_s`, the models are asked whether they are there and still the same.
    """
    store = context.store
    generations = store.vectors.generations()
    mismatch = _mismatch(context, generations, timeout_s)
    # During a migration the old model may be gone: the new one embeds what waits.
    explained = [name for name, lane in LANES.items() if lane.needs_chat or (lane.follows and lane.takes)]
    if mismatch or generations.next:
        explained.append("embed")
    found = [*_no_room(context), *filter(None, (context.workers.problem, lost_writes(context), context.purger.problem))]
    if store.health.has_typescript_neighbour():
        found.append(
            "The TypeScript BetterDB Memory uses this Valkey database too, and its consumer would take our items. "
            "Uninstall it, or put another database number in BETTERDB_VALKEY_URL."
        )
    found += (f"A conversation is not captured. {error}" for error in _capture_errors(context)[-1:])
    found += filter(None, (mismatch, workers_stall(store.database)))
    found += (
        f"{backlog.size()} items wait to {lane}. {stall.error}"
        for lane, backlog in store.backlogs.items()
        if lane not in explained and backlog.size() and (stall := store.health.stall(lane))
    )
    if store.backlogs["summarize"].due() and expects_summaries(context):
        stall = store.health.stall("summarize")
        outage = chat_outage(context) if timeout_s else context.workers.chat_outage
        if reason := outage or (stall and stall.error):
            found.append(f"{store.backlogs['summarize'].size()} conversations wait for a summary. {reason}")
    if failed := sum(backlog.failed() for backlog in store.backlogs.values()):
        found.append(f"{failed} items were set aside. `betterdb failed` says why, and `betterdb replay` tries again.")
    found += (f"A project is not checked against git: {error}" for error in context.git_checks.errors[:1] if timeout_s)
    found += (fault for _, fault in durability_faults(context))
    return found


def most_serious(found: list[str]) -> str:
    """Return the one line that a conversation is told."""
    if len(found) < 2:
        return "".join(found)
    return f"{one_line(found[0], _FIRST_CHARS)} `betterdb status` lists {len(found) - 1} more."


def explain(context: Context, error: Exception) -> BetterDBError:
    """Return the error as the user is to read it. A full disk is named, whichever way it showed."""
    if context.valkey and isinstance(error, StoreUnavailableError) and "NOREPLICAS" in str(error):
        return full_disk_error(context.home.path)  # which is how the embedded Valkey is kept from writing to it
    may_be_the_disk = context.valkey and isinstance(error, StoreUnavailableError)
    if (may_be_the_disk or not isinstance(error, BetterDBError)) and (full := full_disk(context.home.path)):
        return full
    if isinstance(error, BetterDBError):
        return error
    return BetterDBError(f"The service failed: {describe_error(error)}. Its logs are in {context.home.path / 'logs'}.")


def lost_writes(context: Context) -> str | None:
    return context.lost_writes.problem if context.valkey else None


def _capture_errors(context: Context) -> list[str]:
    """List why transcripts are not read. On a full disk none is, and that is said already."""
    return [] if full_disk(context.home.path) else list(context.watcher.errors.values())


def durability_faults(context: Context) -> list[tuple[str, str]]:
    """List how an outside Valkey would lose writes. The embedded one is started with safe settings."""
    return [] if context.valkey else context.store.health.durability_faults()


def switched_off(context: Context) -> list[str]:
    switches = (switch for switch in context.switches.off_now() if switch.reach != "session")
    return [f"{switch.reach} {switch.value or '(paused)'}" for switch in switches]


def search_notices(context: Context) -> list[str]:
    """Say what a search could not see yet."""
    store = context.store
    notices = []
    queued, waiting, generations = store.unsearchable()
    if queued:
        notices.append(f"{queued} queued items are not searchable yet.")
    if mismatch := _mismatch(context, generations, 0):
        notices.append(mismatch)
    if waiting:
        stall = None if mismatch or generations.next else store.health.stall("embed")
        notices.append(
            f"{waiting} memories have no vector yet, and are found by keyword only. {stall.error if stall else ''}"
        )
    return [notice.strip() for notice in notices]


def _no_room(context: Context) -> list[str]:
    if error := full_disk(context.home.path):
        return [str(error)]
    if context.store.health.is_out_of_memory():
        return ["Valkey is at its `maxmemory`, and refuses writes. Raise that limit: work then goes on by itself."]
    return []


def _mismatch(context: Context, generations: Generations, timeout_s: float) -> str | None:
    try:
        context.models.check_match(generations, timeout_s)
    except ModelMismatchError as error:
        return str(error)
    return None


def has_chat_model(context: Context) -> bool:
    """Say whether a chat model is configured or has been at work. Otherwise having none is no fault."""
    configured = context.settings.summarize_model
    if configured or isinstance(context.models.chat, AgentChat):
        return configured != NO_CHAT_MODEL
    return any(map(context.store.health.last_success_ms, ("summarize", "review")))


def expects_summaries(context: Context) -> bool:
    """Say whether there is a chat model. That the day's calls of an agent command are used is no fault either."""
    if isinstance(chat := context.models.chat, AgentChat):
        return chat.calls_today() < chat.daily_cap
    return has_chat_model(context)


def chat_outage(context: Context) -> str | None:
    """Ask the chat model's provider, and return why the model is away, if it is."""
    try:
        context.models.chat.check()
    except ModelUnavailableError as error:
        return str(error)
    return None
