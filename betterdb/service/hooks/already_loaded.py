"""Leaves out what a client loads by itself: its own memory files, and the repository's instructions."""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

from betterdb.core.operations.hooks import ContextItem
from betterdb.text.instructions import Clause, clauses_of_instructions, stands_in
from betterdb.text.notes import decode_notes

_INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")
_BYTES_READ = 64 * 2**10

Stamp = tuple[Path, int, int]
"""A file, with the time of its last change and its size."""


def without_loaded(items: Sequence[ContextItem], client: str, folder: str) -> list[ContextItem]:
    """Return the items that would be news to `client` in `folder`. Either may be empty, if it is unknown."""
    items = [item for item in items if not (client and item.loaded_by == client)]
    stamps = instruction_stamps(folder) if any(item.statement for item in items) else ()
    said = frozenset(clause for stamp in stamps for clause in _clauses_in(stamp))
    return [item for item in items if not (said and stands_in(item.statement, said))]


def for_any_client(items: Sequence[ContextItem], folder: str) -> list[ContextItem]:
    """Return the items that would be news in `folder`, whichever client reads them."""
    return without_loaded([item for item in items if not item.loaded_by], "", folder)


def instruction_stamps(folder: str) -> tuple[Stamp, ...]:
    """Stamp the instruction files from a folder up to the top of its repository."""
    stamps = []
    with contextlib.suppress(OSError):
        above = [Path(folder), *Path(folder).parents] if Path(folder).is_absolute() else []
        top = next((at for at, each in enumerate(above) if (each / ".git").exists()), 0)
        for file in (each / name for each in above[: top + 1] for name in _INSTRUCTION_FILES):
            if file.is_file():
                status = file.stat()
                stamps.append((file, status.st_mtime_ns, status.st_size))
    return tuple(stamps)


@functools.lru_cache(64)
def _clauses_in(stamp: Stamp) -> frozenset[Clause]:
    with contextlib.suppress(OSError), stamp[0].open("rb") as file:
        return clauses_of_instructions(decode_notes(file.read(_BYTES_READ)))
    return frozenset()
