"""Says whether a branch is known to have been merged into a main branch."""

import functools
from pathlib import Path

from betterdb.git.branches import Branches
from betterdb.git.changed_files import MAIN_BRANCHES
from betterdb.git.commits import is_commit
from betterdb.git.runner import run_git, try_git


class Merges:
    """`Branches` gives a branch the benefit of the doubt, and counts what is checked out as arrived. This does not."""

    def __init__(self, folder: Path, branches: Branches) -> None:
        self._folder = folder
        self._tips = branches.tips
        self._mains = [branches.tips[name] for name in MAIN_BRANCHES if name in branches.tips]
        self._committed_at_ms = functools.cache(self._read_time)

    def is_merged(self, branch: str, last_known: str, since_ms: int) -> bool:
        """Say whether a branch's own work has arrived. One that only points at an older commit of main has none."""
        tip = self._tips.get(branch, last_known)
        if not (branch and self._mains and is_commit(tip)) or branch in MAIN_BRANCHES:
            return False
        committed_at_ms = self._committed_at_ms(tip)
        if committed_at_ms is None or self._seen_from_main.is_unmerged(tip, tip):
            return False
        return tip not in self._main_line or committed_at_ms >= since_ms

    @functools.cached_property
    def _seen_from_main(self) -> Branches:
        return Branches(self._folder, self._mains[0], {}, "")

    @functools.cached_property
    def _main_line(self) -> set[str]:
        refs = [f"--remotes=*/{name}" for name in MAIN_BRANCHES]
        return set(run_git(self._folder, "rev-list", "--first-parent", *self._mains, *refs, "--").split())

    def _read_time(self, commit: str) -> int | None:
        seconds = (try_git(self._folder, "show", "-s", "--format=%ct", commit, "--") or "").strip()
        return int(seconds) * 1000 if seconds.isdigit() else None
