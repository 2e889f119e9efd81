"""Lists the files that differ between two states of a repository, and reads both versions of each."""

import re
from dataclasses import dataclass
from pathlib import Path

from betterdb.core.errors import InputError
from betterdb.core.strings import one_line
from betterdb.git.blame import resolve_commit
from betterdb.git.runner import GitError, read_blob, run_git
from betterdb.git.source_files import read_content

_RAW = ("--raw", "-z", "--no-abbrev", "--no-relative", "--no-ext-diff", "-M", "--ignore-submodules=all")
_FORMS = "Give a commit or branch to compare with, A..B, or COMMIT^! for one commit."


@dataclass(frozen=True)
class ChangedFile:
    root: Path
    path: str
    former_path: str
    old_blob: str = ""
    """Empty if there was no such file."""
    new_blob: str | None = None
    """Empty if it was deleted, and None if it is the file in the working tree."""

    def before(self) -> bytes:
        return read_blob(self.root, self.old_blob) if self.old_blob else b""

    def after(self) -> bytes:
        if self.new_blob is None:
            return read_content(self.root / self.path)
        return read_blob(self.root, self.new_blob) if self.new_blob else b""


def changed_files(root: Path, revision: str, *, staged: bool = False, index_file: str = "") -> list[ChangedFile]:
    """Return what changed in a range of commits, or since a revision or HEAD. Links and submodules are left out.

    Changes since a revision end at the working tree, new files included, or with `staged` at git's index.
    """
    base, end = _ends(root, revision)
    if end and staged:
        raise InputError("A range of commits has no staged changes. Leave out --staged, or the range.")
    sides = (base, end) if end else ("--cached", base) if staged else (base,)
    fields = iter(run_git(root, "diff", *_RAW, *sides, "--", index_file=index_file).split("\0")[:-1])
    found: dict[str, ChangedFile] = {}
    for heading in fields:
        old_mode, new_mode, old_blob, new_blob, status = heading.removeprefix(":").split()
        former_path = next(fields)
        path = next(fields) if status[0] in "RC" else former_path
        if status == "U":
            raise InputError(f"{path} has an unresolved conflict. Resolve it, and review again.")
        was_file, is_file = old_mode.startswith("100"), new_mode.startswith("100")
        after = "" if not is_file else new_blob if end or staged else None
        if was_file or is_file:
            found[path] = ChangedFile(root, path, former_path, old_blob if was_file else "", after)
    if not end and not staged:
        for path in run_git(root, "ls-files", "-z", "-o", "--exclude-standard", index_file=index_file).split("\0"):
            if path and not path.endswith("/") and not (root / path).is_symlink():
                found[path] = ChangedFile(root, path, path, found[path].old_blob if path in found else "")
    return [found[path] for path in sorted(found)]


def _ends(root: Path, revision: str) -> tuple[str, str]:
    """Return the tree to compare with, and the last commit if `revision` names one.

    What a base branch has gained since the two parted is no change of ours, so they are compared from there.
    """

    def commit(name: str) -> str:
        if found := resolve_commit(root, name or "HEAD"):
            return found
        raise InputError(f"There is no commit {one_line(name or 'HEAD', 200)} here. {_FORMS}")

    def nothing() -> str:
        return run_git(root, "hash-object", "-t", "tree", "--stdin").strip()

    if not revision:
        return resolve_commit(root, "HEAD") or nothing(), ""
    if revision.endswith("^!"):
        end = commit(revision[:-2])
        return resolve_commit(root, f"{end}^") or nothing(), end
    first, *last = re.split(r"\.{2,3}", revision, maxsplit=1)
    base, end = commit(first), commit("".join(last))
    if not (parted_at := run_git(root, "merge-base", base, end).strip()):
        raise GitError(f"{one_line(revision, 200)} has no commit in common with this. Fetch the rest of the history.")
    return parted_at, end if last else ""
