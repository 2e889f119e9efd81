"""How a running service makes itself known: it holds a lock, and writes its service info beside it."""

import fcntl
import os
import re
import sys
from pathlib import Path
from typing import BinaryIO

import msgspec

from betterdb.core import version
from betterdb.core.ids import derive_id
from betterdb.core.records import Generations
from betterdb.core.settings import PREFIX, Settings
from betterdb.host.files import is_locked, read_json, write_atomically
from betterdb.host.home import Home


class ServiceInfo(msgspec.Struct, frozen=True):
    pid: int
    version: str
    settings: dict[str, str]
    """Digests, because a setting may hold a password."""
    variables: frozenset[str] = frozenset()
    """The settings that it has from its environment."""
    is_team_server: bool = False


def lock_file(home: Home) -> Path:
    return home.folder("run") / "service.lock"


def is_still_locked_by(home: Home, lock: os.stat_result) -> bool:
    """Say whether the data folder still has this lock file. One that was moved, or made anew, has not."""
    try:
        return os.path.samestat((home.path / "run/service.lock").stat(), lock)
    except OSError:
        return False


def installed_version() -> str:
    """Return the version that a new process would have. After an upgrade, a process that was running has another."""
    try:
        found = re.search(r'^__version__ = "(.+)"', Path(version.__file__).read_text(), re.MULTILINE)
    except OSError:
        found = None
    return found[1] if found else version.__version__


def settings_hashes(settings: Settings) -> dict[str, str]:
    """Return a digest of each setting that the service uses, by name."""
    used = msgspec.to_builtins(msgspec.structs.replace(settings, context_file=None, code_tools=False))
    return {name: derive_id(value) for name, value in used.items()}


def variables_set() -> frozenset[str]:
    """Return the names of our variables that this process has a value for."""
    return frozenset(name for name, value in os.environ.items() if name.startswith(PREFIX) and value)


def is_installed() -> bool:
    """Say whether this process's Python and code are still where it started from, and of the same version."""
    is_there = Path(sys.executable).exists() and Path(version.__file__).exists()
    return is_there and installed_version() == version.__version__


def write_service_info(home: Home, settings: Settings) -> BinaryIO:
    """Describe this process, which is the service. It has arguments only if it serves a team.

    Keep the returned file open: its lock shows that the process which it describes still runs.
    """
    info = ServiceInfo(os.getpid(), version.__version__, settings_hashes(settings), variables_set(), len(sys.argv) > 1)
    path = home.folder("run") / "service.json"
    write_atomically(path, msgspec.json.encode(info), durable=False)
    file = path.open("ab")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def living_pid(home: Home) -> int | None:
    """Return the process id in the service info, unless the process that wrote it has ended."""
    path = home.path / "run/service.json"
    info = read_service_info(home) if path.exists() and is_locked(path) else None
    return info.pid if info else None


def read_service_info(home: Home) -> ServiceInfo | None:
    return read_json(home.path / "run/service.json", ServiceInfo)


def write_generations(home: Home, generations: Generations | None) -> None:
    """Publish the generations, so that a caller can see if its own settings lead to the service's embedder."""
    write_atomically(home.folder("run") / "generations.json", msgspec.json.encode(generations), durable=False)


def read_generations(home: Home) -> Generations | None:
    return read_json(home.path / "run/generations.json", Generations)
