"""The sub-projects that a repository's rules file declares."""

import functools
import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

RULES_FILE = ".betterdb/rules.toml"

_FIRST_TABLE = re.compile(r"^[ \t]*\[+ *(?:components|rules)\b", re.MULTILINE)


def subproject_of(worktree: Path, folder: Path) -> str:
    """Return the path, inside the checkout, of the sub-project that holds `folder`. Empty if there is none."""
    if not folder.is_relative_to(worktree) or not (parts := folder.relative_to(worktree).parts):
        return ""
    try:
        declared = _declared(worktree / RULES_FILE, (worktree / RULES_FILE).stat().st_mtime_ns)
    except (OSError, ValueError):
        return ""
    depths = (len(glob) for glob in declared if len(glob) <= len(parts) and all(map(fnmatchcase, parts, glob)))
    return "/".join(parts[: max(depths, default=0)])


@functools.lru_cache(100)
def _declared(file: Path, changed_ns: int) -> list[tuple[str, ...]]:
    """Only the file's head is parsed, so that a slip in a rule does not send memories to another project."""
    head = _FIRST_TABLE.split(file.read_text("utf-8-sig"), maxsplit=1)[0]
    globs = tomllib.loads(head).get("subprojects")
    return [Path(glob).parts for glob in globs if isinstance(glob, str)] if isinstance(globs, list) else []
