"""Finds the transcript files under the paths that a user names."""

import os
from pathlib import Path

from betterdb.core.errors import InputError
from betterdb.host.files import modified_at

_SUFFIXES = (".jsonl", ".json", ".ndjson")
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
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_TRANSCRIPTS]
        wanted = (name for name in names if name.lower().endswith(_SUFFIXES) and not name.endswith(".meta.json"))
        found += (file for name in wanted if (file := Path(parent, name)).is_file())
    return found
