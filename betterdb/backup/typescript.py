"""Reads a store of the TypeScript BetterDB Memory, in both of its layouts. It sends only SCAN and HGETALL.

Nothing there says which model made a vector, so all is embedded anew. Ids come from the words, because that version
stores the same summary at every stop, and again when it migrates.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from betterdb.backup.reading import Imported, ImportedMemory
from betterdb.core import limits
from betterdb.core.decoding import decode_json
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.kinds import Kind
from betterdb.core.records import Memory
from betterdb.core.redaction import redact
from betterdb.core.strings import shorten
from betterdb.core.times import parse_time
from betterdb.memories.remembering import saved_id
from betterdb.store.catalog import Project
from betterdb.store.database import Database
from betterdb.store.typescript import typescript_hashes

_FACT = re.compile(r"\[(decision|pattern|warning)\] (.+)", re.DOTALL)
_FAILED = "Session recorded — summary unavailable"
_TOPICS: dict[str, Kind] = {"decision": "decision", "pattern": "pattern", "warning": "warning"}


class _Decision(msgspec.Struct):
    text: str = ""
    status: str = "done"


class _Problem(msgspec.Struct):
    problem: str = ""
    resolution: str = ""


class _Summary(msgspec.Struct, rename="camel"):
    one_line_summary: str = ""
    decisions: list[str | _Decision] = []
    patterns: list[str] = []
    problems_solved: list[_Problem] = []
    open_threads: list[str] = []
    files_changed: list[str] = []


def read_typescript(source: Database, owner: str, now_ms: int, report: Callable[[str], None]) -> Iterator[Imported]:
    memories: dict[str, Memory] = {}
    projects: dict[str, Project] = {}
    for key, fields in typescript_hashes(source):
        name = redact(fields.get("project") or fields.get("namespace") or "")[: limits.NAME_CHARS] or "unknown"
        project = projects.setdefault(name, Project(pk=derive_id(f"name:{name}"), name=name))
        try:
            found = list(_memories(fields, project.pk, owner, now_ms))
        except msgspec.ValidationError as error:
            report(f"{redact(key)} was passed over: {error}.")
            continue
        for memory in found:
            # Memories come before knowledge, which only repeats them with less. Of repeats, the first said stays.
            known = memories.get(memory.id)
            if known is None or ("fact" not in fields and memory.created_at_ms < known.created_at_ms):
                memories[memory.id] = memory
    if not projects:
        raise InputError("it holds no memories of the TypeScript version. Check the address and the database number")
    yield from projects.values()
    yield from map(ImportedMemory, sorted(memories.values(), key=lambda memory: (memory.project, memory.id)))


def _memories(fields: dict[str, str], project: str, owner: str, now_ms: int) -> Iterator[Memory]:
    source = _object(fields.get("source"))
    summary = msgspec.convert(_object(source.get("summary") or fields.get("summary")), _Summary)
    branch = str(source.get("branch") or fields.get("branch") or fields.get("threadId") or "")
    times = (source.get("timestamp"), *map(fields.get, ("timestamp", "created_at", "lastUpdated")))
    importance = next(filter(None, map(fields.get, ("importanceScore", "importance", "confidence"))), "")
    for kind, raw, tags in _texts(fields, summary, branch):
        if text := shorten(redact(raw), limits.MEMORY_CHARS):
            yield Memory(
                id=saved_id(owner, project, kind, text),
                kind=kind,
                text=text,
                project=project,
                owner=owner,
                # With no time it counts as old, so that a forget holds against the next import.
                created_at_ms=next((ms for time in times if time and (ms := parse_time(time))), 0),
                stored_at_ms=now_ms,
                tags=tuple(dict.fromkeys(filter(None, map(redact, tags))))[: limits.TAGS],
                importance=_fraction(importance),
                client="typescript",
                branch="" if branch in ("manual", "claude-md", "unknown") else redact(branch),
                files=tuple(map(redact, summary.files_changed)),
            )


def _texts(fields: dict[str, str], summary: _Summary, branch: str) -> Iterator[tuple[Kind, str, list[str]]]:
    """Yield each memory's kind, text and tags. A sentence goes into only one, so that forgetting that one is enough."""
    gist = summary.one_line_summary or fields.get("oneLineSummary") or fields.get("content", "")
    tags = fields.get("tags", "").split(",")
    if "fact" in fields:
        topic = fields.get("topic", "")
        yield _TOPICS.get(topic, "pattern"), fields["fact"], [topic]
    elif branch == "manual" and (fact := _FACT.fullmatch(gist)):
        yield _TOPICS[fact[1]], fact[2], tags
    elif branch == "claude-md":
        yield "doc", max([gist, *summary.patterns, *_decided(summary)], key=len), tags
    else:
        decisions = (each for each in summary.decisions if isinstance(each, _Decision) and each.status != "done")
        lines = [
            *([] if gist == _FAILED else [gist]),
            *(f"- [{each.status}] {each.text}" for each in decisions),
            *(f"- {each.problem} → {each.resolution}" for each in summary.problems_solved),
        ]
        yield "summary", "\n".join(lines), [*tags, *("problem" for _ in summary.problems_solved)]
        yield from (("decision", text, ["decision"]) for text in _decided(summary))
        yield from (("pattern", text, ["pattern"]) for text in summary.patterns)
        yield from (("thread", text, ["open-thread"]) for text in summary.open_threads)


def _decided(summary: _Summary) -> list[str]:
    decisions = (_Decision(each) if isinstance(each, str) else each for each in summary.decisions)
    return [each.text for each in decisions if each.status == "done"]


def _object(value: object) -> dict[str, Any]:
    value = decode_json(value.encode(errors="replace")) if isinstance(value, str) else value
    return {name: part for name, part in value.items() if part is not None} if isinstance(value, dict) else {}


def _fraction(text: str) -> float:
    try:
        return number if 0 <= (number := float(text)) <= 1 else 0.5
    except ValueError:
        return 0.5
