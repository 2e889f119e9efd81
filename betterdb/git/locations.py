"""Works out which project a folder belongs to, even if the folder is gone or was on another machine."""

import os
import posixpath
import re
from pathlib import Path

from betterdb.core.records import ProjectLocation
from betterdb.core.strings import printable
from betterdb.git.repository import Repository, find_repository, holds_home, normalize_remote
from betterdb.git.subprojects import subproject_of

_DRIVE = re.compile(r"/?([A-Za-z]):(?:[\\/]|$)")
# Where tools put worktrees. Group 1 is the project's folder, and the whole match the worktree.
_WORKTREE_LAYOUTS = [
    re.compile(r"(.+?)/\.claude/worktrees/[^/]+"),
    re.compile(r"(?!(?:/home|/Users)/[^/]+/\.worktrees/)(.+?)/?\.worktrees/[^/]+"),
    re.compile(r"(.+/conductor/workspaces/[^/]+)/[^/]+"),
    re.compile(r"(.+/\.cursor/worktrees/[^/]+)/[^/]+"),
]
_HOME = re.compile(r"(?:[a-z]:)?(?:/|/root|/(?:home|Users)(?:/[^/]+)?)?")
_COMMON_BRANCHES = {"", "HEAD", "main", "master", "develop", "trunk"}


def normalize(path: str) -> str:
    """Give a path one spelling: forward slashes, and a small drive letter."""
    if drive := _DRIVE.match(path):
        path = f"{drive[1].lower()}:/" + path[drive.end() :].replace("\\", "/")
    return posixpath.normpath(path)


def is_absolute(path: str) -> bool:
    return path.startswith("/") or _DRIVE.match(path) is not None


def is_home(path: str) -> bool:
    """Say whether a folder is a home folder or holds one, here or on another machine."""
    return _HOME.fullmatch(path) is not None or holds_home(path)


def folder_named(folder: str, reference: str) -> str | None:
    """Return the folder that `reference` names from `folder`, or None if it can only be a project's name."""
    path = os.path.join(folder, os.path.expanduser(reference))  # noqa: PTH111, PTH118 (pathlib raises on odd names)
    if is_absolute(reference):
        return reference
    return path if os.path.isdir(path) else None  # noqa: PTH112


def locate(folder: str, *, branch: str = "", remote: str = "") -> ProjectLocation:
    """Describe the project of `folder`. `branch` and `remote` are what a transcript recorded."""
    path = normalize(folder)
    here = _on_this_machine(path)
    exists = here is not None and os.path.isdir(here)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
    if here and (repository := find_repository(here)):
        whole = _of_repository(repository, repository.worktree if exists else _worktree(path) or repository.worktree)
        return _of_subproject(whole, part) if (part := subproject_of(repository.worktree, here)) else whole
    if here and exists:
        return ProjectLocation(name=_name(str(here)), path=printable(str(here)), worktree=printable(str(here)))
    if here and (found := _former_sibling(here, branch)):
        return _of_repository(*found)
    layout = _layout(path)
    project = layout[1] if layout else path
    return ProjectLocation(
        name=_name(project),
        path=project,
        worktree=layout[0] if layout else path,
        remote=normalize_remote(remote),
        is_repository=bool(layout or remote or branch not in ("", "HEAD")) and not is_home(project),
        is_gone=True,
    )


def relative(file: str, location: ProjectLocation, folder: str) -> str:
    """Return a file's path inside its repository, or as it is if it lies outside."""
    file = normalize(file if is_absolute(file) or not folder else f"{normalize(folder)}/{file}")
    for root in (_worktree(file), location.worktree, location.path, folder):
        prefix = normalize(str(root)).rstrip("/") + "/" if root else None
        if prefix and file.lower().startswith(prefix.lower()):
            return file[len(prefix) :]
    return file


def _on_this_machine(path: str) -> Path | None:
    if drive := _DRIVE.match(path):  # WSL mounts the drives
        mount = Path("/mnt", drive[1])
        return mount / path[drive.end() :] if mount.is_dir() else None
    return Path(os.path.realpath(path)) if path.startswith("/") else None


def _layout(path: str) -> re.Match[str] | None:
    return next((match for layout in _WORKTREE_LAYOUTS if (match := layout.match(path))), None)


def _worktree(path: str) -> Path | None:
    layout = _layout(path)
    return Path(layout[0]) if layout else None


def _name(path: str) -> str:
    return printable(posixpath.basename(path).removesuffix(".git") or path)


def _of_repository(repository: Repository, worktree: Path) -> ProjectLocation:
    return ProjectLocation(
        name=_name(str(repository.main_worktree)),
        path=printable(str(repository.main_worktree)),
        worktree=printable(str(worktree)),
        remote=repository.remote,
        clone=repository.clone,
        is_repository=True,
    )


def _of_subproject(whole: ProjectLocation, part: str) -> ProjectLocation:
    """Return a sub-project's location: each alias gets its path added, so that it is one project in every clone."""
    aliases = {name: getattr(whole, name) for name in ("path", "worktree", "remote", "clone")}
    own = {name: printable(f"{value}/{part}") for name, value in aliases.items() if value}
    return ProjectLocation(name=_name(part), is_repository=True, **own)  # type: ignore[arg-type]


def _former_sibling(gone: Path, branch: str) -> tuple[Repository, Path] | None:
    """Find the repository that a deleted worktree stood beside.

    The evidence is clear if git still lists the worktree, or if it was named after a repository that has its branch.
    """
    worktree = next((path for path in (gone, *gone.parents) if os.path.isdir(path.parent)), gone)  # noqa: PTH112
    try:
        siblings = sorted(worktree.parent.iterdir())
    except OSError:
        return None
    for sibling in siblings[:500]:
        is_namesake = re.match(re.escape(sibling.name) + "[-_.]", worktree.name)
        is_worth_asking = is_namesake or os.path.isdir(sibling / ".git/worktrees")  # noqa: PTH112
        if not is_worth_asking or not (repository := find_repository(sibling)) or repository.worktree != sibling:
            continue
        if worktree in repository.linked_worktrees() or (
            is_namesake and branch not in _COMMON_BRANCHES and repository.tip(branch)
        ):
            return repository, worktree
    return None
