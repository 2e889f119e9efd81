"""Lists the files of a folder as git would. Too slow for a hook."""

import os
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from betterdb.core.decoding import decode_text
from betterdb.git.runner import try_git

_NEVER = {".git", "node_modules", ".venv", "__pycache__"}


def list_files(folder: Path) -> list[str]:
    """Return the paths, relative to `folder`, of the files that no .gitignore excludes. Links are left out."""
    return sorted(path for path in set(_files(folder, ())) if _is_plain_file(folder / path))


def tracked_but_ignored(folder: Path) -> set[str]:
    """Return the files that were added to git though a .gitignore excludes them. `list_files` has them."""
    return set((try_git(folder, "ls-files", "-z", "-ci", "--exclude-standard") or "").split("\0"))


def _is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not path.is_symlink()  # noqa: PTH113 (Path.is_file raises without rights)


def _files(folder: Path, ignores: tuple[tuple[Path, GitIgnoreSpec], ...]) -> Iterator[str]:
    may_be_checkout = not ignores or os.path.lexists(folder / ".git")
    if may_be_checkout and (listed := try_git(folder, "ls-files", "-z", "-co", "--exclude-standard")) is not None:
        yield from filter(None, listed.split("\0"))
        return
    ignores = (*ignores, (folder, _ignored_in(folder)))
    _, folders, files = next(os.walk(folder), ("", [], []))
    for name in (*files, *(f"{name}/" for name in folders if name not in _NEVER and not (folder / name).is_symlink())):
        verdicts = (spec.check_file(f"{folder}/{name}".removeprefix(f"{top}/")).include for top, spec in ignores[::-1])
        if not next((verdict for verdict in verdicts if verdict is not None), False):
            yield from (name + path for path in _files(folder / name, ignores)) if name.endswith("/") else [name]


def _ignored_in(folder: Path) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(decode_text((folder / ".gitignore").read_bytes()).splitlines())
    except (OSError, ValueError):
        return GitIgnoreSpec.from_lines([])
