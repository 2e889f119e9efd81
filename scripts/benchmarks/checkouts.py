"""A checkout of the product with a .venv, such as one of the last release, on a data folder of its own."""

import contextlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from betterdb.host.home import Home

THIS = Path(__file__).resolve().parents[2]

_FILL = """
import sys
from pathlib import Path
from workbench import CachedEmbedder, data_folder, in_process, ingest
home, transcripts, cache = map(Path, sys.argv[1:4])
with data_folder(home) as home, in_process(home) as context:
    ingest(context, transcripts, CachedEmbedder(cache), sys.argv[4])
"""


class Checkout:
    def __init__(self, path: Path, home: Home) -> None:
        self.home = home
        self._path = path.resolve()
        self._bin = self._path / ".venv/bin"
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("BETTERDB_")}
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its modules again
        self.variables |= {"BETTERDB_HOME": str(home.path), "BETTERDB_EMBED_PROVIDER": "builtin"}
        self.variables |= {"BETTERDB_SUMMARIZE_MODEL": "none"}

    def run(self, *arguments: str) -> str:
        command = [self._bin / "betterdb", *arguments]
        return subprocess.check_output(command, env=self.variables, cwd=self.home.path, text=True)

    def fill(self, transcripts: Path, cache: Path, project: str) -> None:
        """Store the transcripts as one project, by the checkout's own code, with cached vectors."""
        arguments = (self.home.path, transcripts.resolve(), cache.resolve(), project)
        benchmarks = self._path / "scripts/benchmarks"
        subprocess.run([self._bin / "python", "-c", _FILL, *arguments], env=self.variables, cwd=benchmarks, check=True)

    @property
    def hook(self) -> str:
        """The shell command that `install` gives Claude Code."""
        relay = self._path / "betterdb/clients/relay.py"
        words = (self._bin / "python", "-IS", relay, "claude-code", self.home.path, self.home.service_socket)
        return f"{{ {shlex.join(map(str, words))} 2>/dev/null || true; }}"


@contextlib.contextmanager
def checked_out(path: Path, data: Path) -> Iterator[Checkout]:
    """Yield the checkout with `data` emptied, and stop its service afterwards."""
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(mode=0o700, parents=True)
    checkout = Checkout(path, Home.at(data))
    try:
        yield checkout
    finally:
        checkout.run("stop")
