"""Finds the folders of a Cursor window."""

import contextlib
import os
import re
from pathlib import Path

import msgspec

_FOLDER = re.compile(r'"path"\s*:\s*("(?:\\.|[^"\\])*")')


def workspace_folders(roots: list[str]) -> list[str]:
    """Return the roots, with each `.code-workspace` file replaced by the folders that it lists."""
    return [folder for root in roots for folder in (_listed_in(Path(root)) if _is_file(root) else [root])]


def _is_file(root: str) -> bool:
    return root.endswith(".code-workspace")


def _listed_in(file: Path) -> list[str]:
    """Read the file by pattern, since it may have comments and trailing commas."""
    paths: list[str] = []
    with contextlib.suppress(OSError, ValueError):
        text = re.sub(r"(?m)^\s*//.*", "", file.read_text("utf-8", "replace"))
        paths = [msgspec.json.decode(path, type=str) for path in _FOLDER.findall(text)]
    return [os.path.normpath(file.parent / path) for path in paths] or [str(file.parent)]
