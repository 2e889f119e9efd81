"""The export format: JSON Lines, each a stored record under the name of its type. docs/backup.md describes it."""

from typing import Any, Literal

from betterdb.core.notes import Notes
from betterdb.core.records import Id, Ms, Record

FORMAT = "betterdb-memory"
VERSION = 2
"""Raise it when an older release would misread an export. A new field with a default needs no new version."""

Type = Literal[
    "header", "switch", "withheld", "rules", "embedder", "project", "alias", "forgotten",
    "conversation", "turn", "notes", "memory", "item", "end",
]  # fmt: skip


class ExportEntry(Record, frozen=True):
    type: Type
    record: dict[str, Any]
    vector: bytes = b""
    """A memory's vector, as little-endian float32."""


class Header(Record, frozen=True, kw_only=True):
    format: str
    version: int
    written_by: str = ""
    written_at: str = ""


class Alias(Record, frozen=True):
    alias: str
    project: Id


class Marker(Record, frozen=True):
    id: Id
    forgotten_at_ms: Ms


class SectionNotes(Record, frozen=True):
    conversation: Id
    section: Id
    notes: Notes


class QueuedItem(Record, frozen=True):
    """An item of the ingest queue that was not stored yet."""

    text: str


class End(Record, frozen=True):
    """The last entry, which shows that the file is whole."""

    entries: int
