"""Runs git. It is too slow for a hook."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from betterdb.core.errors import BetterDBError

_TIMEOUT_S = 60
# The repository is only read: nothing is locked or fetched, and no program from its configuration is run.
_OPTIONS = ("core.fsmonitor=false", "protocol.allow=never", "log.showSignature=false", "log.follow=false")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1", "LANGUAGE": "en"}
PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv")


class GitError(BetterDBError):
    """Git is missing, or cannot read the repository."""


class GitNotRunError(GitError):
    """Git is not installed, could not be started, or did not end."""


def run_git(folder: Path, *arguments: str, index_file: str = "") -> str:
    """Return what a command that only reads the repository printed. Exit status 1 is git's "no", and no error.

    `index_file` takes the place of git's index, as it does for a hook during `git commit -a`.
    """
    variables = _variables() | ({"GIT_INDEX_FILE": index_file} if index_file else {})
    return _run(folder, _OPTIONS, arguments, variables, _TIMEOUT_S).decode(errors="replace")


def read_blob(folder: Path, hash: str) -> bytes:
    return _run(folder, _OPTIONS, ("cat-file", "blob", hash), _variables(), _TIMEOUT_S)


def try_git(folder: Path, *arguments: str) -> str | None:
    """As `run_git`, but return None if git fails or is not installed."""
    try:
        return run_git(folder, *arguments)
    except GitError:
        return None


def clone(url: str, folder: Path) -> None:
    """Fetch the latest commit into an empty folder, with the user's own keys and variables."""
    _run(folder, (), ("clone", "--quiet", "--depth=1", "--", url, "."), dict(os.environ), None)


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _VARIABLES


def _run(
    folder: Path, options: Sequence[str], arguments: Sequence[str], variables: dict[str, str], timeout_s: float | None
) -> bytes:
    command = ["git", *(part for option in options for part in ("-c", option)), *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        reason = f"({type(error).__name__}). Check that git is installed."
        raise GitNotRunError(f"git {arguments[0]} could not be run in {folder} {reason}") from error
    if done.returncode not in (0, 1):
        reason = re.sub(r"://[^/\s]*@", "://", done.stderr.decode(errors="replace").strip().partition("\n")[0])
        raise GitError(f"git {arguments[0]} failed in {folder}: {reason}")
    return done.stdout
