"""Looks for faults on the service's side, more thoroughly than `status` can afford to."""

from collections.abc import Iterator

from betterdb.core.errors import BetterDBError, ModelMismatchError, ModelUnavailableError
from betterdb.core.operations.base import Request
from betterdb.core.operations.doctor import DOCTOR, Diagnosis, Finding
from betterdb.core.operations.team import MEMBERSHIP
from betterdb.host.files import full_disk
from betterdb.host.waiting import wait_until
from betterdb.ingest.embedding import lost_vectors
from betterdb.service import problems
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.backlog import FIRST
from betterdb.store.module_index import ModuleIndex

_PROBE = ["doctor"]
_WORKER_TIMEOUT_S = 15
_SPOOL_TIMEOUT_S = 3
_TEAM_TIMEOUT_S = 5


@handles(DOCTOR)
def doctor(context: Context, request: Request, owner: str) -> Diagnosis:
    lost = problems.lost_writes(context)
    findings = [Finding.of("lost-writes", lost)] if lost else []
    if full := full_disk(context.home.path):  # the other checks write, and would only find this again
        return Diagnosis(findings=[Finding.of("disk", str(full)), *findings])
    try:
        context.open()
        context.indexes.catch_up()
        for check in (_valkey, _workers, _models, _vectors, _index):
            findings += check(context)
        reported = (Finding.of("pipeline", problem) for problem in problems.problems(context))
        known = {finding.problem for finding in findings}
        findings += (finding for finding in reported if finding.problem not in known)
    except BetterDBError as error:
        findings.append(Finding.of("valkey", str(problems.explain(context, error))))
    return Diagnosis(findings=[*findings, *_team(context), *_spool(context)])


def _valkey(context: Context) -> Iterator[Finding]:
    return (Finding.of(check, fault) for check, fault in problems.durability_faults(context))


def _workers(context: Context) -> Iterator[Finding]:
    """Give the resident worker something to do, and watch: a process that exists may still be frozen."""
    store = context.store

    def successes() -> list[int | None]:
        return [
            store.health.last_success_ms(backlog.lane)
            for backlog in (store.backlogs["store"], store.backlogs["extract"])
        ]

    before = successes()
    store.transact(lambda transaction: store.backlogs["extract"].add(transaction, _PROBE, FIRST))
    if not wait_until(lambda: successes() != before, _WORKER_TIMEOUT_S):
        yield Finding(
            check="worker",
            problem=f"No worker is taking work, and {store.queued()} items wait to be stored.",
            remedy=f"Run `betterdb stop`, which has them started anew. Their logs are in {context.home.path / 'logs'}.",
        )


def _models(context: Context) -> Iterator[Finding]:
    generations, models, settings = context.store.vectors.generations(), context.models, context.settings
    try:
        models.check_match(generations, problems.IDENTIFY_S)
        if wanted := generations.next or generations.live:
            models.embedder(wanted)
        elif settings.embed_provider or settings.embed_model:
            models.choose()
    except ModelUnavailableError as error:
        yield Finding.of("mixed-models" if isinstance(error, ModelMismatchError) else "embedder", str(error))
    if problems.expects_summaries(context) and (outage := problems.chat_outage(context)):
        yield Finding.of("summarizer", outage)


def _vectors(context: Context) -> Iterator[Finding]:
    """Find memories that have no vector and wait for none. A lane that is held up is reported by `status`."""
    store = context.store
    if count := store.backlogs["embed"].failed() + sum(map(len, lost_vectors(store))):
        yield Finding(
            check="unembedded",
            problem=f"{count} memories have no vector and are not waiting for one, so only keywords find them.",
            remedy="Run `betterdb replay`.",
        )


def _index(context: Context) -> Iterator[Finding]:
    """Check the search module's index. The local ones are rebuilt when in doubt."""
    if isinstance(index := context.indexes.vectors, ModuleIndex) and (fault := index.fault()):
        yield Finding(check="index", problem=fault, remedy="Run `betterdb replay`, which builds it again.")


def _team(context: Context) -> Iterator[Finding]:
    yield from (Finding.of("team", problem) for problem in context.team_problems())
    try:
        if context.team:
            context.team.call(MEMBERSHIP, Request(), timeout_s=_TEAM_TIMEOUT_S)
    except BetterDBError as error:
        yield Finding.of("team", str(error))


def _spool(context: Context) -> Iterator[Finding]:
    if not wait_until(lambda: not len(context.spool), _SPOOL_TIMEOUT_S):
        yield Finding(
            check="spool",
            problem=f"{len(context.spool)} captured items wait in the disk spool, where no search finds them.",
            remedy=f"Have {'the team server' if context.team else 'Valkey'} take writes again, and they follow.",
        )
