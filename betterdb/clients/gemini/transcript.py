"""Gemini CLI's chats: one JSON document in older versions, and since then a log of changes."""

import contextlib
import glob
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from betterdb.clients.formats import (
    Message,
    TranscriptFormat,
    TranscriptState,
    answers,
    is_our_call,
    text_of,
    todo_list,
)
from betterdb.clients.gemini.replay import (
    ATTACHED_FILES,
    HOOK_CONTEXT,
    IS_COPY,
    IS_TAKEN_BACK,
    MAY_BE_COPY,
    is_header,
    replay,
)
from betterdb.clients.work import Note, Result, Work, call_of
from betterdb.core import annotations
from betterdb.core.decoding import Json, decode_json
from betterdb.core.strings import cut_blocks

_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\s+- (.+)")
_NOISE = ("<session_context>", "<state_snapshot>", "System: ")
FAILED_EXIT = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
SHELL_NOISE = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: .*)$\n?|^Output: ", re.MULTILINE)
_EDITORS = {"write_file", "replace"}


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    if is_header(record):
        state.session_id = state.lineage = text_of(record["sessionId"])
        state.is_subagent = record.get("kind") == "subagent"
        folder = Path(state.path).parent
        state.ancestors = [folder.name] if state.is_subagent and folder.parent.name == "chats" else []
    elif record.get("type") in ("user", "gemini"):
        read = _from_user if record["type"] == "user" else _from_model
        for message in read(record, state):
            yield msgspec.structs.replace(
                message,
                key=f"{record['id']}:{message.role}:{message.call}",
                time=record.get("timestamp"),
                is_left_out=message.is_left_out if message.call else bool(record.get(IS_COPY)),
                may_be_copy=bool(record.get(MAY_BE_COPY)) and not state.ancestors,
                is_taken_back=bool(record.get(IS_TAKEN_BACK)),
            )


def _from_user(record: Json, state: TranscriptState) -> Iterator[Message]:
    # `displayContent` is what was typed, where `content` is what a command or an @file expanded to.
    text = cut_blocks(text_of(record.get("displayContent") or record["content"]), *HOOK_CONTEXT).strip()
    if text.startswith("<session_context>") and (workspace := _WORKSPACE.search(text)):
        state.folder = state.folder or workspace[1]
    if not text.startswith(_NOISE):
        yield state.prompt(text.partition(ATTACHED_FILES)[0])


def _from_model(record: Json, state: TranscriptState) -> Iterator[Message]:
    yield Message(role="assistant", text=text_of(record.get("content")))
    for number, call in enumerate(record.get("toolCalls") or ()):
        if call.get("status") in ("success", "error"):
            for message in _from_call(call, f"{record['id']}:{number}"):
                yield msgspec.structs.replace(message, is_left_out=bool(call.get(IS_COPY)))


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
    output = cut_blocks(_output(call), *HOOK_CONTEXT)
    if tool == "ask_user" and call["status"] == "success":
        yield msgspec.structs.replace(_answers(given.get("questions") or [], output), call=id)
    # A command that fails still counts as a call that succeeded.
    if call["status"] == "error" or (command and FAILED_EXIT.search(output)):
        yield Message(role="error", text=SHELL_NOISE.sub("", output), call=id)


def _work(record: Json, state: TranscriptState) -> Iterator[Work]:
    if is_header(record):
        yield Note(annotations.TITLE, text_of(record.get("summary")))
    for number, call in enumerate(record.get("toolCalls") or ()):
        id, output = f"{record['id']}:{number}", SHELL_NOISE.sub("", _output(call))
        shown = call["resultDisplay"] if isinstance(call.get("resultDisplay"), dict) else {}
        has_succeeded = call.get("status") == "success" and not FAILED_EXIT.search(output)
        yield call_of(id, call.get("args") or {})
        yield Result(id, output, has_succeeded, text_of(shown.get("originalContent")))


def _answers(questions: list[Json], output: str) -> Message:
    """Read the answers, which are listed by their question's number."""
    reply = decode_json(SHELL_NOISE.sub("", output).encode(errors="replace"))
    given = reply.get("answers", {}) if isinstance(reply, dict) else {}
    return answers((text_of(each.get("question")), text_of(given.get(str(n)))) for n, each in enumerate(questions))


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


def _transcripts_of(transcript: Path, session_id: str) -> list[Path]:
    return sorted(transcript.parent.parent.glob(f"session-*-{glob.escape(session_id[:8])}.json*"))


FORMAT = TranscriptFormat(
    "gemini", is_header, _messages, replay=replay, folder_of=_folder_of, transcripts_of=_transcripts_of, work=_work
)
