"""Gemini CLI's chats: one JSON document in older versions, and since then a log of changes."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from betterdb.clients.formats import Message, TranscriptFormat, TranscriptState, is_our_call, text_of, todo_list
from betterdb.core.decoding import Json
from betterdb.core.strings import cut_blocks

_HOOK_CONTEXT = (re.compile("<hook_context>"), re.compile("</hook_context>"))
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\s+- (.+)")
_NOISE = ("<session_context>", "<state_snapshot>", "System: ")
_ATTACHED_FILES = "--- Content from referenced files ---"
FAILED_EXIT = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
SHELL_NOISE = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: .*)$\n?|^Output: ", re.MULTILINE)
_EDITORS = {"write_file", "replace"}


def _recognizes(record: Json) -> bool:
    return "sessionId" in record and "projectHash" in record


def _replay(records: Iterator[Json]) -> list[Json]:
    """Return the last copy of each message, in the order of first appearance. It is written again as it grows.

    What was rewound or compressed away stays: it was said, and we may have stored it already.
    """
    standing: dict[str, Json] = {}
    for record in records:
        changes = record.get("$set")
        listed = (changes if isinstance(changes, dict) else record).get("messages")
        if _recognizes(record):
            standing.setdefault("", record | {"messages": None})
        elif "id" in record:
            standing[str(record["id"])] = record
        # Once talk has begun, a list that is set repeats it, or sums it up.
        if isinstance(listed, list) and len(standing) <= 1:
            standing |= {str(each.get("id", n)): each for n, each in enumerate(listed) if isinstance(each, dict)}
    return list(standing.values())


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    if _recognizes(record):
        state.session_id = text_of(record["sessionId"])
        state.is_subagent = record.get("kind") == "subagent"
    elif record.get("type") in ("user", "gemini"):
        read = _from_user if record["type"] == "user" else _from_model
        for message in read(record, state):
            key = f"{record['id']}:{message.role}:{message.call}"
            yield msgspec.structs.replace(message, key=key, time=record.get("timestamp"))


def _from_user(record: Json, state: TranscriptState) -> Iterator[Message]:
    # `displayContent` is what was typed, where `content` is what a command or an @file expanded to.
    text = cut_blocks(text_of(record.get("displayContent") or record["content"]), *_HOOK_CONTEXT).strip()
    if text.startswith("<session_context>") and (workspace := _WORKSPACE.search(text)):
        state.folder = state.folder or workspace[1]
    if not text.startswith(_NOISE):
        yield state.prompt(text.partition(_ATTACHED_FILES)[0])


def _from_model(record: Json, state: TranscriptState) -> Iterator[Message]:
    yield Message(role="assistant", text=text_of(record.get("content")))
    for number, call in enumerate(record.get("toolCalls") or ()):
        if call.get("status") in ("success", "error"):
            yield from _from_call(call, f"{record['id']}:{number}")


def _from_call(call: Json, id: str) -> Iterator[Message]:
    tool, given = str(call["name"]), call.get("args") or {}
    command = given.get("command")
    if is_our_call(tool, command):
        return
    if isinstance(command, str):
        yield Message(role="action", text=command, tool=tool, call=id)
    elif isinstance(path := given.get("file_path") or given.get("absolute_path"), str):
        yield Message(role="action", text="", tool=tool, call=id, files=(path,), changes_files=tool in _EDITORS)
    elif tool == "write_todos" and call["status"] == "success":
        yield msgspec.structs.replace(todo_list(given["todos"], "description", tool), call=id)
    output = cut_blocks(_output(call), *_HOOK_CONTEXT)
    # A command that fails still counts as a call that succeeded.
    if call["status"] == "error" or (command and FAILED_EXIT.search(output)):
        yield Message(role="error", text=SHELL_NOISE.sub("", output), call=id)


def _output(call: Json) -> str:
    parts = call.get("result")
    if not isinstance(parts, list):
        return text_of(parts)
    responses = (part["functionResponse"].get("response") or {} for part in parts if "functionResponse" in part)
    return "\n".join(text_of(response.get("error") or response.get("output")) for response in responses)


def _folder_of(transcript: Path, callers_folder: str) -> str:
    """Find the folder of a chat in `tmp/NAME/chats`. NAME has a marker, or in older versions is the path's digest."""
    project = next((parent.parent for parent in transcript.parents[:2] if parent.name == "chats"), None)
    if project is None:
        return ""
    candidates = [callers_folder]
    with contextlib.suppress(OSError):
        return (project / ".project_root").read_text("utf-8", "replace").strip()
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        candidates += msgspec.json.decode((project.parent.parent / "projects.json").read_bytes())["projects"]
    if not re.fullmatch("[0-9a-f]{64}", project.name):
        return ""
    matching = (each for each in candidates if hashlib.sha256(each.encode()).hexdigest() == project.name)
    # An unknown folder is still not the caller's, so it gets a project of its own.
    return next(matching, f"/gemini-{project.name[:8]}")


FORMAT = TranscriptFormat("gemini", _recognizes, _messages, replay=_replay, folder_of=_folder_of)
