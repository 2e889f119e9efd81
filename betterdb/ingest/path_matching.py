"""Matches paths against the off switches' folders and globs, as the disk sees them."""

import contextlib
import fnmatch
import glob
import itertools
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path


def real_paths(paths: Iterable[str]) -> set[str]:
    """Return the paths, and where the absolute ones lead through symbolic links."""
    named = {path for path in paths if path}
    return named | {os.path.realpath(path) for path in named if path.startswith("/") and "\0" not in path}


def resolve_pattern(pattern: str) -> str:
    """Follow the symbolic links in the part of an absolute glob that comes before its first wildcard."""
    if not pattern.startswith("/") or "\0" in pattern:
        return pattern
    parts = pattern.split("/")
    fixed = list(itertools.takewhile(lambda part: glob.escape(part) == part, parts))
    return str(Path(glob.escape(os.path.realpath("/".join(fixed) or "/")), *parts[len(fixed) :]))


def spellings(pattern: str) -> set[str]:
    """Return the globs that a pattern stands for: itself, and the targets of the links that it names or matches."""
    pattern = pattern.removesuffix("/**").rstrip("/")
    if not pattern.startswith("/"):
        return {pattern, f"*/{pattern}"}
    matched = [] if "\0" in pattern else glob.glob(pattern, include_hidden=True)  # noqa: PTH207 (it is absolute)
    # A folder's own name may hold brackets, so the pattern is also taken literally.
    return {pattern, resolve_pattern(pattern), *map(glob.escape, real_paths([pattern, *matched]))}


def is_under(path: str, globs: Iterable[str]) -> bool:
    """Say whether the path is, or lies under, a match. Case counts only where the disk tells it apart."""
    patterns = [each for pattern in globs for each in (pattern, f"{pattern.rstrip('/')}/*")]
    if any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns):
        return True
    return any(fnmatch.fnmatchcase(_fold(path), _fold(pattern)) for pattern in patterns) and _ignores_case(path)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _ignores_case(path: str) -> bool:
    """Ask the disk, at the nearest part of the path that exists and has letters."""
    if path[1:3] == ":/":  # a Windows drive
        return True
    for part in (Path(path), *Path(path).parents):
        with contextlib.suppress(OSError, ValueError):
            if part.name != part.name.swapcase() and part.exists():
                other = part.with_name(part.name.swapcase())
                return other.exists() and part.samefile(other)
    return False
