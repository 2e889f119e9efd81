"""Facts about a repository, as git tells them.

A hook cannot wait for git at every prompt, so each answer is kept until a file that it rests on changes. Those files
are only looked at with `stat`, never read.
"""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from betterdb.core.ids import derive_id
from betterdb.git.runner import GitError, GitNotRunError, run_git, try_git

_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^:/]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")
_FETCH_URL = re.compile(r"^(\S+)\t(.+) \(fetch\)", re.MULTILINE)
_TABLES = "reftable/tables.list"
"""Replaced whenever a ref of a reftable repository changes."""
_REFLOG = ("log", "--walk-reflogs", "--no-color", "--date=raw")

Stamp = tuple[tuple[int, int, int] | None, ...]


@dataclass(frozen=True)
class Repository:
    worktree: Path
    git_dir: Path
    common_dir: Path
    """What all of the repository's worktrees share."""
    remote: str = field(default="", compare=False)
    clone: str = field(default="", compare=False)
    """An id of this clone: its inode, which survives a move, and its first reflog entry, as inodes are reused."""
    error: str = field(default="", compare=False)
    """Why git cannot read it. Then only its folder is known."""

    @functools.cached_property
    def main_worktree(self) -> Path:
        if self.common_dir.name.startswith("."):
            return self.common_dir.parent
        return self.worktree if self.git_dir == self.common_dir else self.common_dir

    @property
    def branch(self) -> str:
        ref = self._ask([f"{self.git_dir}/HEAD", f"{self.git_dir}/{_TABLES}"], "symbolic-ref", "-q", "HEAD")
        return ref.removeprefix("refs/heads/")

    @property
    def commit(self) -> str:
        return self._resolve("HEAD", self.branch)

    @property
    def reflog(self) -> str:
        """Each commit that HEAD was at, and how it came there, the latest first."""
        return try_git(self.worktree, *_REFLOG, "--format=%H %gs", "HEAD", "--") or ""

    @property
    def state(self) -> str:
        """A digest that changes with each commit, checkout, fetch and new worktree. It runs no git, which may hang.

        A ref is written by a rename, which changes its folder.
        """
        common = self.common_dir
        folders = [Path(folder) for folder, _, _ in os.walk(common / "refs")]
        tables = (*common.glob(_TABLES), *common.glob(f"worktrees/*/{_TABLES}"))
        files = (self.git_dir / "HEAD", common / "packed-refs", *common.glob("worktrees/*/HEAD"), *tables)
        return derive_id(*((path, _changed_ns(path)) for path in sorted((*folders, *files))))

    @property
    def configured_ns(self) -> int:
        """When its configuration, which holds the remote, was last written."""
        return _changed_ns(self.common_dir / "config")

    def is_uncommitted(self, file: str) -> bool:
        """Guess, from times alone, whether the file was written after the last commit or checkout."""
        moved_ns = max(_changed_ns(self.git_dir / name) for name in ("logs/HEAD", _TABLES))
        return _changed_ns(self.worktree / file) > moved_ns

    def tip(self, branch: str) -> str:
        return self._resolve(f"refs/heads/{branch}", branch)

    def linked_worktrees(self) -> list[Path]:
        """Return the other worktrees, including those that were deleted and not yet pruned."""
        files = map(str, self.common_dir.glob("worktrees/*/gitdir"))
        listed = self._ask(files, "worktree", "list", "--porcelain")
        return [Path(path) for path in re.findall(r"^worktree (.+)", listed, re.MULTILINE)[1:]]

    def _resolve(self, ref: str, branch: str) -> str:
        shared = (f"{self.common_dir}/{name}" for name in (f"refs/heads/{branch}", "packed-refs", _TABLES))
        files = (f"{self.git_dir}/HEAD", f"{self.git_dir}/{_TABLES}", *shared)
        return self._ask(files, "rev-parse", "-q", "--verify", ref)

    def _ask(self, files: Iterable[str], *arguments: str) -> str:
        """Return git's answer, which is kept while the files stay as they are. Empty if git fails."""
        try:
            return "" if self.error else _answer(self.worktree, _stamp(files), arguments)
        except GitError:
            return ""


_known: dict[Path, tuple[list[str], Stamp, Repository | None]] = {}
"""For each checkout: the files that git's answers rest on, how they were then, and the answers."""


def branch_at(folder: Path) -> str:
    repository = find_repository(folder)
    return repository.branch if repository else ""


def find_repository(folder: Path) -> Repository | None:
    """Return the repository whose project `folder` is part of. One that holds the whole home folder is no project."""
    repository = repository_around(folder)
    return None if repository is None or holds_home(str(repository.worktree)) else repository


def holds_home(folder: str) -> bool:
    return f"{_real_path(os.path.expanduser('~'))}/".startswith(f"{folder.rstrip('/')}/")  # noqa: PTH111


def repository_around(folder: Path) -> Repository | None:
    """Return the repository around `folder`. A submodule counts as part of the project's repository that holds it."""
    submodule = None
    for candidate in (folder, *folder.parents):
        if repository := repository_at(candidate):
            if "/modules/" not in repository.common_dir.as_posix().partition("/.git")[2]:
                return submodule if submodule and holds_home(str(candidate)) else repository
            submodule = repository
    return submodule


def repository_at(folder: Path) -> Repository | None:
    if (known := _known.get(folder)) and _stamp(known[0]) == known[1]:
        return known[2]
    is_linked = os.path.isfile(f"{folder}/.git")  # noqa: PTH113 (Path.is_file raises without rights)
    if not is_linked and not os.path.lexists(f"{folder}/.git/HEAD"):
        _known.pop(folder, None)
        return None
    user_files = ("~/.gitconfig", f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config")
    files = [f"{folder}/.git" if is_linked else f"{folder}/.git/config", *map(os.path.expanduser, user_files)]
    try:
        known = _describe(folder, files)
    except GitError as error:
        unread = Repository(folder, folder / ".git", folder / ".git", error=str(error))
        if isinstance(error, GitNotRunError):  # that may pass with no file changing
            return unread
        files += [str(folder), f"{folder}/.git"]
        known = files, _stamp(files), None if "not a git repository" in str(error) else unread
    _known[folder] = known
    return known[2]


def normalize_remote(url: str) -> str:
    """Give every spelling of one remote the same form, with no credentials."""
    if url.startswith(("/", "file://")):
        return url.removeprefix("file://").rstrip("/").removesuffix(".git").rstrip("/")
    match = _URL.fullmatch(url.lower())
    return f"{match[1]}/{match[2]}" if match else ""


def _describe(folder: Path, files: list[str]) -> tuple[list[str], Stamp, Repository | None]:
    layout = run_git(folder, "rev-parse", "--git-dir", "--git-common-dir", "--show-prefix").split("\n")
    if layout[2]:  # git passed over this .git, and found one further up
        files = [*files, f"{folder}/.git"]
        return files, _stamp(files), None
    git_dir, common_dir = ((folder / path).resolve() for path in layout[:2])
    origins = run_git(folder, "config", "--list", "--show-origin", "--name-only", "-z").split("\0")
    included = (str(folder / each.removeprefix("file:")) for each in origins if each.startswith("file:"))
    files = list(dict.fromkeys([*files, *included, f"{git_dir}/config.worktree"]))
    logs = [f"{common_dir}/logs/HEAD", f"{common_dir}/{_TABLES}"]
    stamp, logs_stamp = _stamp(files), _stamp(logs)
    urls = dict(_FETCH_URL.findall(run_git(folder, "remote", "-v")))
    url = urls.get("origin") or next(iter(urls.values()), "")
    if url.startswith((".", "/")):  # a clone of a folder on this machine
        url = os.path.normpath(Repository(folder, git_dir, common_dir).main_worktree / url)
    clone = _clone_id(folder, common_dir)
    repository = Repository(folder, git_dir, common_dir, normalize_remote(url), clone)
    return (files, stamp, repository) if clone else (files + logs, stamp + logs_stamp, repository)


def _clone_id(folder: Path, common_dir: Path) -> str:
    """Return a digest of the inode and the first reflog entry, spelled as in stored ids. Empty if there is none."""
    main = f"--git-dir={common_dir}"
    entries = try_git(folder, main, *_REFLOG, "--format=%H %gn <%ge> %gd%x09%gs", "HEAD", "--")
    if not entries or not (status := _stamp([str(common_dir)])[0]):
        return ""
    first = re.sub(r"HEAD@\{(.*?)\}", r"\1", entries.rstrip("\n").rpartition("\n")[2], count=1).rstrip("\t")
    count = entries.count("\n")
    before = (try_git(folder, main, "rev-parse", "-q", "--verify", f"HEAD@{{{count}}}") or "").strip()
    return derive_id(status[0], f"{before or '0' * first.index(' ')} {first}")


@functools.lru_cache(1000)
def _answer(folder: Path, stamp: Stamp, arguments: tuple[str, ...]) -> str:
    return run_git(folder, *arguments).strip()


@functools.cache
def _real_path(path: str) -> str:
    return os.path.realpath(path)


def _stamp(files: Iterable[str]) -> Stamp:
    return tuple(map(_status, files))


def _status(file: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path costs more than the call)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _changed_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except (OSError, ValueError):
        return 0
