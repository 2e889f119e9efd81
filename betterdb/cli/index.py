"""Guard the code: turning a repository's documents into memories."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, add_project, ask, report
from betterdb.core.errors import InputError
from betterdb.core.operations.index import INDEX
from betterdb.git.repository import normalize_remote
from betterdb.git.runner import GitError, clone
from betterdb.guard.documents import PATTERNS

_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")


def register(commands: Commands) -> None:
    parser = add_command(commands, "index", index, "index")
    parser.add_argument("source", nargs="?", default=".", metavar="PATH | GIT-URL", help="default: this folder")
    parser.add_argument("--list-patterns", action="store_true", help="only list the files that are looked for")
    add_project(parser)


def index(arguments: Arguments) -> None:
    """Store a repository's READMEs, decision records, instructions, lint and CI settings, and test descriptions.

    Run it again after they change: only the differences are stored, and what was deleted is dropped.
    """
    if arguments.list_patterns:
        rows = (f"{topic}: {' '.join(globs)}" for topic, globs in PATTERNS.items())
        report(arguments, {"patterns": PATTERNS}, *rows)
        return
    with _checkout(arguments.source) as (path, remote):
        answer = ask(arguments, INDEX, path=path, remote=remote)
    counts = f"{answer.added} sections added, {answer.unchanged} unchanged, {answer.removed} removed"
    nothing = "Found nothing to index. `betterdb index --list-patterns` says what is looked for."
    text = f"Indexed {answer.files} files into {', '.join(answer.projects)}: {counts}." if answer.projects else nothing
    report(arguments, answer, text, notices=answer.notices)


@contextlib.contextmanager
def _checkout(source: str) -> Iterator[tuple[str, str]]:
    """Yield the folder to index, and its remote if it is a temporary clone.

    A URL is cloned here and not by the service, as only this process has the user's keys and terminal.
    """
    if not _URL.match(source):
        yield source, ""
        return
    if not (remote := normalize_remote(source)):
        raise InputError("That URL names no repository. Give it as you would to `git clone`.")
    with tempfile.TemporaryDirectory(prefix="betterdb-index-") as folder:
        try:
            clone(source, Path(folder))
        except GitError as error:
            reason = str(error).partition(": ")[2] or error
            raise InputError(f"Could not clone {remote}: {reason}. Check the URL and your access to it.") from error
        yield folder, remote
