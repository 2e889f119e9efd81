"""Reads the transcripts of live sessions: when a hook says so, again a moment later, and now and then anyway."""

import threading
import time
from collections import deque
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotATranscriptError
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.times import DAY_MS, MINUTE_MS, Clock
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.host.events import log_fault
from betterdb.ingest.capture import Capture
from betterdb.ingest.spool import Spool
from betterdb.ingest.transcript_files import find_transcripts, is_transcript_there
from betterdb.service.hooks.sessions import Session, Sessions

_LAG_S = 1.5
"""A client may write the reply to its transcript just after it has run the hook."""
_SWEEP_S = 30.0
_JUST_SAID_MS = 10 * MINUTE_MS


class Watcher:
    def __init__(self, sessions: Sessions, capture: Capture, spool: Spool, clock: Clock) -> None:
        self._sessions = sessions
        self._capture = capture
        self._spool = spool
        self._clock = clock
        self._woken = threading.Event()
        self._asked: list[tuple[float, Session]] = []
        self._reported: deque[Batch] = deque()
        self._lock = threading.Lock()
        self._swept: float | None = None
        self.errors: dict[str, str] = {}
        """Why a session's transcript cannot be read, by session."""

    def look_at(self, session: Session) -> None:
        """Have its transcript read soon, and once more a moment later."""
        with self._lock:
            self._asked += [(time.monotonic(), session), (time.monotonic() + _LAG_S, session)]
        self._woken.set()

    def send_soon(self, batch: Batch) -> None:
        """Send a batch in the background: a hook cannot wait for Valkey."""
        self._reported.append(batch)
        self._woken.set()

    def step(self, wait_s: float) -> None:
        """Wait up to `wait_s` for something to do, and do it."""
        with self._lock:
            due_at = min([(self._swept or 0) + _SWEEP_S, *(at for at, _ in self._asked)])
        if self._woken.wait(0 if self._swept is None else min(wait_s, due_at - time.monotonic())):
            self._woken.clear()
            time.sleep(0.02)  # lets the hook's answer go out first
        now = time.monotonic()
        with self._lock:
            due = {session.id: session for at, session in self._asked if at <= now}
            self._asked = [(at, session) for at, session in self._asked if at > now]
        while self._reported:
            self._send(self._reported.popleft())
        for session in due.values():
            self.capture(session)
        if self._swept is None or now - self._swept >= _SWEEP_S:
            self.sweep(all_sessions=self._swept is None)
            self._swept = now
        self._spool.drain()

    def sweep(self, *, all_sessions: bool = False) -> None:
        """Catch up on what a missed hook or a crash left behind."""
        for session in self._sessions.since(0 if all_sessions else self._clock() - DAY_MS):
            self.capture(session)

    def capture(self, session: Session) -> None:
        """Read what is new in its transcripts now. A failure is kept in `errors`."""
        named = map(Path, (session.transcript, *sorted(session.subagent_transcripts)))
        try:
            if not (paths := [path for path in named if is_transcript_there(path)]):
                return  # not written yet, or deleted since
            fallback = locations.locate(session.folder or str(paths[0].parent))
            self._read_all([path.resolve() for path in paths], fallback, ended=session.has_ended)
            self.errors.pop(session.id, None)
        except (InputError, OSError) as error:
            if self.errors.get(session.id) != str(error):
                log_fault("capture_failed", error=str(error))
            self.errors[session.id] = str(error)

    def _read_all(self, named: list[Path], fallback: ProjectLocation, *, ended: bool) -> None:
        """Read transcripts and their subagents', and only then raise the first failure. A stray file is none."""
        failures = []
        for file in dict.fromkeys(file for path in named for file in find_transcripts(path)):
            try:
                self._capture.read(file, self._send, project=None, fallback=fallback, ended=ended, live=True)
            except InputError as error:
                is_stray = file not in named and (isinstance(error, NotATranscriptError) or file.suffix != ".jsonl")
                if not is_stray:
                    failures.append(error)
        if failures:
            raise failures[0]

    def _send(self, batch: Batch) -> None:
        """Send a batch. What was just said gets the commit that is checked out now, since few clients record it."""
        location = batch.origin.location
        repository = find_repository(Path(location.worktree)) if location.is_repository else None
        commit, branch = (repository.commit, repository.branch) if repository else ("", "")
        (branch,) = self._capture.lineages.without_echoes(batch.origin.client, batch.origin.session_id, [branch])
        turns = tuple(
            replace(turn, commit=turn.commit or commit, branch=turn.branch or branch)
            if self._clock() - turn.said_at_ms < _JUST_SAID_MS
            else turn
            for turn in batch.turns
        )
        self._spool.send(replace(batch, turns=turns))
