"""The local side of ingest: hands a transcript's new turns to the queue, and only then moves its cursor."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from betterdb.core.annotations import is_recap
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.times import Clock, wall_clock
from betterdb.host.files import write_atomically
from betterdb.ingest.arrival import without_future_times
from betterdb.ingest.cursors import ReadCounts, ReadCursor
from betterdb.ingest.lineage import Lineages
from betterdb.ingest.moving import split_by_project
from betterdb.ingest.reader import READER_VERSION, TranscriptReader


class Capture:
    def __init__(
        self,
        cursors: Path,
        admit: Callable[[Batch, str], Batch | None] = lambda batch, _: batch,
        clock: Clock = wall_clock,
    ) -> None:
        """`admit` returns what the off switches let through."""
        self._admit = admit
        self._clock = clock
        self._cursors = cursors
        self.lineages = Lineages(cursors)
        self._locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)

    def read(
        self,
        path: Path,
        send: Callable[[Batch], None],
        *,
        project: ProjectLocation | None,
        fallback: ProjectLocation,
        ended: bool,
        live: bool = False,
        is_stored: Callable[[str], bool] | None = None,
    ) -> ReadCounts:
        """Pass what is new in `path` to `send`, which must make it durable.

        With `is_stored`, a transcript whose last turn the store does not have is read from its start: the store
        was restored from a backup, or is another one. So is one that an older reader began.
        """
        file = self._cursors / f"{derive_id(path, project.path or project.name if project else '')}.json"
        with self._locks[path]:
            cursor = _load(file)
            if cursor and is_stored and not all(map(is_stored, {cursor.first_turn, cursor.last_turn} - {""})):
                cursor = None
            if cursor and is_stored and (cursor.version < READER_VERSION or not cursor.annotations.is_whole):
                cursor = None
            reading = TranscriptReader(path, cursor, project=project, fallback=fallback, lineages=self.lineages)
            for batch, cursor in _batches(reading, ended, self._clock):
                # Live turns go to the head of the queue. Word of the end, sent alone, must not get ahead of them.
                marked = batch and msgspec.structs.replace(batch, live=live and bool(batch.turns))
                if marked and (parts := self._admitted(marked, reading, cursor, may_move=project is None)):
                    for part in parts:
                        send(part)
                cursor.annotations.has_gaps = reading.cursor.annotations.has_gaps
                write_atomically(file, msgspec.json.encode(cursor), durable=False)
            return reading.counts

    def folder_of(self, path: Path) -> str:
        """Return the folder that a transcript's conversation was started in, or "" if that is not known."""
        cursor = _load(self._cursors / f"{derive_id(path, '')}.json")
        return cursor.state.folder if cursor else ""

    def annotate(
        self, cursor_file: Path, send: Callable[[Batch], None], is_teams: Callable[[ProjectLocation], object]
    ) -> None:
        """Pass on the annotations of a transcript that was read without them. Its cursor stays where it is."""
        cursor = _load(cursor_file)
        if cursor is None or cursor.origin is None or cursor.annotations.is_whole or is_teams(cursor.origin.location):
            return
        path, location = Path(cursor.state.path), cursor.origin.location
        project = None if cursor_file.stem == derive_id(path, "") else location
        with self._locks[path]:
            reading = TranscriptReader(path, None, project=project, fallback=location, lineages=self.lineages)
            for batch, at in _batches(reading, False, self._clock):
                for part in self._admitted(batch, reading, at, may_move=project is None) if batch else ():
                    if not is_teams(part.origin.location):
                        send(msgspec.structs.replace(part, is_for_annotations=True))
            if cursor := _load(cursor_file):
                cursor.annotations = msgspec.structs.replace(reading.cursor.annotations, noted=set())
                write_atomically(cursor_file, msgspec.json.encode(cursor), durable=False)

    def _admitted(self, batch: Batch, reading: TranscriptReader, at: ReadCursor, *, may_move: bool) -> list[Batch]:
        """Return what may be sent of a batch, by project. Titles and summaries may, while no turn was left out."""
        admitted = self._admit(batch, at.state.folder)
        parts = [] if admitted is None else split_by_project(admitted) if may_move else [admitted]
        here = {turn.id for part in parts if part.origin == batch.origin for turn in part.turns}
        state = reading.cursor.annotations
        state.has_gaps |= any(turn.id not in here for turn in batch.turns if turn.role != "annotation")
        if state.has_gaps or not state.is_whole:
            parts = [without_recaps(part) for part in parts]
        return [_without_circumstances(part) for part in parts if part.turns or part.ended or part.removed]


def without_recaps(batch: Batch) -> Batch:
    return msgspec.structs.replace(batch, turns=tuple(turn for turn in batch.turns if not is_recap(turn)))


def _without_circumstances(batch: Batch) -> Batch:
    turns = tuple(msgspec.structs.replace(turn, circumstances=None) for turn in batch.turns)
    return msgspec.structs.replace(batch, turns=turns)


def _batches(reading: TranscriptReader, ended: bool, clock: Clock) -> Iterator[tuple[Batch | None, ReadCursor]]:
    for turns, cursor in reading.batches():
        is_end = cursor.has_ended = ended and cursor.stamp == reading.stamp
        origin = reading.cursor.origin if turns or is_end or reading.removed else None
        dated = without_future_times(turns, clock(), reading.file_time_ms)
        batch = Batch(format=1, origin=origin, turns=dated, ended=is_end, removed=reading.removed) if origin else None
        yield batch, cursor
    cursor = reading.cursor
    if ended and cursor.stamp == reading.stamp and cursor.origin and not cursor.has_ended:  # nothing new but the end
        cursor.has_ended = True
        yield Batch(format=1, origin=cursor.origin, turns=(), ended=True), cursor


def _load(file: Path) -> ReadCursor | None:
    """Return the saved cursor, or None. A lost one costs only time: reading again stores nothing twice."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=ReadCursor)
    except (OSError, msgspec.DecodeError):
        return None
