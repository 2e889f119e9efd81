"""OpenCode's conversations, from the records that `database.py` gives.

A fork copies its parent's messages with their times but under new ids, and version 1 does not record the parent. So a
message is known by its time and by the conversation's first prompt, which all forks share.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from betterdb.clients.formats import (
    Message,
    TranscriptFormat,
    TranscriptState,
    answers,
    calls_our_skill,
    is_our_call,
    text_of,
    todo_list,
)
from betterdb.clients.installers.documents import nested
from betterdb.clients.opencode.database import DATABASE
from betterdb.clients.work import Call, Edit, Note, Result, Work, patch_edits, patch_paths
from betterdb.core import annotations
from betterdb.core.decoding import Json
from betterdb.core.ids import derive_id
from betterdb.core.strings import printable
from betterdb.core.times import MINUTE_MS, parse_time
from betterdb.text.outcomes import may_hide_failure, shows_failure

_KEY = "betterdb:key"
_ABANDONED_MS = 60 * MINUTE_MS
_SHELLS = {"bash", "shell"}
_EDITORS = {"edit", "multiedit", "write"}
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"
_EXIT_LINE = re.compile(r"^Exited with code -?\d+$", re.MULTILINE)
_REFUSALS = ("The user rejected", "The user dismissed", "The user has specified a rule", "Tool execution aborted")
_FEEDBACK = "with the following feedback: "


def _replay(records: Iterator[Json]) -> Iterator[Json]:
    """Give each message its key, and stop at a reply that is still being written: its row changes until it ends."""
    header, *messages = records
    first = next((each for each in messages if each["type"] == "user" and text_of(each.get("text")).strip()), {})
    opening, seen = derive_id(nested(first, "time", "created"), *text_of(first.get("text")).split()), Counter[str]()
    # The title is made from the first prompt, which may name what to forget.
    yield header | {"title": ""} if _is_for_our_skill(first) else header
    waiting: list[Json] = []
    for record in messages:
        kind, created = record["type"], nested(record, "time", "created")
        key = derive_id(opening, kind, created)
        seen[key] += 1
        if kind == "assistant":  # the reply before it is over, if only by a crash
            yield from waiting
            waiting = []
        waiting.append(record | {_KEY: f"{key}:{seen[key]}"})
        if not _is_being_written(waiting[0]):
            yield waiting.pop()


def _is_for_our_skill(prompt: Json) -> bool:
    """Version 1 puts a skill's text in the prompt, and version 2 attaches the skill."""
    skills = prompt["skills"] if isinstance(prompt.get("skills"), list) else ()
    return any(map(calls_our_skill, (text_of(prompt.get("text")), *(f"/{nested(each, 'name')}" for each in skills))))


def _is_being_written(record: Json) -> bool:
    if record["type"] != "assistant" or nested(record, "time", "completed") or record.get("error"):
        return False
    return time.time() * 1000 - (parse_time(nested(record, "time", "created")) or 0) < _ABANDONED_MS


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    kind = record["type"]
    if kind == "session":
        state.session_id, state.layout, state.folder = record["top_id"], record["layout"], text_of(record["directory"])
        state.is_subagent = record["top_id"] != record["id"]
        state.ancestors = [record["top_id"]] if state.is_subagent else []
        state.is_headless = record["is_headless"]
    elif kind == "user":
        if not state.is_subagent:
            state.is_headless = record["is_headless"]
        text = text_of(record.get("text")).removeprefix(_SUBAGENT_PREAMBLE)
        prompt = state.prompt("" if _is_for_our_skill(record) else text, record["time"]["created"])
        yield msgspec.structs.replace(prompt, key=record[_KEY])
    elif kind == "assistant":
        # It is dated by its end, so that none of it is kept if memory was paused while it was written.
        ended = record["time"].get("completed") or record["time"]["created"]
        for key, part in _parts(record):
            said = [Message(role="assistant", text=part["text"])] if part["type"] == "text" else _from_call(part, key)
            for message in said:
                yield msgspec.structs.replace(message, key=f"{key}:{message.role}", time=ended)


def _parts(record: Json) -> Iterator[tuple[str, Json]]:
    """Yield a reply's texts and tool calls, each with its key."""
    parts = (each for each in record["content"] if each["type"] == "tool" or (each["type"] == "text" and each["text"]))
    return ((f"{record[_KEY]}:{number}", part) for number, part in enumerate(parts))


def _from_call(part: Json, call: str) -> Iterator[Message]:
    tool, state, given = str(part["name"]), part["state"], _arguments(part)
    command, path = text_of(given.get("command")), _path(given)
    output, status = _outcome(state)
    if is_our_call(tool, command):
        return
    if tool in _SHELLS:
        yield Message(role="action", text=command, tool=tool, call=call)
    elif files := patch_paths(text_of(given.get("patchText"))):
        yield Message(role="action", text="", tool=tool, call=call, files=files, changes_files=True)
    elif path and tool in (*_EDITORS, "read"):
        yield Message(role="action", text="", tool=tool, call=call, files=(path,), changes_files=tool in _EDITORS)
    else:
        if tool == "todowrite" and state["status"] == "completed":
            yield todo_list(given["todos"], "content", tool)
        elif tool == "question" and (picked := nested(state, "metadata", "answers")):
            asked = (text_of(each.get("question")) for each in given["questions"])
            yield answers(zip(asked, (", ".join(each) for each in picked), strict=False))
        return
    if state["status"] == "error" and output.startswith(_REFUSALS):
        # A refusal is no error, but the reason that the user gave for it is a correction.
        yield Message(role="user", text=output.partition(_FEEDBACK)[2])
    elif status:
        yield Message(role="error", text=f"Exit code {status}\n{output}", call=call)
    elif state["status"] == "error" or (may_hide_failure(command) and shows_failure(printable(output))):
        yield Message(role="error", text=output, call=call)


def _arguments(part: Json) -> Json:
    """Return a call's arguments. One that was cut off while they came has only their text."""
    return given if isinstance(given := part["state"].get("input"), dict) else {}


def _path(given: Json) -> str:
    return text_of(given.get("filePath") or given.get("path"))


def _outcome(state: Json) -> tuple[str, int | None]:
    """Return what a tool printed, and its exit status if it has one."""
    output = text_of(nested(state, "error", "message") or state.get("content"))
    return _EXIT_LINE.sub("", output), nested(state, "metadata", "exit")


def _work(record: Json, state: TranscriptState) -> Iterator[Work]:
    kind = record["type"]
    if kind == "session" and not _UNTITLED.match(title := text_of(record["title"])):
        yield Note(annotations.TITLE, title)
    elif kind == "compaction" and record.get("status", "completed") == "completed":
        yield Note(annotations.SUMMARY, text_of(record["summary"]), record[_KEY], record["time"]["created"])
    elif kind == "assistant":
        for call, part in _parts(record):
            if part["type"] == "tool":
                given, (output, status) = _arguments(part), _outcome(part["state"])
                yield Call(call, text_of(given.get("command")), text_of(given.get("description")), tuple(_edits(given)))
                yield Result(call, output, part["state"]["status"] == "completed" and not status)


def _edits(given: Json) -> Iterator[Edit]:
    yield from patch_edits(text_of(given.get("patchText")))
    if path := _path(given):
        if "content" in given:
            yield Edit(path, text_of(given["content"]))
        for each in given.get("edits") or [given]:
            if "newString" in each:
                yield Edit(path, text_of(each["newString"]), text_of(each.get("oldString")))


def _transcripts_of(transcript: Path, session_id: str) -> list[Path]:
    return [transcript.parent / session_id]


FORMAT = TranscriptFormat(
    "opencode",
    lambda record: False,  # it has no files
    _messages,
    database=DATABASE,
    replay=_replay,
    transcripts_of=_transcripts_of,
    removes_taken_back=True,
    work=_work,
)
