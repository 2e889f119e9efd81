"""Finds the transcripts under the paths that a user names: files, and the conversations in clients' databases."""

import contextlib
import os
from pathlib import Path

from betterdb.clients.databases import DATABASE_SUFFIXES, is_database, read_database
from betterdb.core.errors import InputError, NotATranscriptError
from betterdb.host.files import modified_at
from betterdb.ingest.transcript_sources import database_format

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".jsonl.zst", *DATABASE_SUFFIXES)
_NOT_TRANSCRIPTS = {"model-calls", "tool-results", "node_modules", ".git"}


def find_transcripts(path: Path) -> list[Path]:
    """Return a transcript and its subagents', or all candidates in a folder or a database, oldest first.

    That order files what a fork repeats under the conversation that said it first.
    """
    if is_database(path.parent):
        return _with_subagents(path)
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    if not (path.is_dir() or is_database(path)):
        return [path, *sorted(_walk(path.parent / path.stem / "subagents"))]
    times: dict[Path, float] = {}
    for file in _walk(path) if path.is_dir() else [path]:
        times |= _in_database(file, is_named=file == path) if is_database(file) else {file: modified_at(file)}
    ordered = sorted(times, key=lambda each: (times[each], each))
    return [found for each in ordered for found in (_with_subagents(each) if is_database(each.parent) else [each])]


def is_transcript_there(path: Path) -> bool:
    """Say whether a transcript that a hook named exists. One in a database that cannot be read counts as there."""
    if not is_database(path.parent):
        return path.is_absolute() and os.path.isfile(path)  # noqa: PTH113 (never raises)
    with contextlib.suppress(InputError):
        _, format = database_format(path.parent)
        return read_database(path.parent, lambda connection: format.stamp(connection, path.name)) is not None
    return True


def _in_database(database: Path, *, is_named: bool) -> dict[Path, float]:
    """Return a database's conversations or, if it cannot be read, the database: reading it then reports why."""
    try:
        return database_format(database)[1].conversations(database)
    except InputError as error:
        return {} if isinstance(error, NotATranscriptError) and not is_named else {database: 0}


def _with_subagents(conversation: Path) -> list[Path]:
    database, subagents = conversation.parent, []
    with contextlib.suppress(InputError):  # reading the conversation reports it
        _, format = database_format(database)
        subagents = read_database(database, lambda connection: format.subagents(connection, conversation.name))
    return [conversation, *(database / id for id in subagents)]


def _walk(folder: Path) -> list[Path]:
    """Follow links to folders, but visit none twice, and none that holds the folder where the walk began."""
    found: list[Path] = []
    seen = set(Path(os.path.realpath(folder)).parents)
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if name not in _NOT_TRANSCRIPTS]
        found += (file for name in names if _may_be_transcript(file := real / name))
    return found


def _may_be_transcript(file: Path) -> bool:
    is_journal = file.name == "journal.jsonl" and "subagents" in file.parts
    is_about_others = is_journal or file.name.endswith(".meta.json")
    return file.name.lower().endswith(_SUFFIXES) and not is_about_others and file.is_file()
