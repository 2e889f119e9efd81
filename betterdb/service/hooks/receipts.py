"""The record of what was injected. It holds ids and outlines, so a forgotten memory leaves no text here."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from betterdb.clients.events import MOMENTS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Record
from betterdb.core.strings import count_tokens

_FILE_BYTES = 4 * 2**20


class Delivery(Record, frozen=True, kw_only=True):
    """One injected text."""

    tokens: int
    reasons: dict[str, str]
    """Why each item was chosen, by id."""
    parts: tuple[str, ...] = ()
    """The keys of what the items said."""
    costs: dict[str, int] = msgspec.field(default_factory=dict)
    """Each item's tokens, by id."""
    outlines: dict[str, str] = msgspec.field(default_factory=dict)
    sources: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)

    @classmethod
    def of(cls, items: Sequence[ContextItem], text: str) -> "Delivery":
        return cls(
            tokens=count_tokens(text),
            reasons={item.id: item.why for item in items},
            parts=tuple(part for item in items for part in item.parts),
            costs={item.id: count_tokens(item.text) for item in items},
            outlines={item.id: item.outline for item in items if item.outline},
            sources={item.id: item.sources for item in items if item.sources},
        )


class Receipt(Record, frozen=True, kw_only=True):
    at_ms: int
    client: str
    session_id: str
    folder: str
    event: str
    delivery: Delivery

    @property
    def moment(self) -> str:
        return MOMENTS.get(self.event.lower(), "")


class Receipts:
    def __init__(self, folder: Path) -> None:
        self._current, self._older = folder / "receipts.jsonl", folder / "receipts.1.jsonl"
        self._lock = threading.Lock()

    def add(self, receipt: Receipt) -> None:
        with self._lock, self._current.open("ab") as file:
            file.write(msgspec.json.encode(receipt) + b"\n")
            if file.tell() > _FILE_BYTES:
                self._current.replace(self._older)

    def latest_first(self, session_id: str | None = None) -> Iterator[Receipt]:
        """Yield the receipts of one session, or of all."""
        wanted = b'"session_id":' + (msgspec.json.encode(session_id) if session_id else b"")
        for file in (self._current, self._older):
            for line in reversed(file.read_bytes().splitlines() if file.exists() else []):
                if wanted in line:
                    with contextlib.suppress(msgspec.DecodeError):  # torn by a crash
                        yield msgspec.json.decode(line, type=Receipt)
