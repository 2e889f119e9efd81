"""`why` for the search box: it tells a file, a line, a commit or an issue from ordinary words."""

import os
import re
from pathlib import Path

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.base import InProject, QueryText
from betterdb.core.operations.why import Clues, Why
from betterdb.recall.clues import Question, question_for
from betterdb.service.context import Context
from betterdb.service.handlers.why import answer
from betterdb.text import fingerprints

_LINE = re.compile(r"(.+?):\d{1,9}(?::\d+)?")
_COMMIT = re.compile(r"(?=.*\d)[0-9a-f]{7,64}")
_PATH = re.compile(r"[^\s:]*[/.][^\s:]*\w")


class TraceRequest(InProject, frozen=True, kw_only=True):
    query: QueryText


def why(context: Context, request: TraceRequest, owner: str) -> Why | None:
    """Trace the query in the project's folder, or return None if it is no target."""
    folder, target = Path(request.folder), request.query.strip()
    line = _LINE.fullmatch(target)
    name = line[1] if line else target
    reference = None if " " in target else fingerprints.parse_reference(target)
    is_named = bool(reference or _COMMIT.fullmatch(target))
    if not target.isprintable() or not (is_named or _PATH.fullmatch(name) or os.path.isfile(folder / name)):  # noqa: PTH113
        return None
    if folder == Path("/"):
        if is_named or line:
            raise InputError("Choose a project that has a folder to see the conversations behind this.")
        return None
    if not Path(os.path.realpath(folder / name)).is_relative_to(
        folder.resolve()
    ):  # the page reads no file outside a project
        return None
    try:
        if folder.is_dir():
            return answer(context, target, question_for(folder.resolve(), target))
    except (InputError, NotFoundError):
        if is_named or line:
            raise
        return None  # a word such as node.js only looked like a file
    found = answer(context, target, Question(_without_git(folder, name, reference), (folder,), topic=Path(name).stem))
    return found if found.conversations else None


def _without_git(folder: Path, name: str, reference: tuple[str, str] | None) -> Clues:
    """Return what a target says by itself, for a project whose folder is gone or on another machine."""
    if reference:
        spellings = {"", reference[0] or fingerprints.ANY_REPOSITORY}
        digests = tuple(fingerprints.reference_digest(each, reference[1]) for each in spellings)
        return Clues(folder=str(folder), sort="reference", references=digests)
    if _COMMIT.fullmatch(name):
        return Clues(folder=str(folder), sort="commit", hashes=(name,))
    return Clues(folder=str(folder), sort="file", paths=(name,))
