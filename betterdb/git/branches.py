"""Says whether a branch's work ever arrived, by a merge, a rebase or a squash."""

import contextlib
import functools
import re
from collections.abc import Mapping
from pathlib import Path

from betterdb.git.changed_files import MAIN_BRANCHES
from betterdb.git.commits import is_commit
from betterdb.git.runner import PLAIN_DIFF, GitError, run_git

_ARRIVED = 0.7
"""Of a branch's changed lines. A review changes some on the way."""
_FILES_COMPARED = 100
_COMMITS_COMPARED = 500
_CHECKED_OUT = re.compile(r"^branch refs/heads/(.+)", re.MULTILINE)
_LEFT = re.compile(r"^\w+ checkout: moving from (\S+) to .*\n(?=(\w+))", re.MULTILINE)


class Branches:
    def __init__(self, folder: Path, head: str, earlier_tips: Mapping[str, str], reflog: str) -> None:
        """A deleted branch is known by the tip that was seen earlier, or that the reflog shows it was left at."""
        self._folder = folder
        self.tips = {**earlier_tips, **dict(reversed(_LEFT.findall(reflog)))}
        self._targets = {head}
        self._current = set(_CHECKED_OUT.findall(run_git(folder, "worktree", "list", "--porcelain"))) | {"", "HEAD"}
        format = "--format=%(objectname) %(refname) %(symref)"
        refs = run_git(folder, "for-each-ref", "--sort=-refname", format, "refs/heads", "refs/remotes")
        for line in refs.splitlines():
            commit, ref, pointee = line.split(" ")
            branch = (pointee or ref).split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
            self.tips[branch] = commit
            if pointee or branch in MAIN_BRANCHES:
                self._targets.add(commit)
                self._current.add(branch)
        self._has_arrived = functools.cache(self._compare)

    def is_unmerged(self, branch: str, commit: str) -> bool:
        """Say whether a branch was left without its work arriving. No if it is checked out somewhere, or in doubt."""
        tip = self.tips.get(branch, commit)
        return branch not in self._current and is_commit(tip) and not self._has_arrived(tip)

    def _compare(self, tip: str) -> bool:
        with contextlib.suppress(GitError):  # the commit is not in this clone, or no longer
            return any(self._arrived_in(tip, target) for target in sorted(self._targets))
        return True

    def _arrived_in(self, tip: str, target: str) -> bool:
        """Say whether `target` has the branch's commits or most of its changed lines, which are all a squash leaves."""
        base = run_git(self._folder, "merge-base", tip, target).strip()
        if base in (tip, ""):
            return base == tip
        changed = run_git(self._folder, "diff", "--name-only", "--no-renames", "-z", base, tip, "--")
        if not (files := changed.split("\0")[:-1][:_FILES_COMPARED]):
            return True
        patch = ("-p", "-U0", "--no-renames", "--full-index", *PLAIN_DIFF)
        ours = _changes(run_git(self._folder, "diff", *patch, base, tip, "--", *files))
        later = run_git(self._folder, "rev-list", "--reverse", f"{base}..{target}", "--", *files).split()
        if not later:
            return False
        shown = run_git(self._folder, "show", "--format=", *patch, *later[:_COMMITS_COMPARED], "--", *files)
        return len(ours & _changes(shown)) >= _ARRIVED * len(ours)


def _changes(patch: str) -> set[tuple[str, str]]:
    """The added and removed lines that hold a word, each with its file."""
    found, file = set(), ""
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            file = line
        elif line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")) and re.search(r"\w", line):
            found.add((file, line[0] + line[1:].strip()))
    return found
