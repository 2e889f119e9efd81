"""Asks git where a line came from, and what a commit changed. Names are passed so that none can be an option."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from betterdb.core.errors import InputError
from betterdb.core.times import SECOND_MS
from betterdb.git.runner import PLAIN_DIFF, run_git, try_git

_FORMAT = ("-z", "--no-notes", "--encoding=UTF-8", "--format=%H%x00%an%x00%at%x00%ct%x00%s%x00%b")
_FIELDS = 6
_WHOLE_FILE = "--unified=100000"
_COMMITS_LISTED = 20


class Commit(NamedTuple):
    hash: str
    author: str
    authored_at_ms: int
    committed_at_ms: int
    subject: str
    body: str


class Blamed(NamedTuple):
    """The commit that wrote a line, and the line's place in that commit."""

    hash: str
    path: str
    number: int


@dataclass
class FileChange:
    paths: list[str] = field(default_factory=list)
    """Its path before and after."""
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def resolve_commit(root: Path, name: str) -> str | None:
    """Return the hash of the commit that a hash, branch, tag or other revision names."""
    found = try_git(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}") or ""
    if re.fullmatch(r"[0-9a-f]+\n", found):
        return found.strip()
    if (
        re.fullmatch(r"[0-9a-fA-F]{4,64}", name)
        and len(run_git(root, "rev-parse", f"--disambiguate={name}").split()) > 1
    ):
        raise InputError(f"{name} is ambiguous: several of git's objects start so. Give more of the hash.")
    return None


def read_commit(root: Path, hash: str) -> Commit:
    return _log(root, "-1", hash)[0]


def commits_matching(root: Path, pattern: str) -> list[Commit]:
    """Return the latest commits, on any branch, whose message matches an extended regular expression."""
    head = ["HEAD"] if resolve_commit(root, "HEAD") else []
    return _log(root, f"-{_COMMITS_LISTED}", "-E", "-i", f"--grep={pattern}", "--branches", "--remotes", *head)


def blame(root: Path, path: str, number: int) -> Blamed:
    """Blame a line of HEAD. Changes of spacing, and moves within the file, are looked through."""
    told = run_git(
        root, "blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{number},{number}", "HEAD", "--", path
    )
    hash, original, *_ = told.split(maxsplit=2)
    return Blamed(hash, _unquoted(re.findall(r"^filename (.+)", told, re.MULTILINE)[0]), int(original))


def committed_text(root: Path, path: str) -> str | None:
    """Return a file's text at HEAD, or None if HEAD has no such file."""
    return try_git(root, "cat-file", "blob", f"HEAD:{path}")


def path_at_head(root: Path, path: str) -> str:
    """Return a file's path before a rename that is staged."""
    told = run_git(root, "diff", "--cached", "-M", "--diff-filter=R", "--name-status", "-z", *PLAIN_DIFF).split("\0")
    return dict(zip(told[2::3], told[1::3], strict=False)).get(path, path)


def former_paths(root: Path, path: str) -> list[str]:
    """Return the paths that a file has had in the history of HEAD, the latest first."""
    told = try_git(root, "log", "--follow", "--name-only", "-z", "--format=", *PLAIN_DIFF, "HEAD", "--", path) or ""
    return list(dict.fromkeys(filter(None, told.split("\0"))))


def changes_of(root: Path, hash: str) -> list[FileChange]:
    """Return the text files that a commit changed, whole. A merge is compared with its first parent."""
    options = ("-1", "-p", "-m", "--first-parent", "--root", "-M", "--no-prefix", "--format=", _WHOLE_FILE)
    changes: list[FileChange] = []
    is_heading = False
    for line in run_git(root, "log", *options, *PLAIN_DIFF, hash, "--").split("\n"):
        if line.startswith("diff --git "):
            changes.append(FileChange())
            is_heading = True
        elif line.startswith("@@"):
            is_heading = False
        elif is_heading:
            if line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
                changes[-1].paths.append(_unquoted(line[4:].removesuffix("\t")))
        elif changes and not line.startswith("\\"):
            if not line.startswith("+"):
                changes[-1].before.append(line[1:])
            if not line.startswith("-"):
                changes[-1].after.append(line[1:])
    return [change for change in changes if change.paths]


def _log(root: Path, *arguments: str) -> list[Commit]:
    fields = run_git(root, "log", *_FORMAT, *arguments, "--").split("\0")
    rows = (fields[at : at + _FIELDS] for at in range(0, len(fields) - 1, _FIELDS))
    return [
        Commit(hash, author, int(authored or 0) * SECOND_MS, int(committed or 0) * SECOND_MS, subject, body)
        for hash, author, authored, committed, subject, body in rows
    ]


def _unquoted(path: str) -> str:
    """Undo the C-style quoting that git gives a path with unusual characters."""
    if not path.startswith('"'):
        return path
    return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
