"""Recognizes a turn that a client wrote again under a new id and time, and gives it those of its original.

A lineage is a conversation with its rewrites and copies. What is known of it lies on the disk, as hashes, and outlasts
both its transcripts and their cursors.
"""

import contextlib
import secrets
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.private_echoes import private_keys, without_private_echoes
from betterdb.core.records import Circumstances, Origin, Record, Turn
from betterdb.host.files import read_json, write_atomically

_BURST_MS = 2_000
"""A client writes copies without a break. A prompt that comes after a longer one was typed."""


class Trace(Record, frozen=True, array_like=True):
    """What is kept of a turn to know it again."""

    digest: str
    """Of its role, words and files."""
    ids: tuple[str, ...]
    """The id that it is stored under, then those that its copies would have by themselves."""
    said_at_ms: int
    circumstances: Circumstances

    @property
    def is_guess(self) -> bool:
        """Only a copy of it was seen."""
        return self.circumstances.earliest_ms is not None


class Lineage(msgspec.Struct, omit_defaults=True):
    traces: dict[str, Trace] = {}
    """In the order in which they were said, by their place in the transcript."""
    private_keys: set[str] = set()
    folders: tuple[str, ...] = ()
    """The workspace's folders, for a client that tells them only to hooks."""
    stamp: tuple[int, int] | None = None
    """The transcript's size and time when all of it was last traced."""


class _SavedCursor(msgspec.Struct):
    origin: Origin | None = None


class Lineages:
    """The lineages of this machine, by client and name. With no `cursors` folder, they are kept in memory."""

    def __init__(self, cursors: Path | None = None) -> None:
        self._cursors = cursors
        self._folder = cursors.parent / "lineages" if cursors else None
        self._unsaved: dict[str, Lineage] = {}
        self._lock = threading.RLock()
        self._salt = ""

    @property
    def salt(self) -> str:
        """Keeps the hashes of private words from being looked up in a table."""
        with self._lock:
            if self._folder and not self._salt:
                self._salt = read_json(self._folder / "salt", str) or secrets.token_hex(16)
                self._write(self._folder / "salt", self._salt, durable=True)
            return self._salt

    def get(self, client: str, name: str) -> Lineage:
        key = derive_id(client, name)
        return (read_json(self._folder / key, Lineage) if self._folder else self._unsaved.get(key)) or Lineage()

    def add(self, client: str, name: str, news: Lineage) -> None:
        with self._lock:
            known = self.get(client, name)
            merged = Lineage(
                traces=known.traces | news.traces,
                private_keys=known.private_keys | news.private_keys,
                folders=tuple(dict.fromkeys((*known.folders, *news.folders))),
                stamp=news.stamp or known.stamp,
            )
            if not self._folder:
                self._unsaved[derive_id(client, name)] = merged
            elif merged != known:
                self._write(self._folder / derive_id(client, name), merged, durable=False)

    def note_private(self, client: str, session_id: str, text: str) -> None:
        """Learn the private words of a prompt, which may reach the transcript only later."""
        if keys := private_keys(text, self.salt):
            self.add(client, session_id, Lineage(private_keys=set(keys)))

    def without_echoes(self, client: str, session_id: str, texts: Iterable[str]) -> list[str]:
        """Redact in each text what the session has said in private."""
        keys = self.get(client, session_id).private_keys
        return [without_private_echoes(text, keys, self.salt) for text in texts]

    def conversations_of(self, session_id: str) -> Iterator[str]:
        """Find a session's conversations in the cursors, which are all that a store from before lineages has."""
        for file in self._cursors.glob("*.json") if self._cursors else ():
            with contextlib.suppress(OSError, ValueError):
                if session_id.encode() in (raw := file.read_bytes()):
                    origin = msgspec.json.decode(raw, type=_SavedCursor).origin
                    if origin and origin.session_id == session_id:
                        yield origin.conversation

    @staticmethod
    def _write(file: Path, content: object, *, durable: bool) -> None:
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(file, msgspec.json.encode(content), durable=durable)


class CopyRun(msgspec.Struct):
    """How far a transcript has come in repeating another. It is saved with the cursor."""

    first_ms: int
    last_ms: int
    next: int = 0
    """The first of the other's traces that may still be repeated."""
    is_over: bool = False

    def note_turn(self, turn: Turn) -> None:
        """End the run at a prompt that comes after a break."""
        break_ms = max(_BURST_MS, self.last_ms - self.first_ms)
        self.is_over |= turn.role in ("user", "delegator") and turn.said_at_ms - self.last_ms > break_ms
        self.last_ms = turn.said_at_ms

    def original(self, digest: str, traces: list[Trace]) -> Trace | None:
        """Return the next trace with this content that was said before the copying began."""
        for at in range(self.next, len(traces)):
            if traces[at].digest == digest and (traces[at].said_at_ms <= self.first_ms or traces[at].is_guess):
                self.next = at + 1
                return traces[at]
        return None


def merge_traces(own: Trace, known: Trace | None, original: Trace | None) -> Trace:
    """Combine a turn's trace with the one from an earlier read and that of the turn which it copies.

    The id that was given first stays. The time and circumstances are those of the earliest sure sighting.
    """
    ids = (id for trace in (known, original, own) if trace for id in trace.ids)
    sure = original or (known if known and not known.is_guess else own)
    return replace(sure, digest=own.digest, ids=tuple(dict.fromkeys(ids)))
