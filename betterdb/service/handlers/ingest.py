"""`ingest`: reads transcripts into the queue, and reports progress until their text is searchable."""

import itertools
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from betterdb.clients.plain import PLAIN
from betterdb.clients.table import known_clients
from betterdb.core.errors import BetterDBError, InputError, NotATranscriptError
from betterdb.core.lanes import LANES, RESIDENT, WORKERS
from betterdb.core.operations.base import Progress
from betterdb.core.operations.conversations import ConversationCard, Conversations, ConversationsRequest
from betterdb.core.operations.ingest import INGEST, IngestRequest, IngestResult
from betterdb.core.records import LOCAL_OWNER, Batch, Origin, ProjectLocation
from betterdb.core.times import SECOND_MS, to_iso
from betterdb.git import locations
from betterdb.ingest.cursors import ReadCounts
from betterdb.ingest.transcript_files import find_transcripts
from betterdb.memories.same_repository import join_same_repositories
from betterdb.service import problems
from betterdb.service.background.memory_files import Intake, take_in_memory_files
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.conversations import conversations
from betterdb.store.backlog import Backlog
from betterdb.store.inbox import SET_ASIDE
from betterdb.store.project_lookup import location_of
from betterdb.store.project_merging import settle_checkout

_POLL_S = 0.05
_LONGEST_POLL_S = 0.5
_LOST_S = 5
_CARDS_READ = 20
_CARDS_SHOWN = 3


class Ingestion:
    def __init__(self, context: Context, request: IngestRequest) -> None:
        self._context = context
        self._store = context.store
        self._request = request
        self._retrying = context.retry_on_outage
        self._receipt = uuid.uuid4().hex
        self._sent = 0
        self._locations: set[ProjectLocation] = set()
        self._sessions: defaultdict[ProjectLocation, set[str]] = defaultdict(set)
        self._last_said_at_ms = 0
        self._counts: list[ReadCounts] = []
        self._errors: list[str] = []
        self._notices: list[str] = []
        self._intake = Intake()
        self._no_transcript = ""

    def run(self) -> Iterator[Progress | IngestResult]:
        store, started_ms = self._store, self._store.clock()
        had_embedder = store.vectors.generations().live is not None
        yield from self._read()
        yield from self._await_storing()
        stored = self._retrying(lambda: store.inbox.receipt_counts(self._receipt))
        self._retrying(self._take_in_memory_files)
        self._retrying(self._join_projects)
        lanes = [name for name in WORKERS[RESIDENT] if LANES[name].follows]
        if self._request.wait:  # twice, since later lanes give work to earlier ones
            lanes = [name for _ in range(2) for name, lane in LANES.items() if lane.progress]
        for name in lanes:
            yield from self._await(LANES[name].progress, store.backlogs[name], started_ms)
        self._retrying(self._context.indexes.catch_up)
        self._retrying(self._context.purger.wait)  # the transcripts may hold text that was forgotten
        if not had_embedder and (live := store.vectors.generations().live):
            self._notices.append(f"Memories are embedded with {live}.")
        store.inbox.discard_receipt(self._receipt)
        result = self._result(stored, problems.problems(self._context, problems.IDENTIFY_S))
        yield self._retrying(lambda: self._with_what_was_learned(result)) if result.turns else result

    def _named(self) -> list[Path]:
        return [Path(self._request.folder, path).resolve() for path in self._request.paths]

    def _client_folders(self) -> dict[str, str]:
        """Return the folders of the clients that were asked for, and of those whose files were named."""
        above = {folder for path in self._named() for folder in (path, *path.parents)}
        named = {name: str(each.folder) for name, each in known_clients().items() if each.folder.resolve() in above}
        return named | self._request.client_folders

    def _is_about_clients(self) -> bool:
        """Say whether all that was named lies in clients' folders, which may hold memory files and no transcript."""
        folders = [Path(folder).resolve() for folder in self._client_folders().values()]
        return all(any(map(path.is_relative_to, folders)) for path in self._named())

    def _take_in_memory_files(self) -> None:
        self._intake = take_in_memory_files(self._context, self._client_folders().items(), again=True)
        if self._no_transcript and not self._intake.files:
            raise InputError(self._no_transcript)
        if self._intake.added:
            self._notices.append(f"New facts from your agents' own memory files: {self._intake.added}.")
        self._notices += self._intake.notices

    def _with_what_was_learned(self, result: IngestResult) -> IngestResult:
        by_project: defaultdict[str, set[str]] = defaultdict(set)
        for location, sessions in self._sessions.items():
            project = self._store.catalog.find(location)
            by_project[project.name if project else location.known_as or location.name] |= sessions
        counts = Counter({name: len(sessions) for name, sessions in by_project.items()})
        until = to_iso(self._last_said_at_ms + SECOND_MS)
        listed = self._cards(ConversationsRequest(folder="/", all_projects=True, until=until, limit=_CARDS_READ))
        latest: list[ConversationCard] = [
            card for card in listed.conversations if any(card.session_id in each for each in by_project.values())
        ]
        return msgspec.structs.replace(result, projects=dict(counts.most_common()), latest=latest[:_CARDS_SHOWN])

    def _cards(self, request: ConversationsRequest) -> Conversations:
        return conversations(self._context, request, LOCAL_OWNER)

    def _result(self, stored: list[int], problems: list[str]) -> IngestResult:
        if SET_ASIDE in stored:
            self._errors.append("Some text could not be stored. `betterdb status` says why.")
        if skips := [counts.first_skip for counts in self._counts if counts.first_skip]:
            self._notices.append(f"The first that was skipped is {skips[0]}.")
        if bad_times := sum(counts.bad_times for counts in self._counts):
            self._notices.append(
                f"{bad_times} timestamps were unreadable or ambiguous, so those turns got the time of the turn before "
                "or of the file. Write times as 2026-03-05T10:00:00Z."
            )
        if garbled := [counts for counts in self._counts if counts.bad_bytes]:
            self._notices.append(
                f"{sum(counts.bad_bytes for counts in garbled)} bytes are not UTF-8 and were read as U+FFFD, "
                f"the first in {garbled[0].first_bad_bytes}. Save such files as UTF-8 before you ingest them."
            )
        return IngestResult(
            files=len(self._counts),
            turns=sum(count for count in stored if count != SET_ASIDE),
            skipped_lines=sum(counts.skipped_lines for counts in self._counts),
            shortened=sum(counts.shortened for counts in self._counts),
            memory_files=self._intake.files,
            facts=self._intake.added,
            errors=self._errors,
            notices=self._notices + problems,
        )

    def _read(self) -> Iterator[Progress]:
        request = self._request
        named = self._named()
        is_about_clients = self._is_about_clients()
        files = list(dict.fromkeys(file for path in named for file in find_transcripts(path)))
        files = [file for file in files if not (is_about_clients and file.suffix == ".md")]
        project = self._project(request.project) if request.project else None
        here = locations.locate(request.folder)
        fallback = msgspec.structs.replace(here, known_as=here.name)  # unequal to a folder that a transcript records

        def send(batch: Batch) -> None:
            if batch.origin.location == fallback:
                location = here if batch.origin.client == PLAIN.client else _without_folder(batch.origin)
                batch = msgspec.structs.replace(batch, origin=msgspec.structs.replace(batch.origin, location=location))
            self._locations.add(batch.origin.location)
            if batch.turns and not batch.origin.is_subagent:
                self._sessions[batch.origin.location].add(batch.origin.session_id)
                self._last_said_at_ms = max(self._last_said_at_ms, *(turn.said_at_ms for turn in batch.turns))
            self._send(batch)

        others: list[str] = []
        for done, file in enumerate(files):
            yield Progress(step="reading", done=done, total=len(files))
            try:
                counts = self._context.capture.read(
                    file, send, project=project, fallback=fallback, ended=True, is_stored=self._is_stored
                )
                self._counts.append(counts)
            except InputError as error:
                is_stray = isinstance(error, NotATranscriptError) and file not in named
                (others if is_stray else self._errors).append(str(error))
        if not self._counts:
            place = named[0] if named else "the request"
            reasons = self._errors or others or [f"There are no transcripts (.jsonl, .json or .db) in {place}."]
            self._no_transcript = reasons[0]
            if self._errors or not is_about_clients:
                raise InputError(reasons[0])
        if others:
            self._notices.append(f"{len(others)} files were passed over. The first: {others[0]}")

    def _join_projects(self) -> None:
        for location in self._locations:
            if location.remote and not location.is_gone:
                settle_checkout(self._store, locations.locate(location.worktree))
        if any(each.is_gone for each in self._locations) and (joined := join_same_repositories(self._store)):
            self._notices.append(f"{joined} folders were joined to their repositories. See `betterdb projects`.")

    def _project(self, reference: str) -> ProjectLocation:
        return location_of(self._store.catalog, self._request.folder, reference)

    def _is_stored(self, turn: str) -> bool:
        return bool(self._retrying(lambda: self._store.turns.get([turn])))

    def _send(self, batch: Batch) -> None:
        batch = self._context.spool.erasures.strip(msgspec.structs.replace(batch, receipt=self._receipt))
        self._retrying(lambda: self._store.inbox.push(msgspec.json.encode(batch)))
        self._sent += 1

    def _await_storing(self) -> Iterator[Progress]:
        store = self._store
        last_queued, pauses = time.monotonic(), _pauses()
        while (done := len(self._retrying(lambda: store.inbox.receipt_counts(self._receipt)))) < self._sent:
            if self._retrying(store.queued):
                last_queued = time.monotonic()
            elif time.monotonic() - last_queued > _LOST_S:
                if done < len(store.inbox.receipt_counts(self._receipt)):
                    continue
                raise BetterDBError(
                    "Items left betterdb:ingest_queue without being stored. Stop the other consumer "
                    "(the TypeScript version?), then ingest again."
                )
            yield Progress(step="storing", done=done, total=self._sent)
            time.sleep(next(pauses))

    def _await(self, step: str, backlog: Backlog, since_ms: int) -> Iterator[Progress]:
        """Wait until the lane has nothing to do, or has been found stalled since we began."""
        total, pauses = 0, _pauses()
        while left := self._retrying(backlog.active):
            stall = self._retrying(lambda: self._store.health.stall(backlog.lane))
            if stall and stall.at_ms >= since_ms:
                return
            needs_chat = LANES[backlog.lane].needs_chat
            if needs_chat and problems.chat_outage(self._context):
                return
            total = max(total, left)
            yield Progress(step=step, done=total - left, total=total)
            time.sleep(_LONGEST_POLL_S if needs_chat else next(pauses))


def _without_folder(origin: Origin) -> ProjectLocation:
    """Return the project of a client's transcripts that record no folder: one for those that lie together."""
    folder = Path(origin.source).parent
    return ProjectLocation(name=f"{folder.name}-{origin.client}", path=f"{origin.client}:{folder}")


def _pauses() -> Iterator[float]:
    """Yield growing pauses: on a busy machine, looking takes the processor from the workers."""
    return (min(_LONGEST_POLL_S, _POLL_S * max(1, looks / 10)) for looks in itertools.count())


@handles(INGEST)
def ingest(context: Context, request: IngestRequest, owner: str) -> Iterator[Progress | IngestResult]:
    return Ingestion(context, request).run()
