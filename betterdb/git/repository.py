"""Facts about a repository, read from its files: a hook cannot wait for a git process."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from betterdb.core.ids import derive_id

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*(\S.*?)\s*$', re.MULTILINE)
_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^:/]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


@dataclass(frozen=True)
class Repository:
    worktree: Path
    git_dir: Path
    common_dir: Path
    """What all of the repository's worktrees share."""

    @property
    def main_worktree(self) -> Path:
        if self.common_dir.name.startswith("."):
            return self.common_dir.parent
        return self.worktree if self.git_dir == self.common_dir else self.common_dir

    @property
    def remote(self) -> str:
        urls = dict(_REMOTE.findall(_read(self.common_dir / "config")))
        url = urls.get("origin") or next(iter(urls.values()), "")
        if url.startswith((".", "/")):  # a clone of a folder on this machine
            return normalize_remote(os.path.normpath(self.main_worktree / url))
        return normalize_remote(url)

    @property
    def clone(self) -> str:
        """An id of this clone: its inode, which survives a move, and the reflog's first line, as inodes are reused."""
        first = _read(self.common_dir / "logs/HEAD", 4096).partition("\n")[0]
        return derive_id(self.common_dir.stat().st_ino, first) if first else ""

    @property
    def branch(self) -> str:
        return _read(self.git_dir / "HEAD").partition("ref: refs/heads/")[2]

    @property
    def commit(self) -> str:
        return self.tip(self.branch) if self.branch else _read(self.git_dir / "HEAD")

    @property
    def reflog(self) -> str:
        return _read(self.git_dir / "logs/HEAD")

    @property
    def state(self) -> str:
        """A digest that changes with each commit, checkout, fetch and new worktree. A new ref changes its folder."""
        folders = [Path(folder) for folder, _, _ in os.walk(self.common_dir / "refs")]
        files = (self.git_dir / "HEAD", self.common_dir / "packed-refs", *self.common_dir.glob("worktrees/*/HEAD"))
        return derive_id(self.commit, *((path, _changed_ns(path)) for path in sorted((*folders, *files))))

    def is_uncommitted(self, file: str) -> bool:
        """Guess, from times alone, whether the file was written after the last commit or checkout."""
        return _changed_ns(self.worktree / file) > _changed_ns(self.git_dir / "logs/HEAD")

    def tip(self, branch: str) -> str:
        if loose := _read(self.common_dir / "refs/heads" / branch):
            return loose
        packed = _read(self.common_dir / "packed-refs").splitlines()
        return next((line.split()[0] for line in packed if line.endswith(f" refs/heads/{branch}")), "")

    def linked_worktrees(self) -> list[Path]:
        """Return the other worktrees, including those that were deleted and not yet pruned."""
        return [Path(_read(file)).parent for file in self.common_dir.glob("worktrees/*/gitdir")]


def branch_at(folder: Path) -> str:
    repository = find_repository(folder)
    return repository.branch if repository else ""


def find_repository(folder: Path) -> Repository | None:
    """Return the repository around `folder`. A submodule counts as part of the repository that holds it."""
    submodule = None
    for candidate in (folder, *folder.parents):
        if repository := repository_at(candidate):
            if "/modules/" not in repository.common_dir.as_posix().partition("/.git")[2]:
                return repository
            submodule = repository
    return submodule


def repository_at(folder: Path) -> Repository | None:
    git_dir = folder / ".git"
    if pointer := _read(git_dir).partition("gitdir: ")[2]:
        git_dir = (folder / pointer).resolve()
    if not _read(git_dir / "HEAD"):
        return None
    return Repository(folder, git_dir, (git_dir / _read(git_dir / "commondir")).resolve())


def normalize_remote(url: str) -> str:
    """Give every spelling of one remote the same form, with no credentials."""
    if url.startswith(("/", "file://")):
        return url.removeprefix("file://").rstrip("/").removesuffix(".git").rstrip("/")
    match = _URL.fullmatch(url.lower())
    return f"{match[1]}/{match[2]}" if match else ""


def _changed_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except (OSError, ValueError):
        return 0


def _read(path: Path, chars: int = -1) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(chars).strip()
    except (OSError, ValueError):
        return ""
