"""What a record says of the work, beside its messages, in one form for all clients. None of it is redacted yet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from betterdb.core.decoding import Json

PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_PATCH_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Edit:
    path: str
    new: str
    old: str | None = None
    """What `new` replaces. None if the whole file is written."""


@dataclass(frozen=True)
class Call:
    """The arguments of a tool call. They count only if the same record gives an action with this `call`."""

    call: str
    command: str = ""
    description: str = ""
    edits: tuple[Edit, ...] = ()
    number: int = 0
    """For a client whose calls have no ids: which of the record's actions it is."""


@dataclass(frozen=True)
class Result:
    call: str
    output: str = ""
    has_succeeded: bool | None = True
    """None if the transcript does not say."""
    former_text: str = ""
    """What a file held before it was written whole."""


@dataclass(frozen=True)
class Note:
    """An annotation that the client wrote itself."""

    sort: str
    text: str
    key: str = ""
    time: object = None


Work = Call | Result | Note


def call_of(call: str, given: Json, number: int = 0) -> Call:
    """Read a call from the argument names that Claude Code, Gemini and Cursor share."""
    path = _text(given, "file_path", "notebook_path", "path", "target_notebook")
    parts = given["edits"] if isinstance(given.get("edits"), list) else [given]
    edits = [
        Edit(path, _text(part, "new_string", "new_source"), _text(part, "old_string"))
        for part in parts
        if "new_string" in part or "new_source" in part
    ]
    if content := _text(given, "content", "contents"):
        edits.append(Edit(path, content))
    return Call(call, _text(given, "command"), _text(given, "description"), tuple(edits) if path else (), number)


def patch_paths(patch: str) -> tuple[str, ...]:
    """Return the paths that a patch in the format of `apply_patch` names."""
    return tuple(path.strip() for path in PATCHED_FILE.findall(patch))


def patch_edits(patch: str) -> Iterator[Edit]:
    """Read the edits of a patch in the format of `apply_patch`."""
    parts = _PATCH_SECTION.split(patch)[1:]
    for verb, path, moved_to, body in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
        if verb == "Add":
            yield Edit(path.strip(), _side(body, "+"))
        elif verb == "Update":
            yield from diff_edits((moved_to or path).strip(), body)


def diff_edits(path: str, diff: str) -> Iterator[Edit]:
    """Read one file's hunks."""
    hunks = _HUNK.split(diff)
    for hunk in hunks[1:] if diff.startswith(("--- ", "diff ")) else hunks:
        if (new := _side(hunk, "+")) != (old := _side(hunk, "-")):
            yield Edit(path, new, old)


def _side(hunk: str, sign: str) -> str:
    return "\n".join(line[1:] for line in hunk.splitlines() if line[:1] in (sign, " ", ""))


def _text(given: Json, *names: str) -> str:
    return next((given[name] for name in names if isinstance(given.get(name), str)), "")
