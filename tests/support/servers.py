"""Real Valkey servers that a test starts and ends."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from betterdb.core.errors import StoreUnavailableError
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import find_server


def eventually(condition, seconds=60):
    """Wait for something that another process does, and return it. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Valkey:
    def __init__(self, *options):
        self.folder = Path(tempfile.mkdtemp(prefix="bdb-"))  # pytest's own folders are too deep for a socket
        self.url = f"unix://{self.folder}/sock"
        self.database = Database(self.url)
        self._options = options
        self.start()

    def start(self):
        where = ["--port", "0", "--unixsocket", f"{self.folder}/sock", "--dir", self.folder, "--save", ""]
        self.process = subprocess.Popen([find_server(), *where, *self._options], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)

    def _answers(self):
        assert self.process.poll() is None, "Valkey did not start"
        try:
            return self.database.call("DBSIZE") >= 0
        except StoreUnavailableError:
            return False
