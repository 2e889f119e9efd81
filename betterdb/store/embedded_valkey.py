"""The Valkey that runs when none is configured: on a private socket, and synced to disk before it answers."""

import asyncio
import contextlib
import platform
import shutil
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

from betterdb.core.errors import BetterDBError, StoreUnavailableError
from betterdb.host.children import end_children, start_child
from betterdb.host.downloads import downloading
from betterdb.host.events import log_event
from betterdb.host.files import full_disk, try_lock
from betterdb.host.home import Home, cache_folder
from betterdb.store.append_only import repair_files
from betterdb.store.database import Database

_PACKAGE = "valkey-server>=9,<10"
_SHUTDOWN_S = 30
_BUSY_HZ, _IDLE_HZ = 10, 1
"""How often a second the server wakes for its chores. A rewrite of its files and a shutdown wait for the next time."""
_REFUSE_WRITES = "min-replicas-to-write"
"""There is no replica, so 1 refuses writes and goes on serving reads. A write to a full disk would end the server."""


def embedded_url(home: Home) -> str:
    return f"unix://{quote(str(home.valkey_socket))}"


def find_server() -> str:
    """Return the `valkey-server` on PATH, or else conda-forge's, which is fetched once."""
    if found := shutil.which("valkey-server"):
        return found
    prefix = cache_folder() / "valkey-9"
    scratch = prefix.with_suffix(".download")
    if not (prefix / "complete").exists():
        with downloading("Valkey", scratch):
            if not (prefix / "complete").exists():  # another process may have had its turn first
                _download(prefix, scratch)
    return str(prefix / "bin/valkey-server")


def _download(prefix: Path, scratch: Path) -> None:
    import rattler  # slow to import and needed once
    from rattler.exceptions import SolverError

    async def install() -> None:
        gateway = rattler.Gateway(cache_dir=scratch)
        found = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [_PACKAGE], gateway=gateway, virtual_packages=found)
        await rattler.install(records, prefix, cache_dir=scratch, show_progress=False)

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(install())
    except SolverError as error:
        raise BetterDBError(
            f"conda-forge has no Valkey for this system ({platform.system()} on {platform.machine()}). Install it with "
            "your package manager, so that `valkey-server` is on PATH, or set BETTERDB_VALKEY_URL."
        ) from error
    except Exception as error:  # rattler has no one family of errors
        raise BetterDBError(
            f"Could not download Valkey from conda-forge ({type(error).__name__}). Check your network, "
            "put `valkey-server` on PATH, or set BETTERDB_VALKEY_URL."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    (prefix / "complete").touch()


class EmbeddedValkey:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._server = find_server()
        self._database = Database(embedded_url(home))
        self._output = home.folder("logs") / "valkey.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._refuses_writes = False
        self._hz = _BUSY_HZ

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.poll() is None else None

    def keep_running(self, *, is_idle: bool = False) -> None:
        """Start the server unless it runs, and wait until it has loaded its data."""
        is_full = full_disk(self._home.path) is not None
        if self.pid:
            if is_full != self._refuses_writes:
                self._database.call("CONFIG", "SET", _REFUSE_WRITES, int(is_full))
                self._refuses_writes = is_full
            if (hz := _IDLE_HZ if is_idle else _BUSY_HZ) != self._hz:
                self._database.call("CONFIG", "SET", "hz", hz)
                self._hz = hz
            return
        self._refuses_writes, self._hz = is_full, _BUSY_HZ
        process = self._process = self._start()
        while not self._answers():
            if process.poll() is not None:
                raise StoreUnavailableError(
                    f"Valkey ended as it started. See {self._output}. If it says that the append-only file is "
                    "damaged, docs/reliability.md says how to repair it."
                )
            time.sleep(0.02)
        log_event("valkey_started", pid=process.pid)

    def stop(self) -> None:
        if self._process:
            end_children([self._process], _SHUTDOWN_S)

    def rewrite_files(self) -> None:
        """Replace the append-only file, which keeps every past write, with one of what the store holds now."""
        pid = self.pid
        self._await_rewrite(pid)  # one that is under way may have begun before the forget
        self._database.call("BGREWRITEAOF")
        state = self._await_rewrite(pid)
        if state["aof_last_bgrewrite_status"] != "ok":
            raise StoreUnavailableError("Valkey could not rewrite its append-only file. Free some disk space.")
        folder = self._home.folder("valkey")
        for file in (*folder.glob("temp-*"), *folder.glob("*.rdb")):  # left by a crash, or by someone's SAVE
            file.unlink(missing_ok=True)

    def _await_rewrite(self, pid: int | None) -> dict[str, object]:
        """Wait until no rewrite is in progress. Raise if the server was restarted, which must not pass for done."""
        while True:
            state: dict[str, object] = self._database.call("INFO", "persistence")
            if self.pid != pid:
                raise StoreUnavailableError("Valkey was restarted while it rewrote its append-only file.")
            if not state["aof_rewrite_in_progress"] and not state["aof_rewrite_scheduled"]:
                return state
            time.sleep(0.02)

    def _start(self) -> subprocess.Popen[bytes]:
        folder = self._home.folder("valkey")
        options = {
            "port": "0",
            "unixsocket": str(self._home.valkey_socket),
            "unixsocketperm": "600",
            "dir": str(folder),
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "rdbcompression": "no",  # so that anyone can check with grep that forgotten text is gone
            _REFUSE_WRITES: str(int(self._refuses_writes)),
            "loglevel": "warning",
        }
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        # The server inherits this lock, so two can never write the same files, even if one outlived its service.
        deadline = time.monotonic() + _SHUTDOWN_S
        while (lock := try_lock(folder / "lock")) is None:
            if time.monotonic() > deadline:
                raise StoreUnavailableError(f"Another Valkey still uses {folder}. End that process.")
            with contextlib.suppress(StoreUnavailableError):
                self._database.call("SHUTDOWN")
            time.sleep(0.1)
        with lock:
            repair_files(folder / "appendonlydir")
            return start_child([self._server, *arguments], self._output, keep=[lock.fileno()])

    def _answers(self) -> bool:
        try:
            self._database.call("DBSIZE")  # unlike PING, refused while the data is loading
        except StoreUnavailableError:
            return False
        return True
