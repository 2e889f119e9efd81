"""`ingest` on a connected machine: chosen projects go to the team's server, and the others to the own store."""

import contextlib
import time
from collections.abc import Iterator

from msgspec.structs import replace

from betterdb.core.errors import AccessError, InputError, OutageError, RateLimitError
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.operations import team
from betterdb.core.operations.base import AnswerT, Operation, Progress, RequestT
from betterdb.core.operations.conversations import Conversations, ConversationsRequest
from betterdb.core.operations.ingest import FILE_FACTS, INGEST, FileFactsRequest, IngestRequest, IngestResult
from betterdb.core.records import LOCAL_OWNER, Batch, ProjectLocation
from betterdb.core.redaction import redact
from betterdb.memories.from_files import store_file_facts
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.ingest import Ingestion
from betterdb.service.team.conversations import conversations
from betterdb.service.team.locating import locate
from betterdb.service.team.routing import connected_team
from betterdb.store.team_projects import team_project

_POLL_S = 0.2
_STALL_S = 120


@handles(INGEST, "connected")
def _ingest(context: Context, request: IngestRequest, owner: str) -> Iterator[Progress | IngestResult]:
    return TeamIngestion(context, request).run()


@handles(FILE_FACTS, "server")
def _file_facts(context: Context, request: FileFactsRequest, owner: str) -> int:
    """Keep a member's facts from memory files, as personal ones."""
    if any(fact.kind not in FACT_KINDS for fact in request.facts):
        raise InputError(f"A memory file gives only facts. Send the kinds {', '.join(FACT_KINDS)}.")

    def confined(location: ProjectLocation) -> ProjectLocation:
        return ProjectLocation(name=team_project(context.store, owner, location).pk)

    facts = [replace(fact, location=confined(fact.location), text=redact(fact.text)) for fact in request.facts]
    added = store_file_facts(context.store, owner, facts, request.gone)
    context.indexes.catch_up()
    return added


class TeamIngestion(Ingestion):
    """On the server it waits until the text is searchable, and not for vectors."""

    def __init__(self, context: Context, request: IngestRequest) -> None:
        super().__init__(context, request)
        self._team = connected_team(context)
        self._uploaded = 0
        self._spooled = 0
        self._stored_there: list[int] = []

    def _await_storing(self) -> Iterator[Progress]:
        yield from super()._await_storing()
        moved = time.monotonic()
        while (done := len(self._stored_there)) < self._uploaded:
            yield Progress(step="storing", done=done, total=self._uploaded)
            time.sleep(_POLL_S)
            self._stored_there = self._ask(team.COLLECT, team.CollectRequest(receipt=self._receipt))
            if len(self._stored_there) > done:
                moved = time.monotonic()
            elif time.monotonic() - moved > _STALL_S:
                raise OutageError("The team's server has the text, but is not storing it. Check its workers.")

    def _result(self, stored: list[int], problems: list[str]) -> IngestResult:
        if self._spooled:
            self._errors.append("The team's server did not take some text, which waits here. See `betterdb status`.")
        return super()._result([*stored, *self._stored_there], problems)

    def _cards(self, request: ConversationsRequest) -> Conversations:
        return conversations(self._context, request, LOCAL_OWNER) if self._uploaded else super()._cards(request)

    def _project(self, reference: str) -> ProjectLocation:
        location = locate(self._context, self._request.folder, reference)
        return location if self._team.takes(location) else super()._project(reference)

    def _is_stored(self, turn: str) -> bool:
        """Have each transcript read from its start: only its batches tell which store may be asked about it."""
        return False

    def _send(self, batch: Batch) -> None:
        if self._context.team is not self._team:
            raise InputError("This machine has changed its team meanwhile. Ingest again.")
        if not self._team.takes(batch.origin.location):
            return super()._send(batch)
        if not self._spooled:
            with contextlib.suppress(OutageError, AccessError, InputError):
                return self._upload(self._context.spool.for_team(batch))
        self._spooled += 1
        return self._context.spool.send(batch)

    def _upload(self, batch: Batch) -> None:
        annotations = [turn for turn in batch.turns if turn.role == "annotation"]
        ends = {turn.id for turn in (*batch.turns[:1], *batch.turns[-1:], *annotations[:1])}
        is_marked = batch.removed or any(turn.is_taken_back or turn.is_headless for turn in batch.turns)
        if batch.ended or is_marked or not all(self._ask(team.HAS_TURN, team.HasTurnRequest(id=id)) for id in ends):
            self._ask(team.PUSH, team.PushRequest(batch=replace(batch, receipt=self._receipt)))
            self._uploaded += 1

    def _ask(self, operation: Operation[RequestT, AnswerT], request: RequestT) -> AnswerT:
        while not self._context.stopping.is_set():
            with contextlib.suppress(RateLimitError):
                return self._team.call(operation, request)
            time.sleep(_POLL_S)
        raise OutageError("The service is stopping. Nothing is lost: ingest again.")
