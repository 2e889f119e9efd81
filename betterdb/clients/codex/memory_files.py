"""Codex's own memory: task groups in `memories/MEMORY.md`, and the user's preferences in `memory_summary.md`.

The other files there are the raw material of those two.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from betterdb.clients.memory_files import Entry, MemoryFormat, with_heading
from betterdb.core.kinds import Kind
from betterdb.core.times import parse_time
from betterdb.text.notes import items_in, split_front_matter

_SUMMARY = "memory_summary.md"
_SECTIONS: dict[str, Kind] = {"user preferences": "pattern", "reusable knowledge": "decision", "failures": "warning"}
_GROUP = re.compile(r"^(?=# )", re.MULTILINE)
_APPLIES_TO = re.compile(r"^applies_to:([^;\n]*)", re.MULTILINE)
_CWD = re.compile(r"\(cwd=([^,\n]*)")
_PATH = re.compile(r"(?:^|[\s=`\"?\\])((?:~?/|[A-Za-z]:[\\/]).*?)(?=[,`\"]| and | or | plus | \(|\s*$)")
_THREAD = re.compile(r"thread_id=([\w-]+)")
_UPDATED = re.compile(r"updated_at=([^\s,)]+)")
_TASK_REFERENCE = re.compile(r"\s*\[Task \d+\]")
_NO_FACT = re.compile(r"(?:scope|applies_to|Related skill):|v\d+$")
_TASK = re.compile(r"Task \d|keywords$|rollout_summary_files$")


def _root_of(transcript: Path) -> Path | None:
    return next((each.parent for each in transcript.parents if each.name in ("sessions", "archived_sessions")), None)


def _files_in(root: Path) -> list[Path]:
    return [file for name in ("MEMORY.md", _SUMMARY) if (file := root / "memories" / name).is_file()]


def _entries(root: Path, file: Path, text: str) -> Iterator[Entry]:
    _, body = split_front_matter(text)
    if file.name == _SUMMARY:
        preferences = (item for item in items_in(body) if _kind_under(item.headings) == "pattern")
        yield from (Entry(item.text, (), "pattern", is_everywhere=True) for item in preferences)
    else:
        for group in _GROUP.split(body):
            yield from _of_group(group)


def _of_group(group: str) -> Iterator[Entry]:
    folders = _paths(_APPLIES_TO.findall(group)) or _paths(_CWD.findall(group))
    threads = tuple(dict.fromkeys(_THREAD.findall(group)))
    times_ms = tuple(filter(None, map(parse_time, _UPDATED.findall(group))))
    for item in items_in(group):
        kind = _kind_under(item.headings)
        if not _NO_FACT.match(item.text) and (kind or not any(map(_TASK.match, item.headings))):
            text = _TASK_REFERENCE.sub("", item.text if kind else with_heading(item)).removeprefix("Task Group: ")
            yield Entry(text, folders, kind or "decision", session_ids=threads, times_ms=times_ms)


def _paths(values: list[str]) -> tuple[str, ...]:
    paths = (path for value in values for path in _PATH.findall(value))
    return tuple(dict.fromkeys(str(Path.home() / path[2:]) if path.startswith("~/") else path for path in paths))


def _kind_under(headings: tuple[str, ...]) -> Kind | None:
    titles = [heading.casefold() for heading in headings]
    return next((kind for start, kind in _SECTIONS.items() if any(each.startswith(start) for each in titles)), None)


MEMORY_FORMAT = MemoryFormat(_root_of, _files_in, _entries)
