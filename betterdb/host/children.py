"""Child processes that end with their parent."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

# Asks Linux to kill this process when its parent ends, then becomes the real program.
_TETHER = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(1, 9)
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""
OUTPUTS = ("service.out", "valkey.log", "workers.out")
"""The files in the logs folder that take what processes print."""
_OUTPUT_BYTES = 2**20


def python_module(name: str, *arguments: str) -> list[str]:
    """Return the command that runs a module. `-I` keeps a `betterdb` folder in the user's repository out of it."""
    return [sys.executable, "-I", "-m", name, *arguments]


def start_child(
    command: Sequence[str], output: Path | None, *, keep: Sequence[int] = (), variables: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Start a child that prints to `output`. Call it from the main thread: on Linux the child ends with its thread."""
    if sys.platform == "linux":
        command = [sys.executable, "-IS", "-c", _TETHER, str(os.getpid()), *command]
    environment = os.environ | (variables or {})
    with output.open("ab") if output else contextlib.nullcontext() as file:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, pass_fds=keep, env=environment
        )


def trim_outputs(logs: Path) -> None:
    """Cut each large output file down to its end, as programs that write straight to a file cannot rotate it.

    What they print during the trim itself may be lost.
    """
    for output in (logs / name for name in OUTPUTS):
        with contextlib.suppress(OSError):
            if output.stat().st_size > _OUTPUT_BYTES:
                with output.open("r+b") as file:
                    file.seek(-_OUTPUT_BYTES // 4, os.SEEK_END)
                    end = file.read(_OUTPUT_BYTES // 4)
                    file.seek(0)
                    file.write(end)
                    file.truncate()


def end_children(children: Sequence[subprocess.Popen[bytes]], timeout_s: float) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + timeout_s
    for child in children:
        try:
            child.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
