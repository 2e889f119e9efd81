"""`ingest` on a connected machine: chosen projects go to the team's server, and the others to the own store."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from betterdb.core.errors import AccessError, InputError, OutageError
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.operations import team
from betterdb.core.operations.base import Progress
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
from betterdb.service.team.uploading import Upload
from betterdb.store.team_projects import team_project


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
        self._upload = Upload(context)
        self._team = self._upload.team
        self._spooled = 0

    def _await_storing(self) -> Iterator[Progress]:
        yield from super()._await_storing()
        yield from self._upload.await_storing()

    def _result(self, stored: list[int], problems: list[str]) -> IngestResult:
        if self._spooled:
            self._errors.append("The team's server did not take some text, which waits here. See `betterdb status`.")
        return super()._result([*stored, *self._upload.stored], problems)

    def _cards(self, request: ConversationsRequest) -> Conversations:
        return conversations(self._context, request, LOCAL_OWNER) if self._upload.pushed else super()._cards(request)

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
                return self._push_if_new(self._context.spool.for_team(batch))
        self._spooled += 1
        return self._context.spool.send(batch)

    def _push_if_new(self, batch: Batch) -> None:
        annotations = [turn for turn in batch.turns if turn.role == "annotation"]
        ends = {turn.id for turn in (*batch.turns[:1], *batch.turns[-1:], *annotations[:1])}
        is_marked = batch.removed or any(turn.is_taken_back or turn.is_headless for turn in batch.turns)
        are_stored = (self._upload.ask(team.HAS_TURN, team.HasTurnRequest(id=id)) for id in ends)
        if batch.ended or is_marked or not all(are_stored):
            self._upload.push(batch)
