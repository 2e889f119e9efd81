"""What a client's own memory files hold, and how they are found. Each such client has a `memory_files.py`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from betterdb.core.kinds import Kind
from betterdb.text.notes import Item


class Entry(NamedTuple):
    """One fact, as a memory file states it."""

    text: str
    folders: tuple[str, ...]
    """Where it applies. Empty if that is unknown, or if it applies everywhere."""
    kind: Kind = "decision"
    is_everywhere: bool = False
    session_ids: tuple[str, ...] = ()
    """The conversations that it was written from."""
    times_ms: tuple[int, ...] = ()
    """When it was said or written, as far as the file tells."""
    is_whole_file: bool = False


class MemoryFormat(NamedTuple):
    root_of: Callable[[Path], Path | None]
    """Returns the folder in which to look for the memory files that a transcript's conversation loads."""
    files_in: Callable[[Path], list[Path]]
    """Lists those of such a folder, or of the client's whole folder."""
    entries: Callable[[Path, Path, str], Iterator[Entry]]
    """Takes that folder, a file and the file's text."""


def with_heading(item: Item) -> str:
    """Return an item's text after its nearest heading, on which it may lean. A file's title says nothing."""
    telling = [each for each in item.headings if not each.casefold().endswith(("memory", "memories", "index"))]
    return f"{telling[-1]}: {item.text}" if telling else item.text
