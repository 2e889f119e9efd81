"""Turns the target of `why` into clues, by asking git on this machine."""

import difflib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.why import MOST_CLUES, MOST_LINES, Clues
from betterdb.core.strings import one_line
from betterdb.core.times import LAST_MS
from betterdb.git import blame
from betterdb.git.blame import Commit, FileChange
from betterdb.git.repository import Repository, repository_around, repository_at
from betterdb.git.runner import GitError
from betterdb.text import fingerprints
from betterdb.text.fingerprints import distinctive_digest, reference_digest, subject_digest

_NEIGHBOURS = 5
_SUBJECT_WORDS = 4
_FORMS = "Give FILE, FILE:LINE, a commit or '#NUMBER'."


@dataclass(frozen=True)
class Question:
    """A target as git explains it. Only `clues` may leave the machine."""

    clues: Clues
    folders: Sequence[Path]
    """Their projects may hold the answer. They differ in a repository that has sub-projects."""
    commits: Sequence[Commit] = ()
    code: str = ""
    topic: str = ""
    """Words that a sentence about the target would share."""


def question_for(folder: Path, target: str) -> Question:
    """Read a target. A file goes before a commit of the same name."""
    if not target.strip() or not target.isprintable():
        raise InputError(f"The target is empty or holds control characters. {_FORMS}")
    if target.startswith("-"):
        raise InputError(f"A target cannot start with a dash. For a file, write ./{one_line(target, 200)}.")
    if os.path.lexists(folder / target):
        return _about_file(folder, target)
    if reference := fingerprints.parse_reference(target):
        return _about_reference(folder, *reference)
    if place := re.fullmatch(r"(.+?):(-?\d{1,9})(?::\d+)?", target):
        return _about_line(folder, place[1], int(place[2]))
    root = _repository(folder).worktree
    if hash := blame.resolve_commit(root, target):
        return _about_commit(folder, root, hash)
    return _about_file(folder, target)


def _about_reference(folder: Path, repository: str, number: str) -> Question:
    here = _repository(folder)
    own = "" if here.remote.startswith("/") else here.remote.partition("/")[2]
    spellings = [repository]
    if not own or repository.casefold() in ("", own):
        spellings = ["", own or repository or fingerprints.ANY_REPOSITORY]
    named = re.escape(repository or own).replace(r"\-", "-")
    forms = [f"{named}(#|/(-/)?(issues|pull|merge_requests)/)"] if named else []
    forms += ["(^|[^[:alnum:]])#"] if "" in spellings else []
    commits = blame.commits_matching(here.worktree, f"({'|'.join(forms)}){number}([^[:alnum:]]|$)")
    clues = Clues(
        folder=str(folder),
        sort="reference",
        references=tuple(reference_digest(each, number) for each in spellings),
        hashes=tuple(commit.hash for commit in commits),
        subjects=_long_subjects(commit.subject for commit in commits),
    )
    return Question(clues, (folder, here.worktree), commits, topic=" ".join(commit.subject for commit in commits))


def _about_commit(folder: Path, root: Path, hash: str) -> Question:
    commit, changes = blame.read_commit(root, hash), blame.changes_of(root, hash)
    clues = _of_commit(_of_changes(folder, root, changes), commit)
    stems = (Path(path).stem for path in clues.other_paths)
    return Question(clues, (folder, root), [commit], topic=" ".join((commit.subject, *stems)))


def _about_file(folder: Path, name: str) -> Question:
    file, root, path = _locate(folder, name)
    paths = blame.former_paths(root, blame.path_at_head(root, path))
    if not paths and not os.path.lexists(file):
        raise NotFoundError(f"There is no file or commit {one_line(name, 200)} here. {_FORMS}")
    lines = _read_lines(file, name) if os.path.lexists(file) else []
    clues = Clues(folder=str(folder), sort="file", paths=_stored(root, [path, *paths]), lines=_digests(lines))
    return Question(clues, (folder, file.parent, root), topic=file.stem)


def _about_line(folder: Path, name: str, number: int) -> Question:
    file, root, path = _locate(folder, name)
    lines = _read_lines(file, name)
    if not 1 <= number <= len(lines):
        remedy = f"Give a line from 1 to {len(lines)}." if lines else "It is empty."
        raise InputError(f"{one_line(name, 200)} has no line {number}. {remedy}")
    former = blame.path_at_head(root, path)
    change = FileChange([former, path], _split(blame.committed_text(root, former) or ""), lines)
    commit, others, at = None, [], number
    if committed_number := _number_before(change, number):
        blamed = blame.blame(root, former, committed_number)
        commit, others, at = blame.read_commit(root, blamed.hash), blame.changes_of(root, blamed.hash), blamed.number
        change = next((each for each in others if each.paths[-1] == blamed.path), FileChange([blamed.path]))
        others = [each for each in others if each is not change]
    clues = _of_changes(folder, root, [change, *others])
    close = change.after[max(0, at - 1 - _NEIGHBOURS) : at + _NEIGHBOURS]
    code, added = lines[number - 1], set(clues.lines)
    clues = replace(
        clues,
        sort="line",
        paths=_stored(root, [*change.paths, path]),
        line=digest if (digest := distinctive_digest(code)) in added else "",
        neighbours=tuple(each for each in _digests(close) if each in added),
    )
    topic = " ".join((code, file.stem, commit.subject if commit else " ".join(close)))
    folders = (folder, file.parent, root)
    return Question(_of_commit(clues, commit) if commit else clues, folders, [commit] if commit else [], code, topic)


def _of_changes(folder: Path, root: Path, changes: Sequence[FileChange]) -> Clues:
    """A line that the files had before was moved or repeated, and says nothing of who made the change."""
    old = {line.strip() for change in changes for line in change.before}
    added = (line for change in changes for line in change.after if line.strip() not in old)
    paths = _stored(root, (path for change in changes for path in change.paths))
    return Clues(folder=str(folder), sort="commit", other_paths=paths, lines=_digests(added))


def _of_commit(clues: Clues, commit: Commit) -> Clues:
    """A squash lists the subjects, and at times the hashes, of the commits that it joins."""
    hashes = re.findall(r"(?m)(?:^commit|cherry picked from commit) ([0-9a-f]{40,64})\b", commit.body)
    listed = (line.strip().removeprefix("* ") for line in commit.body.splitlines())
    return replace(
        clues,
        hashes=(commit.hash, *hashes)[:MOST_CLUES],
        subjects=_long_subjects((commit.subject, *listed)),
        short_subjects=(subject_digest(commit.subject),),
        authored_at_ms=min(max(0, commit.authored_at_ms), LAST_MS),
        committed_at_ms=min(max(0, commit.authored_at_ms, commit.committed_at_ms), LAST_MS),
    )


def _long_subjects(subjects: Iterable[str]) -> tuple[str, ...]:
    return tuple(subject_digest(each) for each in subjects if len(each.split()) >= _SUBJECT_WORDS)[:MOST_CLUES]


def _digests(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(distinctive_digest, lines))))[:MOST_LINES]


def _number_before(change: FileChange, number: int) -> int | None:
    """Return the number that a line had before the change, or None if it is new."""
    before, after = (["".join(line.split()) for line in lines] for lines in (change.before, change.after))
    if before[:number] == after[:number]:
        return number
    blocks = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    return next((old + number - new for old, new, size in blocks if new < number <= new + size), None)


def _repository(folder: Path) -> Repository:
    """Return the nearest repository, which may be a submodule."""
    repository = next(filter(None, map(repository_at, (folder, *folder.parents))), None)
    if repository is None:
        raise InputError(f"{one_line(str(folder), 200)} is not in a git repository. Run `why` inside one.")
    if repository.error:
        raise GitError(repository.error)
    return repository


def _locate(folder: Path, name: str) -> tuple[Path, Path, str]:
    """Return a file, its repository's root, and its path from there."""
    file = Path(os.path.realpath(folder / name))
    root = _repository(file.parent).worktree if not os.path.isdir(file) else file  # noqa: PTH112 (odd names raise)
    if root == file:
        raise InputError(f"{one_line(name, 200)} is a folder. {_FORMS}")
    return file, root, file.relative_to(root).as_posix()


def _stored(root: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """Return paths as turns hold them: those of a submodule start at the repository around it."""
    outer = repository_around(root)
    prefix = root.relative_to(outer.worktree) if outer else Path()
    return tuple(dict.fromkeys((prefix / path).as_posix() for path in paths))[:MOST_CLUES]


def _read_lines(file: Path, name: str) -> list[str]:
    if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise NotFoundError(f"There is no file {one_line(name, 200)}. Give its path from the working folder.")
    try:
        return _split(file.read_bytes().decode(errors="replace"))
    except OSError as error:
        raise InputError(f"{one_line(name, 200)} cannot be read ({error.strerror}). Check its rights.") from None


def _split(text: str) -> list[str]:
    """Split lines as git counts them: only at line feeds."""
    return text.removesuffix("\n").split("\n") if text else []
