"""Finds the transcript files under the paths that a user names."""

import os
from pathlib import Path

from betterdb.core.errors import InputError
from betterdb.host.files import modified_at

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".jsonl.zst")
_NOT_TRANSCRIPTS = {"model-calls", "tool-results", "node_modules", ".git"}


def find_transcripts(path: Path) -> list[Path]:
    """Return a file and its subagents' files, or all candidates in a folder, oldest first.

    That order files what a fork repeats under the conversation that said it first.
    """
    if path.is_dir():
        return sorted(_walk(path), key=lambda file: (modified_at(file), file))
    if not path.is_file():
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    return [path, *sorted(_walk(path.parent / path.stem / "subagents"))]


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
