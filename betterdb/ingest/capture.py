"""The local side of ingest: hands a transcript's new turns to the queue, and only then moves its cursor."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.times import Clock, wall_clock
from betterdb.host.files import write_atomically
from betterdb.ingest.arrival import without_future_times
from betterdb.ingest.lineage import Lineages
from betterdb.ingest.moving import split_by_project
from betterdb.ingest.reader import READER_VERSION, ReadCounts, ReadCursor, TranscriptReader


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
            if cursor and is_stored and cursor.version < READER_VERSION:
                cursor = None
            reading = TranscriptReader(path, cursor, project=project, fallback=fallback, lineages=self.lineages)
            for batch, cursor in _batches(reading, ended, self._clock):
                # Live turns go to the head of the queue. Word of the end, sent alone, must not get ahead of them.
                marked = batch and msgspec.structs.replace(batch, live=live and bool(batch.turns))
                if marked and (admitted := self._admit(marked, cursor.state.folder)):
                    for part in [admitted] if project else split_by_project(admitted):
                        send(_without_circumstances(part))
                write_atomically(file, msgspec.json.encode(cursor), durable=False)
            return reading.counts


def _without_circumstances(batch: Batch) -> Batch:
    turns = tuple(msgspec.structs.replace(turn, circumstances=None) for turn in batch.turns)
    return msgspec.structs.replace(batch, turns=turns)


def _batches(reading: TranscriptReader, ended: bool, clock: Clock) -> Iterator[tuple[Batch | None, ReadCursor]]:
    for turns, cursor in reading.batches():
        is_end = cursor.has_ended = ended and cursor.stamp == reading.stamp
        origin = reading.cursor.origin if turns or is_end else None
        dated = without_future_times(turns, clock(), reading.file_time_ms)
        yield (Batch(format=1, origin=origin, turns=dated, ended=is_end) if origin else None), cursor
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
