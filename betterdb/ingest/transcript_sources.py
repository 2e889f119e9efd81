"""Opens a transcript, which is a file or a conversation in a client's database, and tells its format."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, Protocol

from betterdb.clients.databases import DatabaseFormat, is_database, read_database
from betterdb.clients.formats import TranscriptFormat
from betterdb.clients.plain import PLAIN
from betterdb.clients.table import CLIENT_PACKAGES
from betterdb.core.decoding import marked_encoding
from betterdb.core.errors import InputError, NotATranscriptError
from betterdb.core.ids import derive_id
from betterdb.host.json_lines import COMPRESSED, DECOMPRESSION_ERRORS, Line, open_bytes, read_lines

_CLIENT_FORMATS = [import_module(f"betterdb.clients.{package}.transcript").FORMAT for package in CLIENT_PACKAGES]
FORMATS: dict[str, TranscriptFormat] = {format.client: format for format in (*_CLIENT_FORMATS, PLAIN)}

_RECORDS_TO_RECOGNIZE = 200
_SEAM_BYTES = 1024


class Source(Protocol):
    stamp: tuple[int, int]
    """A number that changes with the transcript, such as its size, and the time of its last change in ns."""

    def recognize(self) -> TranscriptFormat | None:
        """Return its format, or None while it holds no whole record."""

    def lines(self, offset: int = 0) -> Iterator[Line]: ...

    def seam(self, offset: int) -> str:
        """Return a digest of what lies before an offset, to notice a transcript that was replaced."""


@contextlib.contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """Open a transcript. Any failure to read it, now or while it is open, is an `InputError` that names it."""
    if is_database(path) or is_database(path.parent):
        yield _InDatabase(path)
        return
    try:
        with open_bytes(path) as file:
            yield _File(file, is_compressed=path.suffix == COMPRESSED)
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}. Check the path and its rights.") from error
    except DECOMPRESSION_ERRORS as error:
        raise InputError(f"Could not read {path}: it is cut off or no Zstandard file. Copy it again.") from error
    except InputError as error:
        raise type(error)(f"Could not read {path}: {error}.") from error


def database_format(database: Path) -> tuple[TranscriptFormat, DatabaseFormat]:
    """Return the format of a database. Raises `NotATranscriptError` for any other program's."""
    for format in FORMATS.values():
        if format.database and read_database(database, format.database.recognizes):
            return format, format.database
    raise NotATranscriptError(f"Could not read {database}: it is no known client's database. See docs/transcripts.md.")


class _File:
    def __init__(self, file: BinaryIO, *, is_compressed: bool) -> None:
        self._file, self._is_compressed = file, is_compressed
        status = os.fstat(file.fileno())
        self.stamp = (status.st_size, status.st_mtime_ns)

    def recognize(self) -> TranscriptFormat | None:
        lines = 0
        for line in itertools.islice(self.lines(), _RECORDS_TO_RECOGNIZE):
            lines += 1
            for format in FORMATS.values():
                if line.record is not None and format.recognizes(line.record):
                    return format
        self._file.seek(0)
        start = self._file.read(64)
        text = start.decode(marked_encoding(start), errors="ignore").rstrip("\0").lstrip()
        if lines or text[:1] not in ("", "{", "[") or "\0" in text:
            raise NotATranscriptError(
                'it is no transcript of a known client, nor UTF-8 JSON with "role" and "content". '
                "See docs/transcripts.md"
            )
        return None

    def lines(self, offset: int = 0) -> Iterator[Line]:
        return read_lines(self._file, offset)

    def seam(self, offset: int) -> str:
        if self._is_compressed:  # it does not grow, and has no bytes at an offset to compare
            return derive_id(*self.stamp)
        size, descriptor = min(offset, _SEAM_BYTES), self._file.fileno()
        return derive_id(os.pread(descriptor, size, 0), os.pread(descriptor, size, offset - size))


class _InDatabase:
    """It has no offsets, so it is read whole whenever it has changed. No connection stays open meanwhile."""

    def __init__(self, path: Path) -> None:
        self._file, self._id = (path, "") if is_database(path) else (path.parent, path.name)
        self._format, self._database = database_format(self._file)
        stamp = read_database(self._file, lambda connection: self._database.stamp(connection, self._id))
        if stamp is None:
            raise InputError(f"Could not read {path}: the database has no such conversation. Check the path.")
        self.stamp = stamp

    def recognize(self) -> TranscriptFormat:
        return self._format

    def lines(self, offset: int = 0) -> Iterator[Line]:
        records = read_database(self._file, lambda connection: self._database.records(connection, self._id))
        return (Line(record, None) for record in records)

    def seam(self, offset: int) -> str:
        return ""
