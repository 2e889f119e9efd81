"""Answers hook events. It notes what must be captured before it touches Valkey, and leaves reading to the watcher."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from betterdb.clients.claude_code.transcript import typed_text
from betterdb.clients.events import Event, parse_event
from betterdb.clients.formats import is_our_skill
from betterdb.clients.relay import answer
from betterdb.core.decoding import decode_json
from betterdb.core.errors import BetterDBError
from betterdb.core.ids import derive_id
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import ProjectLocation
from betterdb.core.redaction import redact
from betterdb.core.times import DAY_MS
from betterdb.git import locations
from betterdb.guard.advice import HANDOFF_ITEM
from betterdb.host.files import full_disk, unless_disk_is_full
from betterdb.ingest.lineage import Lineage
from betterdb.recall.injection import wrap
from betterdb.service.context import Context
from betterdb.service.hooks.guarding import OUTAGE, Guard
from betterdb.service.hooks.receipts import Delivery, Receipt
from betterdb.service.hooks.reminding import reminder
from betterdb.service.hooks.selecting import unseen_items
from betterdb.service.hooks.sessions import Session
from betterdb.service.problems import explain

_DUPLICATE_S = 5.0
_PROMPT_CHARS = 100_000
_FULL_DISK, _OTHER_STORE = "full-disk", "other-store"
"""The ids under which these notices count as shown."""


class _Note(msgspec.Struct):
    """What the relay leaves when the service does not answer."""

    client: str
    event: dict[str, object]
    off: str
    launched_in: str
    at: float
    shown: Delivery | None = None
    store: str | None = None


class Responder:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._notes = context.home.folder("notes")
        self._fired = context.home.folder("hooks") / "fired"
        self._fired.mkdir(exist_ok=True)
        self._guard = Guard(context)
        self._last: dict[str, tuple[str, bytes, float]] = {}
        self._unwritten: deque[Callable[[], None]] = deque()
        self._writing = threading.Lock()

    def respond(self, body: bytes, store: str | None = None) -> bytes:
        """Return the hook's output for the body that the relay sent. `store` is the one that the hook asks for."""
        client, deadline, off, launched_in, registration, payload = body.split(b"\0", 5)
        event = parse_event(
            client.decode(), decode_json(payload), off=off.decode(), launched_in=launched_in.decode(errors="replace")
        )
        if event is None:
            return b""
        self.read_notes()
        context = self._context
        with context.sessions.locks[event.session_id]:
            if self._is_duplicate(event, payload, registration):
                return b""
            session = self._update_session(event, context.store.clock(), store)
            if event.moment == "prompt":
                session.prompts += 1
                prompt = event.text("prompt")[:_PROMPT_CHARS]
                self._write_in_turn(partial(context.capture.lineages.note_private, session.client, session.id, prompt))
            if event.moment in ("reply", "end") or not session.folder:
                return b""
            location = locations.locate(session.folder)
            if self._is_off(event, session, location):
                return b""
            is_served = not (event.is_about_tool or event.agent)
            items: Sequence[ContextItem] = []
            notice, notice_id = "", ""
            if context.sessions.is_for_this_store(session):
                try:
                    items, notice = self._choose(event, session, location) if is_served else ([], "")
                except (BetterDBError, OSError) as error:
                    is_served = False
                    if not (session.is_briefed or OUTAGE in session.shown):
                        notice, notice_id = str(explain(context, error)), OUTAGE
                if event.moment in ("start", "prompt") and not event.agent and (full := full_disk(context.home.path)):
                    notice, notice_id = "" if _FULL_DISK in session.shown else notice or str(full), _FULL_DISK
                items = [
                    *context.not_useful.filter_unprompted(self._guard.items(event, session, location, items)),
                    *items,
                ]
            else:
                if is_served and _OTHER_STORE not in session.shown:
                    notice, notice_id = context.store_choice.notice, _OTHER_STORE
                is_served = False
            text = wrap(items, notice)
            if time.time() > float(deadline):  # the relay has given up, so nothing is delivered
                return b""
            if notice_id:
                session.shown.add(notice_id)
            self._record(event, session, Delivery.of(items, text), context.store.clock(), briefs=is_served)
            return answer(event.client.name, event.name, text)

    def _write_in_turn(self, *writes: Callable[[], None]) -> None:
        """Make writes that capture depends on. On a full disk they wait, and are tried again before each capture."""
        with self._writing:
            self._unwritten += writes
            while self._unwritten:
                write = self._unwritten.popleft()
                with unless_disk_is_full():
                    write()
                    continue
                self._unwritten.appendleft(write)
                return

    def _is_off(self, event: Event, session: Session, location: ProjectLocation) -> bool:
        """Whether memory is off where the session started, or where its agent is now."""
        switches = self._context.switches
        if not switches.off_now():
            return False
        places = {folder: locations.locate(folder) for folder in event.folders} | {session.folder: location}
        return any(switches.is_off(project, folder, session.id) for folder, project in places.items())

    def read_notes(self) -> None:
        """Apply the events that the relay noted while the service was away."""
        self._write_in_turn()
        for file in sorted(self._notes.glob("*.json")):
            with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
                note = msgspec.json.decode(file.read_bytes(), type=_Note)
                if event := parse_event(note.client, note.event, off=note.off, launched_in=note.launched_in):
                    with self._context.sessions.locks[event.session_id]:
                        if file.exists():  # or another thread has applied it
                            self._apply_note(note, event)
                        file.unlink(missing_ok=True)
            file.unlink(missing_ok=True)

    def _apply_note(self, note: _Note, event: Event) -> None:
        at_ms = round(note.at * 1000)
        session = self._update_session(event, at_ms, note.store)
        if note.shown:
            self._record(event, session, note.shown, at_ms, briefs=True)

    def _is_duplicate(self, event: Event, payload: bytes, registration: bytes) -> bool:
        """Whether the event just came through another registration: by plugin and command, or for two clients."""
        digest, now = derive_id(payload), time.monotonic()
        last_digest, last_registration, then = self._last.get(event.session_id, ("", b"", 0.0))
        if digest == last_digest and registration != last_registration and now - then < _DUPLICATE_S:
            return True
        self._last[event.session_id] = digest, registration, now
        return False

    def _update_session(self, event: Event, at_ms: int, store: str | None) -> Session:
        with unless_disk_is_full():
            (self._fired / event.client.name).touch()
        context = self._context
        session = context.sessions.of(event)
        session.store = store
        is_captured = context.sessions.is_for_this_store(session)
        if event.is_off:
            context.switches.turn_off("session", session.id, from_ms=session.seen_at_ms)
        elif event.moment == "start":
            if is_captured and any(switch.value == session.id for switch in context.switches.off_now()):
                context.watcher.capture(session)  # so that all of its off time is withheld
            context.switches.turn_on("session", session.id, at_ms=at_ms)
        if event.moment == "start":
            self._start_context(event, session, at_ms)
        elif event.name.lower() == event.client.compaction_event:
            session.shown, session.needs_checkpoint = set(), True
            session.is_briefed, session.expects_brief = False, True
            session.compacted_at_ms = at_ms
        if event.roots:
            for name in {session.id, Path(event.transcript).stem} - {""}:
                lineage = Lineage(folders=event.roots)
                self._write_in_turn(partial(context.capture.lineages.add, session.client, name, lineage))
        session.note_transcripts(event)
        session.folder = session.folder or event.folder
        session.see(at_ms)
        session.has_ended = event.moment == "end"
        context.sessions.save(session)
        if is_captured and event.moment in ("reply", "end"):
            context.watcher.look_at(session)
        return session

    def _start_context(self, event: Event, session: Session, at_ms: int) -> None:
        """Set what counts as shown. A resumed or forked conversation keeps it; a compacted or cleared one does not."""
        source = event.text("source")
        if source == "fork":  # the event does not name the parent, which is most likely the latest session here
            others = (each for each in self._context.sessions.since(at_ms - DAY_MS) if each is not session)
            session.shown = next((set(each.shown) for each in others if each.folder == session.folder), set())
        elif source != "resume":
            session.shown, session.is_briefed = set(), False
            session.needs_checkpoint = source == "compact"
            session.compacted_at_ms = at_ms if source == "compact" else 0
        session.expects_brief = True

    def _choose(self, event: Event, session: Session, location: ProjectLocation) -> tuple[Sequence[ContextItem], str]:
        """Return the items to inject, and a notice of a fault. A session that missed its brief gets it now."""
        context = self._context
        wants_brief = event.moment == "start" or (not session.is_briefed and session.expects_brief)
        prompt = _typed_prompt(event) if event.moment == "prompt" else ""
        items, notice = unseen_items(
            context, session, location, prompt, wants_brief=wants_brief, loaded_in=session.folder
        )
        return [*items, *(reminder(context, session, location, prompt) if prompt else ())], notice

    def _record(self, event: Event, session: Session, delivery: Delivery, at_ms: int, *, briefs: bool) -> None:
        if delivery.tokens or not session.is_briefed:
            session.is_briefed |= briefs
            session.needs_checkpoint &= HANDOFF_ITEM not in delivery.reasons
            session.shown.update(map(event.in_context, (*delivery.reasons, *delivery.parts)))
            self._context.sessions.save(session)
        if delivery.tokens:
            origin = {"client": session.client, "session_id": session.id, "folder": session.folder}
            with unless_disk_is_full():
                self._context.receipts.add(Receipt(at_ms=at_ms, event=event.name, delivery=delivery, **origin))


def _typed_prompt(event: Event) -> str:
    """Return what the user typed, without the brief that Gemini CLI adds or Claude Code's notifications."""
    prompt = redact(event.text("prompt")[:_PROMPT_CHARS]).replace("<hook_context>", "").replace("</hook_context>", "")
    prompt = "" if is_our_skill(prompt) else typed_text(prompt)
    is_command = prompt.startswith("/") and "/" not in prompt.split()[0][1:]
    return prompt.partition(" ")[2] if is_command else prompt
