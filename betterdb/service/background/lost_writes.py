"""Notices that the embedded Valkey has lost writes, and reads the known transcripts again.

After writes, the time is put in Valkey and then in a file. A store whose time is behind the file's has lost some.
"""

import contextlib
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, ProjectLocation, Record
from betterdb.core.times import DAY_MS
from betterdb.host.files import read_json, write_atomically
from betterdb.ingest.capture import Capture, without_recaps
from betterdb.ingest.cursors import ReadCursor
from betterdb.store.store import Store

_REPORTED_MS = 7 * DAY_MS


class Loss(Record, frozen=True, kw_only=True):
    since_ms: int
    """0 if the earliest writes are gone too."""
    until_ms: int
    noticed_at_ms: int
    is_read_again: bool = False
    unreadable: int = 0
    """How many of the known transcripts could not be read again."""


class HighWater(Record, frozen=True, kw_only=True):
    at_ms: int = 0
    forgets: int = 0
    forgot_at_ms: int = 0
    lost_forget_ms: int = 0
    """The time of the latest forget that the store lost. Any turn up to then may be one that was forgotten."""
    loss: Loss | None = None


class LostWrites:
    def __init__(self, folder: Path, store: Store, capture: Capture) -> None:
        self._file = folder / "high-water.json"
        self._cursors = folder / "cursors"
        self._store = store
        self._capture = capture
        self._lock = threading.Lock()
        self._mark = read_json(self._file, HighWater) or HighWater()
        self._marked: object = None

    @property
    def is_reading(self) -> bool:
        loss = self._mark.loss
        return loss is not None and not loss.is_read_again

    @property
    def problem(self) -> str | None:
        mark = self._mark
        loss = mark.loss
        if loss is None or (loss.is_read_again and self._store.clock() - loss.noticed_at_ms > _REPORTED_MS):
            return None
        start = f"from {_minute(loss.since_ms)} to" if loss.since_ms else "from its first day up to"
        which = "Known transcripts"
        if mark.lost_forget_ms:
            which = f"To keep forgotten text out, only turns after {_minute(mark.lost_forget_ms)}"
        sentences = [
            f"The store lost writes {start} {_minute(loss.until_ms)}, as its files were cut or removed.",
            f"{which} {'were' if loss.is_read_again else 'are being'} read again.",
            "Memories saved or changed by hand in that time need a backup.",
        ]
        if loss.unreadable:
            sentences.append(f"{loss.unreadable} transcripts are gone or unreadable.")
        if mark.lost_forget_ms:
            sentences.append("`betterdb ingest` reads the earlier turns, and brings back what you forgot in them.")
        return " ".join([*sentences, "Import a backup if you have one, then run `betterdb replay` to clear this."])

    def check(self) -> None:
        """Note a loss if there is one, and move the mark past the latest writes."""
        store = self._store
        with self._lock:
            mark, now_ms = self._mark, store.clock()
            reached_ms, forgets = store.health.high_water_ms(), store.purges.mark().forgets
            if is_behind := reached_ms < mark.at_ms:
                since_ms = min(reached_ms, mark.loss.since_ms) if mark.loss and self.problem else reached_ms
                mark = replace(mark, loss=Loss(since_ms=since_ms, until_ms=mark.at_ms, noticed_at_ms=now_ms))
                if mark.forgets and (forgets < mark.forgets or not reached_ms):
                    mark = replace(mark, lost_forget_ms=mark.forgot_at_ms)
                self._save(mark)  # before the store's mark moves, which hides the loss
            state = store.changes.head(), store.queued(), forgets
            if is_behind or state != self._marked:
                at_ms = max(now_ms, mark.at_ms + 1)
                store.health.set_high_water(at_ms, is_first=not reached_ms)
                forgot_at_ms = at_ms if forgets > mark.forgets else mark.forgot_at_ms
                self._save(replace(mark, at_ms=at_ms, forgets=forgets, forgot_at_ms=forgot_at_ms))
                self._marked = state

    def read_again(self, send: Callable[[Batch], None], is_teams: Callable[[ProjectLocation], object]) -> None:
        """After a loss, pass on all that the known transcripts hold for this store. Off switches apply as ever."""
        mark, unreadable = self._mark, 0
        if mark.loss is None or mark.loss.is_read_again:
            return

        def send_unforgotten(batch: Batch) -> None:
            if mark.lost_forget_ms:
                batch = without_recaps(batch)
            turns = tuple(turn for turn in batch.turns if turn.said_at_ms > mark.lost_forget_ms)
            if (turns or not mark.lost_forget_ms) and not is_teams(batch.origin.location):
                send(replace(batch, turns=turns))

        for file in sorted(self._cursors.glob("*.json")):
            if (cursor := read_json(file, ReadCursor)) and cursor.origin:
                path, location = Path(cursor.state.path), cursor.origin.location
                unreadable += 1
                with contextlib.suppress(InputError, FileNotFoundError):
                    self._capture.read(
                        path,
                        send_unforgotten,
                        project=None if file.stem == derive_id(path, "") else location,
                        fallback=location,
                        ended=cursor.has_ended,
                        is_stored=lambda _: False,
                    )
                    unreadable -= 1
        with self._lock:
            if self._mark.loss is mark.loss:  # or there has been another meanwhile
                self._save(replace(self._mark, loss=replace(mark.loss, is_read_again=True, unreadable=unreadable)))

    def dismiss(self) -> None:
        """Stop reporting the loss. The transcripts are still read to the end."""
        with self._lock:
            if loss := self._mark.loss:
                self._save(replace(self._mark, loss=replace(loss, noticed_at_ms=0)))

    def _save(self, mark: HighWater) -> None:
        is_only_later = replace(mark, at_ms=self._mark.at_ms) == self._mark
        write_atomically(self._file, msgspec.json.encode(mark), durable=not is_only_later)
        self._mark = mark


def _minute(ms: int) -> str:
    return datetime.fromtimestamp(ms / 1000).strftime("%Y-%m-%d %H:%M")
