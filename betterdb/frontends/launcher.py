"""Starts and stops the service. What only that needs is imported late, as most commands find it running."""

import contextlib
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from betterdb.core.errors import BetterDBError
from betterdb.host import service_info
from betterdb.host.files import full_disk, is_locked, locked
from betterdb.host.home import Home
from betterdb.host.waiting import wait_until

if TYPE_CHECKING:
    import subprocess

_START_S = 600
"""The first start downloads Valkey, and a large store takes a while to load."""
_STOP_S = 45
_POLL_S = 0.02
if sys.platform == "linux":
    _PEER_PID = socket.SOL_SOCKET, socket.SO_PEERCRED
else:
    _PEER_PID = 0, 2  # SOL_LOCAL and LOCAL_PEERPID of macOS


def connect(home: Home) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(home.service_socket))
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def connect_or_start(home: Home) -> socket.socket:
    """Connect to the service, starting it if need be. Callers that race take turns, so only the first starts one."""
    if connection := connect(home):
        return connection
    output = home.folder("logs") / "service.out"
    process: subprocess.Popen[bytes] | None = None
    deadline = time.monotonic() + _START_S
    with locked(home.folder("run") / "start.lock"):
        while (connection := connect(home)) is None:
            if process and process.poll():
                lines = output.read_text(errors="replace").splitlines()
                reason = lines[-1].removeprefix("error: ") if lines else "It gave no reason."
                raise BetterDBError(f"The service did not start. {full_disk(home.path) or reason}")
            if (process is None or process.poll() == 0) and not is_locked(service_info.lock_file(home)):
                process = _spawn(home)
            if time.monotonic() > deadline:
                raise BetterDBError(f"The service did not start in time. See {output.parent}, then `betterdb stop`.")
            time.sleep(_POLL_S)
    return connection


def stop(home: Home) -> bool:
    """End the service and its children, and return whether one was running."""
    import signal

    if not (home.path / "run").is_dir() or not is_locked(lock := service_info.lock_file(home)):
        return False
    pid = None

    def is_found_or_gone() -> bool:
        nonlocal pid
        pid = _service_pid(home)
        return pid is not None or not is_locked(lock)

    # A service that has only just taken the lock has yet to make itself known.
    if wait_until(is_found_or_gone, _STOP_S) and pid is None:
        return True
    info = service_info.read_service_info(home)

    def is_gone() -> bool:
        return not is_locked(lock) or service_info.read_service_info(home) != info

    for number in (signal.SIGTERM, signal.SIGKILL):
        if not pid:
            break
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
            os.kill(pid, signal.SIGCONT)
        if wait_until(is_gone, _STOP_S):
            return True
    raise BetterDBError(f"The service did not stop. End the process that holds {lock}.")


def _service_pid(home: Home) -> int | None:
    """Return the id of the process that listens on the socket, or else of a service that is starting or ending.

    It is 0 for a process in another container.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        try:
            connection.connect(str(home.service_socket))
            return int.from_bytes(connection.getsockopt(*_PEER_PID, 12)[:4], sys.byteorder)
        except OSError:
            return service_info.living_pid(home)


def stop_other_version(home: Home) -> None:
    """Stop a service of another version, unless it serves a team."""

    def is_other() -> bool:
        info = service_info.read_service_info(home)
        return info is not None and not info.is_team_server and info.version != service_info.installed_version()

    stop_if(home, is_other)


def stop_if(home: Home, condition: Callable[[], bool]) -> None:
    """Stop the service if the condition holds. Callers take turns, so that none stops what another has just started."""
    if condition():
        with locked(home.folder("run") / "start.lock"):
            if condition():
                stop(home)


def _spawn(home: Home) -> "subprocess.Popen[bytes]":
    import subprocess

    from betterdb.host.children import python_module

    with (home.folder("logs") / "service.out").open("wb") as output:
        return subprocess.Popen(
            python_module("betterdb.service"),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=os.environ | {"BETTERDB_HOME": str(home.path)},
            start_new_session=True,
        )
