"""A repository's history, as git processes tell it. Only the service's background thread may wait for those."""

import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from betterdb.core.times import SECOND_MS
from betterdb.git.runner import PLAIN_DIFF, run_git, try_git

_COMMITS = 5_000
_BLOBS_KEPT = 200
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


class FileEdit(NamedTuple):
    """What one commit did to one file."""

    position: int
    """The commit's position, counted from the oldest."""
    at_ms: int
    path: str
    """Afterwards. Empty if it was deleted."""
    old_blob: str
    """Empty if it was added."""
    new_blob: str


def is_commit(text: str) -> bool:
    """Say whether the text is a full commit id. What a transcript calls a commit is checked before git sees it."""
    return _COMMIT.fullmatch(text) is not None


class Commits:
    """The line of first parents that leads to `head`, so a merged branch counts as one commit."""

    def __init__(self, folder: Path, head: str) -> None:
        self.head = head
        self.ids: list[str] = []
        self._folder = folder
        self._edits: defaultdict[str, list[FileEdit]] = defaultdict(list)
        self._held: dict[tuple[str, str], bool] = {}
        self.blob = functools.lru_cache(_BLOBS_KEPT)(self._blob)
        format = ("--raw", "-z", "-M", "--no-abbrev", "--root", "--format=%x00%x00%H %ct", *PLAIN_DIFF)
        log = run_git(folder, "log", "--first-parent", "-m", "--reverse", f"-{_COMMITS}", *format, head, "--")
        self._times = list(itertools.accumulate(self._read(filter(None, log.split("\0"))), max))
        self._positions = {id: position for position, id in enumerate(self.ids)}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._edits:
            self._by_name[path.rpartition("/")[2]].append(path)

    def position_of(self, commit: str) -> int | None:
        return self._positions.get(commit)

    def position_at(self, ms: int) -> int:
        """Return the position of the last commit up to then, or -1."""
        return bisect.bisect_right(self._times, ms) - 1

    def path_of(self, name: str) -> str | None:
        """Return the path of the one file whose path ends in `name`, or None if there is none or there are several."""
        if name in self._edits:
            return name
        paths = [path for path in self._by_name.get(name.rpartition("/")[2], ()) if path.endswith(f"/{name}")]
        moves = {edit.path for path in paths for edit in self._edits[path] if edit.path != path}
        first = [path for path in paths if path not in moves]
        return first[0] if len(first) == 1 else None

    def edits(self, path: str, after: int) -> Iterator[FileEdit]:
        """Follow a file through its renames."""
        while edit := next((each for each in self._edits.get(path, ()) if each.position > after), None):
            yield edit
            path, after = edit.path or path, edit.position

    def held(self, commit: str, names: Iterable[str]) -> set[str]:
        """Return the names that some file of that commit holds as a whole word."""
        names = set(names)
        if new := sorted(name for name in names if (commit, name) not in self._held):
            patterns = (part for name in new for part in ("-e", name))
            options = ("-IFwoh", "--no-color", "--no-line-number", "--no-column")
            found = set(run_git(self._folder, "grep", *options, *patterns, commit, "--").split())
            self._held |= {(commit, name): name in found for name in new}
        return {name for name in names if self._held[commit, name]}

    def _blob(self, id: str) -> str:
        """Return a blob's text. Empty for a submodule, or for what a partial clone lacks."""
        return try_git(self._folder, "cat-file", "blob", id) or ""

    def _read(self, fields: Iterator[str]) -> Iterator[int]:
        """Take in the log, and yield each commit's time."""
        at_ms = 0
        for field in fields:
            if not field.strip().startswith(":"):
                if field.strip():
                    id, seconds = field.split()
                    self.ids.append(id)
                    yield (at_ms := int(seconds) * SECOND_MS)
                continue
            _, _, old, new, status = field.split()
            path = next(fields)
            after = next(fields) if status[0] == "R" else "" if status == "D" else path
            position = len(self.ids) - 1
            self._edits[path].append(FileEdit(position, at_ms, after, "" if status == "A" else old, new))
            if status[0] == "R":
                self._edits[after].append(FileEdit(position, at_ms, after, "", new))
