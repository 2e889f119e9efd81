"""Reading JSON files, atomic writes and file locks."""

import contextlib
import errno
import fcntl
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from betterdb.core.errors import StoreUnavailableError

T = TypeVar("T")

_LEAST_FREE_BYTES = 2 * 2**20


def full_disk(folder: Path) -> StoreUnavailableError | None:
    """Return the error to report if the folder's disk is full, or all but full."""
    with contextlib.suppress(OSError):
        disk = os.statvfs(folder)
        if disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
            return full_disk_error(folder)
    return None


def full_disk_error(folder: Path) -> StoreUnavailableError:
    return StoreUnavailableError(f"The disk that holds {folder} is full. Free some space: work then goes on by itself.")


@contextlib.contextmanager
def unless_disk_is_full() -> Iterator[None]:
    """Give up the block's writes if there is no room for them."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise


def sync_to_disk(descriptor: int) -> None:
    """Make a file's content survive a power cut. On macOS, `fsync` leaves it in the drive's cache."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with contextlib.suppress(OSError):  # network file systems do not have it
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def bytes_under(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # removed meanwhile
                total += Path(parent, name).lstat().st_size
    return total


def read_json(path: Path, type: type[T]) -> T | None:
    """Decode a JSON file as `type`. Return None if it is missing, unreadable or of another shape."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=type)
    except (OSError, ValueError):
        return None


def write_atomically(path: Path, content: bytes, *, durable: bool = True, mode: int = 0o600) -> None:
    with replacing(path, durable=durable, mode=mode) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(
    path: Path, *, durable: bool = True, mode: int = 0o600, check: Callable[[], None] | None = None
) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` atomically once it is written. With `durable`, that survives a power cut.

    `check` is called at the last moment, and may raise to leave `path` as it is.
    """
    temporary = path.parent / f".{os.urandom(8).hex()}.tmp"
    descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            yield file
            file.flush()
            if durable:
                sync_to_disk(descriptor)
        if check:
            check()
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            sync_to_disk(folder)
        finally:
            os.close(folder)


def try_lock(path: Path) -> BinaryIO | None:
    """Take a lock that lasts until the file is closed or its process ends, or return None if it is held."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    """Say whether a process holds the lock. Those who only ask do not take each other for one."""
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0
