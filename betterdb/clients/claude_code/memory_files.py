"""Claude Code's own memory: `projects/<slug>/memory/`, with a file for each fact and the index MEMORY.md."""

import contextlib
import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from betterdb.clients.installers.documents import read_document
from betterdb.clients.memory_files import Entry, MemoryFormat, with_heading
from betterdb.core.decoding import decode_json
from betterdb.core.errors import InputError
from betterdb.core.kinds import Kind
from betterdb.core.times import parse_time
from betterdb.text.notes import items_in, split_front_matter
from betterdb.text.sentences import as_sentence

_INDEX_LINE = re.compile(r"\[[^\]]*\]\((?!\w+://)[^)]*\.md(?:#[^)]*)?\)|\[\[[^\]]+\]\]|`?[\w./-]+\.md`?\s*[-—–:]")
_WORD = re.compile(r"\w{4,}")
_KINDS: dict[str, Kind] = {"user": "pattern", "feedback": "pattern"}
_TRANSCRIPTS_READ = 10
_LINES_READ = 50
_SLUG_CHARS = 200
_WHOLE_FILE_CHARS = 1_500
_SAID_AGAIN = 0.6


def _root_of(transcript: Path) -> Path | None:
    return transcript.parent if transcript.parent.parent.name == "projects" else None


def _home_of(root: Path) -> Path:
    return root.parent.parent if root.parent.name == "projects" else root


def _files_in(root: Path) -> list[Path]:
    folders = list(root.glob("projects/*/memory" if root == _home_of(root) else "memory"))
    moved = _field(_home_of(root) / "settings.json", "autoMemoryDirectory")
    if os.path.isabs(moved := os.path.expanduser(moved)):  # noqa: PTH111, PTH117 (pathlib raises on odd names)
        folders.append(Path(moved))
    return [file for folder in folders for file in sorted(folder.rglob("*.md"))]


def _field(file: Path, name: str) -> str:
    with contextlib.suppress(InputError):
        return value if isinstance(value := read_document(file).get(name), str) else ""
    return ""


def _text_of(raw: bytes, name: str) -> str:
    record = decode_json(raw)
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def _entries(root: Path, file: Path, text: str) -> Iterator[Entry]:
    fields, body = split_front_matter(text)
    session_id, modified_ms = fields.get("originSessionId", ""), parse_time(fields.get("modified"))
    folder = _folder_of(_home_of(root), file, session_id)
    entry = Entry(
        text="",
        folders=(folder,) if folder else (),
        kind=_KINDS.get(fields.get("type", ""), "decision"),
        session_ids=(session_id,) if session_id else (),
        times_ms=(modified_ms,) if modified_ms else (),
    )
    items = [item for item in items_in(body) if not _INDEX_LINE.match(item.text)]
    if not fields or file.name == "MEMORY.md":
        yield from (entry._replace(text=with_heading(item)) for item in items)
    elif len(body) > _WHOLE_FILE_CHARS and len(items) > 1:
        subject = fields.get("description") or fields.get("name", "")
        yield from (entry._replace(text=f"{with_heading(item)} ({subject})".removesuffix(" ()")) for item in items)
    else:
        groups = (list(group) for _, group in itertools.groupby(items, key=lambda item: item.headings))
        parts = (part for first, *rest in groups for part in (with_heading(first), *(each.text for each in rest)))
        whole = _after_description(fields.get("description", ""), " ".join(map(as_sentence, parts)))
        yield entry._replace(text=whole, is_whole_file=True)


def _after_description(description: str, body: str) -> str:
    """Put the description first, unless the body says the same: without it, a body may not name its subject."""
    words = set(_WORD.findall(description.casefold()))
    is_said_again = body and len(words.intersection(_WORD.findall(body.casefold()))) >= _SAID_AGAIN * len(words)
    return body if is_said_again else f"{as_sentence(description)} {body}".strip()


def _folder_of(home: Path, file: Path, session_id: str) -> str:
    """Find the folder that a file is about. A slug cannot be reversed, so transcripts and the disk are asked."""
    recorded: list[str] = []
    if project := next((each for each in file.parents if each.parent == home / "projects"), None):
        recorded = _recorded_folders(sorted(project.glob("*.jsonl")))
        above = (str(each) for folder in recorded for each in (folder, *Path(folder).parents))
        named = (each for each in above if _slug(each) == project.name)
        if found := next(itertools.chain(named, _on_disk(Path("/"), project.name)), ""):
            return found
    recorded += _recorded_folders(home.glob(f"projects/*/{glob.escape(Path(session_id).name)}.jsonl"))
    return recorded[0] if recorded else ""


def _recorded_folders(transcripts: Iterable[Path]) -> list[str]:
    found: list[str] = []
    for transcript in itertools.islice(transcripts, _TRANSCRIPTS_READ):
        with contextlib.suppress(OSError), transcript.open("rb") as lines:
            folders = (_text_of(line, "cwd") for line in itertools.islice(lines, _LINES_READ))
            found += itertools.islice(filter(None, folders), 1)
    return found


def _slug(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", folder)[:_SLUG_CHARS]


def _on_disk(parent: Path, slug: str) -> Iterator[str]:
    """Yield the folders under `parent` that have this slug."""
    with contextlib.suppress(OSError):
        for child in sorted(parent.iterdir()):
            if (own := _slug(str(child))) == slug and child.is_dir():
                yield str(child)
            elif slug.startswith(f"{own}-") and len(own) < _SLUG_CHARS:
                yield from _on_disk(child, slug)


MEMORY_FORMAT = MemoryFormat(_root_of, _files_in, _entries)
