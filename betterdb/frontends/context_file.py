"""For a client without hooks: keeps the brief in a file of the project for as long as the MCP server runs."""

import contextlib
import os
import re
import signal
from collections.abc import Iterator
from pathlib import Path

from betterdb.git.repository import repository_around
from betterdb.host.files import write_atomically

_MARK = "<!-- Written by BetterDB Memory for this session. Do not edit or commit it. -->\n"


@contextlib.contextmanager
def context_file(path: Path, brief: str) -> Iterator[None]:
    """Write the brief to `path`, and remove it at the end or on a signal. A file that is not ours is left alone."""
    if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
        raise FileExistsError(f"{path} is not ours, so the brief is not written. Change BETTERDB_CONTEXT_FILE.")

    def end(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        os._exit(128 + number)

    _hide_from_git(path)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, end)
    write_atomically(path, (_MARK + brief + "\n").encode(), durable=False)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def _hide_from_git(path: Path) -> None:
    """Add the path to `info/exclude`, which works as `.gitignore` does but is not part of the repository."""
    if (repository := repository_around(path.parent)) and repository.common_dir.is_dir():
        exclude = repository.common_dir / "info/exclude"
        exclude.parent.mkdir(exist_ok=True)
        pattern = os.fsencode("/" + re.sub(r"([*?\[\\ ])", r"\\\1", path.relative_to(repository.worktree).as_posix()))
        with exclude.open("ab+") as file:
            file.seek(0)
            if pattern not in file.read().splitlines():
                file.write(b"\n" + pattern + b"\n")
