"""Reads an export. Anyone may have written it, so each record is checked and redacted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
from pydantic import ValidationError

from betterdb.backup.data_folder import FOLDER_RECORDS, FolderRecord
from betterdb.backup.entries import FORMAT, VERSION, Alias, End, ExportEntry, Header, Marker, QueuedItem, SectionNotes
from betterdb.core import limits
from betterdb.core.errors import InputError
from betterdb.core.ids import is_id
from betterdb.core.records import ERASED, Generation, Memory, Turn
from betterdb.core.redaction import redact, redact_json, redact_stored
from betterdb.core.strings import printable
from betterdb.core.times import LAST_MS
from betterdb.host.json_lines import read_lines
from betterdb.store.catalog import Conversation, Project

_OWNER = re.compile(r"[0-9a-z]{1,32}")
_KINDS: dict[str, type] = {"alias": Alias, "forgotten": Marker, "notes": SectionNotes}


@dataclass(frozen=True)
class ImportedMemory:
    memory: Memory
    vector: bytes = b""


Imported = (
    Generation
    | Project
    | Alias
    | Marker
    | Conversation
    | Turn
    | SectionNotes
    | ImportedMemory
    | QueuedItem
    | FolderRecord
)


def read_export(file: BinaryIO, report: Callable[[str], None]) -> Iterator[Imported]:
    """Yield an export's records. A damaged one is reported and passed over, as the rest is still worth having."""
    lines = read_lines(file)
    _check_header(next((line.record for line in lines), None))
    number, end = 1, None
    for number, line in enumerate(lines, 2):
        try:
            if line.record is None:
                raise InputError(line.problem)
            entry = msgspec.convert(line.record, ExportEntry)
            if entry.type == "end":
                end = msgspec.convert(entry.record, End, strict=False)
            elif entry.type == "header":  # exports were joined end to end
                _check_header(line.record)
            else:
                yield _record(entry)
        except (msgspec.ValidationError, InputError) as error:
            report(f"Entry {number} was passed over: {redact(str(error))[:200].rstrip('.')}.")
        except ValidationError as error:
            problem = error.errors()[0]
            report(f"Entry {number} was passed over: {problem['loc'][0]}: {problem['msg']}.")
    if end is None or end.entries >= number:
        report("The export is cut off or lacks entries. What it holds was imported; export again for the rest.")


def _check_header(record: object) -> None:
    try:
        header = msgspec.convert(msgspec.convert(record, ExportEntry).record, Header, strict=False)
    except msgspec.ValidationError:
        header = None
    if header is None or header.format != FORMAT:
        raise InputError("it does not start as an export in JSON Lines does. For a transcript, use `betterdb ingest`")
    if header.version > VERSION:
        raise InputError(f"it has version {header.version}, and this release reads up to {VERSION}. Upgrade first")


def _record(entry: ExportEntry) -> Imported:
    record = entry.record
    match entry.type:
        case "embedder":
            return msgspec.convert(record, Generation, strict=False)
        case type if type in FOLDER_RECORDS:  # paths and ids must stay exact; rules are redacted as they are merged
            return msgspec.convert(record, FOLDER_RECORDS[type])
        case "item":  # redacted again as it leaves the queue
            return QueuedItem(printable(msgspec.convert(record, QueuedItem).text))
        case "project":
            project = Project(**redact_json(record))
            _check(ids=[record.get("pk")])
            return project
        case "conversation":
            conversation = Conversation(**redact_json(record))
            ids = [record.get("pk"), *filter(None, [conversation.project])]
            _check(ids=ids, owner=conversation.owner, ms=conversation.last_said_at_ms)
            return conversation
        case "turn":
            turn = msgspec.convert(_redacted_text(record), Turn, strict=False)
            if len(turn.text) > 2 * limits.SPEECH_CHARS or not 0 <= turn.exchange <= turn.position < 2**53:
                raise InputError("the turn's length or position is out of range")
            return turn
        case "memory":
            memory = msgspec.convert(_redacted_text(record), Memory, strict=False)
            ids = [memory.id, memory.project, *filter(None, [memory.conversation])]
            _check(ids=ids, owner=memory.owner, ms=memory.created_at_ms)
            if not memory.text or ERASED in memory.text or len(memory.text) > 2 * limits.MEMORY_CHARS:
                raise InputError("the memory's text is empty, damaged or too long")
            if not 0 <= memory.importance <= 1 or (memory.spans and not memory.conversation):
                raise InputError("the memory's importance or spans are out of range")
            return ImportedMemory(memory, entry.vector if memory.text == record["text"] else b"")
    found: Imported = msgspec.convert(redact_json(record), _KINDS[entry.type], strict=False)
    return found


def _redacted_text(record: dict[str, Any]) -> dict[str, Any]:
    """Redact a record. Text with no secret keeps its erased parts and its length, which passages point into."""
    texts = {name: value for name in ("text", "context") if isinstance(value := record.get(name), str)}
    rest: dict[str, Any] = redact_json({name: value for name, value in record.items() if name not in texts})
    return rest | {name: redact_stored(text) for name, text in texts.items()}


def _check(*, ids: list[Any], owner: str = "local", ms: int = 0) -> None:
    """Refuse a malformed id, owner or time, since these become parts of keys, filters and file names."""
    if not all(isinstance(id, str) and is_id(id) for id in ids):
        raise InputError("an id is not 16 hexadecimal digits")
    if not _OWNER.fullmatch(owner) or not 0 <= ms <= LAST_MS:
        raise InputError("its owner or time is not valid")
