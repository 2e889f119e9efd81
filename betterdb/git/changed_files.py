"""Says which files are being changed on a main branch, as far as git tells within a hook's time."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from betterdb.core.redaction import redact
from betterdb.git.repository import find_repository
from betterdb.git.runner import try_git

MAIN_BRANCHES = ("main", "master", "develop", "trunk")
MOST_FILES = 200

_TIMEOUT_S = 0.15
_LISTINGS = (("diff-index", "--name-only", "-z", "HEAD", "--"), ("ls-files", "--others", "--exclude-standard", "-z"))
_threads = ThreadPoolExecutor(len(_LISTINGS), thread_name_prefix="changed-files")


def changed_on_main_branch(folder: Path) -> tuple[str, ...]:
    """Return the files that differ from HEAD or are new. On any other branch, its name says what the work is."""
    repository = find_repository(folder)
    if repository is None or repository.branch not in MAIN_BRANCHES:
        return ()
    listings = [_threads.submit(try_git, repository.worktree, *arguments) for arguments in _LISTINGS]
    done, late = wait(listings, _TIMEOUT_S)
    for listing in late:
        listing.cancel()
    files = [file for each in listings if each in done for file in (each.result() or "").split("\0") if file]
    return tuple(map(redact, files[:MOST_FILES]))
