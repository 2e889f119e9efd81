"""Keeps memories checked against their repositories, in the background. Git runs only when something has changed."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from betterdb.core.batching import batched
from betterdb.core.ids import derive_id, is_id
from betterdb.core.records import LOCAL_OWNER, Visibility
from betterdb.git import locations
from betterdb.git.branches import Branches
from betterdb.git.commits import Commits
from betterdb.git.merges import Merges
from betterdb.git.repository import Repository, repository_at
from betterdb.git.runner import GitError, run_git
from betterdb.host.events import log_fault
from betterdb.host.files import read_json, write_atomically
from betterdb.store.catalog import Catalog, Project
from betterdb.store.project_merging import settle_checkout
from betterdb.store.store import Store
from betterdb.upkeep.repair import own_partitions
from betterdb.upkeep.staleness import StalenessChecker

_PAUSE_S = 2.0
_TIMEOUT_S = 1.0
_PAGE = 500
_REPOSITORIES_KEPT = 4
_TIPS_KEPT = 2_000
_RETRY_S = 600


class _Checked(msgspec.Struct):
    """How far one project was checked. It is kept on disk, so that a restart checks nothing twice."""

    state: str = ""
    tips: dict[str, str] = {}
    """Each branch's last known commit, by the digest of its name, so that a forgotten name is not kept here."""

    def __post_init__(self) -> None:
        """0.1.0 wrote the names themselves."""
        self.tips = {key if is_id(key) else derive_id(key): commit for key, commit in self.tips.items()}


@dataclass(frozen=True)
class _Failure:
    state: str
    error: str
    at: float


class GitChecks:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._position_file = folder / "position"
        self._checkers: dict[str, tuple[str, StalenessChecker]] = {}
        self._failures: dict[str, _Failure] = {}
        self._settled: dict[str, tuple[str, str]] = {}
        self._wanted = threading.Event()
        self._finished = threading.Condition()
        self._began_at = 0.0
        """When the last finished round began."""
        self._running_since: float | None = None

    @property
    def errors(self) -> list[str]:
        return [failure.error for failure in list(self._failures.values())]

    def keep_checking(self) -> bool:
        """Run one round of checks, and pause. Return True if a search cut that short, as it wants another now."""
        self._wanted.clear()
        began_at = self._running_since = time.monotonic()
        try:
            self.check()
        finally:
            with self._finished:
                self._began_at, self._running_since = began_at, None
                self._finished.notify_all()
        return self._wanted.wait(_PAUSE_S)

    def catch_up(self, project: str | None) -> bool:
        """Give a check of the very latest commit a moment, and say whether one finished. Never for a hook."""
        asked_at, known = time.monotonic(), self._store.catalog.project(project or "")
        repository = _repository_of(self._store.catalog, known) if known else None
        is_slow = asked_at - (self._running_since or asked_at) > _TIMEOUT_S
        if not known or not repository or not self._began_at or is_slow or known.pk in self._failures:
            return False
        if repository.state == self._load(known.pk).state:
            return False
        self._wanted.set()
        with self._finished:
            return self._finished.wait_for(lambda: self._began_at >= asked_at, _TIMEOUT_S)

    def check(self) -> None:
        self._follow_remotes()
        changed, position = self._changed()
        projects = self._store.catalog.projects()
        for project in projects:
            if not (repository := _repository_of(self._store.catalog, project)):
                self._failures.pop(project.pk, None)
                continue
            state, failure = repository.state, self._failures.get(project.pk)
            if failure and failure.state == state and time.monotonic() - failure.at < _RETRY_S:
                continue
            try:
                self._check(project.pk, repository, state, None if changed is None else changed[project.pk])
                self._failures.pop(project.pk, None)
            except GitError as error:
                log_fault("git_check_failed", error=str(error))
                self._failures[project.pk] = _Failure(state, str(error), time.monotonic())
                self._save(project.pk, _Checked(tips=self._load(project.pk).tips))
        known = {project.pk for project in projects}
        for file in self._folder.glob("*.json"):
            if file.stem not in known:  # forgotten, or merged into another
                file.unlink()
                self._failures.pop(file.stem, None)
        if changed is None or position != self._position():
            write_atomically(self._position_file, position.encode(), durable=False)

    def _follow_remotes(self) -> None:
        """Settle each known checkout that is new to this process or has changed."""
        for alias in self._store.catalog.aliases():
            kind, _, folder = alias.partition(":")
            repository = repository_at(Path(folder)) if kind == "path" and folder.startswith("/") else None
            if repository and self._settled.get(folder) != (seen := (repository.clone, repository.remote)):
                settle_checkout(self._store, locations.locate(folder))
                self._settled[folder] = seen

    def _check(self, project: str, repository: Repository, state: str, changed: set[str] | None) -> None:
        if repository.error:
            raise GitError(repository.error)
        checked = self._load(project)
        is_whole = changed is None or checked.state != state
        if not is_whole and not changed:
            return None
        known_state, checker = self._checkers.pop(project, ("", None))
        if checker is None or known_state != state:
            folder = repository.worktree
            if not (head := run_git(folder, "rev-parse", "-q", "--verify", "HEAD").strip()):
                return self._save(project, _Checked(state))  # there is no commit yet
            branches = Branches(folder, head, {}, repository.reflog)
            checker = StalenessChecker(
                self._store, Commits(folder, head), branches, Merges(folder, branches), checked.tips
            )
            tips = checked.tips | {derive_id(name): commit for name, commit in branches.tips.items()}
            checked.tips = dict(list(tips.items())[-_TIPS_KEPT:])
        self._checkers = dict(list(self._checkers.items())[1 - _REPOSITORIES_KEPT :]) | {project: (state, checker)}
        for ids in self._every_page(project) if is_whole else batched(sorted(changed or ()), _PAGE):
            checker.check(ids)
        return self._save(project, _Checked(state, checked.tips))

    def _every_page(self, project: str) -> Iterable[list[str]]:
        for partition in own_partitions(self._store, Visibility(project=project, owner=LOCAL_OWNER)):
            yield from self._store.memories.ids(partition)

    def _changed(self) -> tuple[defaultdict[str, set[str]] | None, str]:
        """Return what changed since the last round, by project, or None if that is not known; and the position."""
        changed: defaultdict[str, set[str]] = defaultdict(set)
        position = self._position()
        while news := self._store.changes.after(position):
            if news[1] == position:
                return changed, position
            for change in news[0]:
                if change.partition.owner == LOCAL_OWNER and not change.vector_only:
                    changed[change.partition.project].add(change.id)
            position = news[1]
        return None, self._store.changes.head()

    def _position(self) -> str:
        with contextlib.suppress(OSError, ValueError):
            return "-".join(str(int(part)) for part in self._position_file.read_text().split("-"))
        return ""

    def _load(self, project: str) -> _Checked:
        return read_json(self._folder / f"{project}.json", _Checked) or _Checked()

    def _save(self, project: str, checked: _Checked) -> None:
        write_atomically(self._folder / f"{project}.json", msgspec.json.encode(checked), durable=False)


def _repository_of(catalog: Catalog, project: Project) -> Repository | None:
    """Return the project's repository, unless its folder is on another machine or now holds another clone."""
    if not project.is_repository or not locations.is_absolute(project.path):
        return None
    repository = repository_at(Path(project.path))
    if repository is None or repository.error or project.remote in ("", repository.remote):
        return repository
    return repository if catalog.find(locations.locate(project.path)) == project else None
