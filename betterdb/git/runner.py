"""Runs git. It is too slow for a hook."""

import os
import subprocess
from pathlib import Path

from betterdb.core.errors import BetterDBError

_TIMEOUT_S = 60
# The repository is only read: nothing is locked or fetched, and no program from its configuration is run.
_OPTIONS = ("core.fsmonitor=false", "protocol.allow=never", "log.showSignature=false", "log.follow=false")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv")


class GitError(BetterDBError):
    """Git is missing, or cannot read the repository."""


def run_git(folder: Path, *arguments: str) -> str:
    """Exit status 1 is git's "no", and gives no output."""
    command = ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _VARIABLES
    try:
        done = subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git {arguments[0]} could not be run in {folder} ({type(error).__name__}).") from error
    if done.returncode not in (0, 1):
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {arguments[0]} failed in {folder}: {reason}")
    return done.stdout.decode(errors="replace")
