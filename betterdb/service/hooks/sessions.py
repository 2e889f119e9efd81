"""What this machine knows of each agent session: its transcript, and what was injected into it. No talk."""

import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import msgspec

from betterdb.clients.events import Event
from betterdb.core.ids import derive_id
from betterdb.core.limits import WORKING_BYTES
from betterdb.core.times import DAY_MS, MINUTE_MS
from betterdb.guard.loops import Loops
from betterdb.host.files import unless_disk_is_full, write_atomically

_KEPT_MS = 35 * DAY_MS
"""Clients delete their transcripts after 30 days."""
_WORKING_MS = 60 * MINUTE_MS


class Session(msgspec.Struct, kw_only=True):
    id: str
    client: str
    folder: str
    transcript: str = ""
    subagent_transcripts: set[str] = set()
    subagents: set[str] = set()
    """Their ids, by which some clients name the caller of a tool."""
    seen_at_ms: int = 0
    has_ended: bool = False
    expects_brief: bool = False
    is_briefed: bool = False
    shown: set[str] = set()
    """What is in the session's context, and so is not injected again."""
    prompts: int = 0
    """How many prompts it has had, the one in hand included."""
    reminders: int = 0
    """How many of them came with a reminder to save a fact."""
    compacted_at_ms: int = 0
    opened: set[str] = set()
    """The ids that its agent asked to read."""
    edited: list[str] = []
    """The files in play, whose rules come back after a compaction."""
    loops: dict[str, Loops] = {}
    """By subagent."""
    needs_checkpoint: bool = msgspec.field(default=False, name="owes_checkpoint")
    reported: int = 0
    """How many turns were made from tool events."""
    store: str | None = None
    """Which store its hooks ask for: see `StoreChoice.accepted`."""

    def note_transcripts(self, event: Event) -> None:
        """Keep the files that an event names. For a subagent, Claude Code names the parent's and Codex its own."""
        if not (event.text("agent_id") and self.transcript):
            self.transcript = event.transcript or self.transcript
        self.transcript = self.transcript or event.text("default_transcript_path")
        named = {event.transcript, event.text("agent_transcript_path")} - {"", self.transcript}
        self.subagent_transcripts = self.subagent_transcripts | named  # a new set, as the watcher reads the old one
        self.subagents = self.subagents | {event.agent} - {""}

    def see(self, at_ms: int) -> None:
        """Note activity. After an idle hour, drop the working tier: the edited files and the loops."""
        if at_ms - self.seen_at_ms > _WORKING_MS:
            self.edited, self.loops = [], {}
        self.seen_at_ms = max(self.seen_at_ms, at_ms)


class Sessions:
    def __init__(self, folder: Path, now_ms: int, accepted_stores: Callable[[], set[str | None]]) -> None:
        self._folder = folder
        self._accepted_stores = accepted_stores
        self._sessions: dict[str, Session] = {}
        self.locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        for file in folder.iterdir():
            try:
                session = msgspec.json.decode(file.read_bytes(), type=Session)
            except msgspec.DecodeError:
                session = None
            if session and now_ms - session.seen_at_ms < _KEPT_MS:
                self._sessions[session.id] = session
            else:
                file.unlink()

    def of(self, event: Event) -> Session:
        return self.named(event.session_id, event.client.name, event.folder)

    def named(self, id: str, client: str, folder: str) -> Session:
        return self._sessions.setdefault(id, Session(id=id, client=client, folder=folder))

    def is_for_this_store(self, session: Session) -> bool:
        return session.store in self._accepted_stores()

    def since(self, ms: int) -> list[Session]:
        """Return this store's sessions that were seen since then, the latest first."""
        stores = self._accepted_stores()
        recent = (each for each in list(self._sessions.values()) if each.seen_at_ms >= ms and each.store in stores)
        return sorted(recent, key=lambda session: -session.seen_at_ms)

    def save(self, session: Session) -> None:
        while session.loops and len(msgspec.json.encode((session.edited, session.loops))) > WORKING_BYTES:
            del session.loops[next(iter(session.loops))]  # those of the earliest agent
        file = self._folder / f"{derive_id(session.id)}.json"
        with unless_disk_is_full():  # it stays in memory, and its next event saves it
            write_atomically(file, msgspec.json.encode(session), durable=False)
