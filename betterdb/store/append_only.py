"""Repairs the embedded Valkey's append-only files before it starts."""

import mmap
import os
import re
from pathlib import Path

from betterdb.host.files import write_atomically

_BLOCK_BYTES = 2**16
_NAME = re.compile(r"appendonly\.aof\.(\d+)\.(base|incr)\.(?:aof|rdb)")
_LISTED = re.compile(r"^file (\S+) seq \d+ type [bi]\b.*\n", re.MULTILINE)


def repair_files(folder: Path) -> None:
    for file in folder.glob("*.incr.aof"):
        _trim_torn_end(file)
    _restore_manifest(folder)


def _restore_manifest(folder: Path) -> None:
    """List the files that are there, if the manifest does not. With none, Valkey would start empty over them."""
    bases, increments = _numbered(folder, "base"), _numbered(folder, "incr")
    manifest = folder / "appendonly.aof.manifest"
    listed = set(_LISTED.findall(manifest.read_text(errors="replace"))) if manifest.exists() else set()
    if listed <= {name for _, name in (*bases, *increments)} and all(
        any(name in listed for _, name in files) for files in (bases, increments) if files
    ):
        return
    if len(bases) > 1:  # a rewrite had just ended, and its base holds all but the last increment
        bases, increments = bases[-1:], increments[-1:]
    lines = [f"file {name} seq {number} type b\n" for number, name in bases]
    lines += (f"file {name} seq {number} type i\n" for number, name in increments)
    if lines:
        write_atomically(manifest, "".join(lines).encode())
    else:
        manifest.unlink()


def _numbered(folder: Path, kind: str) -> list[tuple[int, str]]:
    names = (_NAME.fullmatch(file.name) for file in folder.glob("*"))
    return sorted((int(name[1]), name[0]) for name in names if name and name[2] == kind)


def _trim_torn_end(path: Path) -> None:
    """Cut trailing zeros and an unfinished transaction off an append-only file, as a power cut can leave them.

    Valkey cuts off only half a command. 9.1.0 keeps a torn transaction's start, and loses later writes at a restart.
    """
    with path.open("r+b") as file:
        size = end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _BLOCK_BYTES))
            if (end := start + len(file.read(end - start).rstrip(b"\0"))) > start:
                break
        if end:
            with mmap.mmap(file.fileno(), end) as content:
                opened = content.rfind(b"*1\r\n$5\r\nMULTI\r\n")
                if opened >= 0 and content.find(b"*1\r\n$4\r\nEXEC\r\n", opened) < 0:
                    end = opened
        if end < size:
            file.truncate(end)
