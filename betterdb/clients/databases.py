"""Reads conversations that a client keeps in SQLite. Each has a path, `DATABASE/SESSION_ID`, as if it were a file."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from betterdb.core.decoding import Json
from betterdb.core.errors import InputError, NotATranscriptError

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_BUSY_S = 2.0
_ATTEMPTS = 3

T = TypeVar("T")


@dataclass(frozen=True)
class DatabaseFormat:
    recognizes: Callable[[sqlite3.Connection], bool]
    sessions: Callable[[sqlite3.Connection], dict[str, int]]
    """Gives the ids of the conversations that are no subagent's, each with the time of its last change, in ms."""
    subagents: Callable[[sqlite3.Connection, str], list[str]]
    stamp: Callable[[sqlite3.Connection, str], tuple[int, int] | None]
    """Gives a number that changes with a conversation, and the time of that change, in ns. None if there is none."""
    records: Callable[[sqlite3.Connection, str], Iterable[Json | None]]
    """Gives a conversation's records, with None for a damaged one. It fetches all rows before it returns."""

    def conversations(self, database: Path) -> dict[Path, float]:
        """Return the paths of a database's conversations, each with the time of its last change."""
        return {database / id: ms / 1000 for id, ms in read_database(database, self.sessions).items()}


def is_database(path: Path) -> bool:
    return path.suffix.lower() in DATABASE_SUFFIXES and os.path.isfile(path)  # noqa: PTH113 (never raises)


def read_database(path: Path, read: Callable[[sqlite3.Connection], T]) -> T:
    """Run `read` on one snapshot of a database. It writes nothing, and its client never waits for it.

    A database that is in use has a write-ahead log, with which readers do not block writers. One that has none is read
    with no lock at all, since SQLite would otherwise leave a log beside it, and again if it was written meanwhile.
    """
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            file = path.resolve()
            before = _closed_state(file)
            address = f"{file.as_uri()}?mode=ro{'&immutable=1' if before else ''}"
            with contextlib.closing(sqlite3.connect(address, timeout=_BUSY_S, uri=True)) as connection:
                connection.text_factory = lambda raw: raw.decode(errors="replace")
                connection.row_factory = sqlite3.Row
                connection.execute("BEGIN")
                found = read(connection)
            if before is None or before == _closed_state(file):
                return found
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_NOTADB:
                raise NotATranscriptError(f"Could not read {path}: it is no database. Check the file.") from error
            if not attempts_left:
                raise InputError(
                    f"Could not read {path}: {error}. Check its rights, and that its client can open it. "
                    "If it can, upgrade BetterDB Memory."
                ) from error
    raise InputError(f"Could not read {path}: it kept changing. Try again.")


def _closed_state(file: Path) -> tuple[int, int] | None:
    """Return the size and time of a database that has no write-ahead log."""
    status = file.stat()
    return None if file.with_name(f"{file.name}-wal").exists() else (status.st_size, status.st_mtime_ns)
