"""Copilot CLI's `events.jsonl`. A fork repeats its parent's events under their ids, and a rewind cuts the file short.

Subagents' events stand in the same file. Their commands and edits are kept, and their talk is not.
"""

import re
from collections.abc import Iterator

import msgspec

from betterdb.clients.copilot import EXIT_STATUS
from betterdb.clients.formats import Message, TranscriptFormat, TranscriptState, is_our_call, text_of
from betterdb.clients.installers.documents import nested
from betterdb.clients.work import Call, Edit, Note, Result, Work, patch_edits, patch_paths
from betterdb.core import annotations
from betterdb.core.decoding import Json
from betterdb.git.repository import normalize_remote
from betterdb.host.json_lines import Line
from betterdb.text.outcomes import may_hide_failure, shows_failure

_KINDS = ("session.", "user.", "assistant.", "tool.")
_SHELLS = {"bash", "powershell"}
_EDITORS = {"create", "edit", "str_replace", "insert"}
_SUMMING_UP = {"exit_plan_mode", "task_complete"}
_QUESTION_TOOL = "ask_user"
_ANSWERED = re.compile(r"User (?:selected|responded):\s*")
_REFUSALS = {"denied", "rejected"}
_FEEDBACK = "User feedback: "
_FROM_HOOKS = re.compile(r'\s*Tool "[^"\n]+" \w+\. Additional guidance from ')
_HEADLESS = "You are running in non-interactive mode"
_SYSTEM_PROMPT = "betterdb:system"


def _recognizes(record: Json) -> bool:
    return str(record.get("type")).startswith(_KINDS) and isinstance(record.get("data"), dict) and "id" in record


def _with_system_prompts(lines: Iterator[Line]) -> Iterator[Line]:
    """Add to a prompt the system prompt that follows it if that has changed. Nothing else shows `copilot -p`."""
    held: list[Line] = []
    for line in lines:
        record = line.record or {}
        kind = "" if record.get("agentId") else str(record.get("type"))
        if held and kind == "system.message":
            held[0] = held[0]._replace(record={**(held[0].record or {}), _SYSTEM_PROMPT: record.get("data")})
        if kind.startswith(("system.message", "user.message", "assistant.", "tool.")):
            yield from held
            held = []
        if held or kind == "user.message":
            held.append(line)
        else:
            yield line
    yield from held


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    kind = record["type"]
    if system_prompt := text_of(nested(record, _SYSTEM_PROMPT, "content")):
        state.is_headless = _HEADLESS in system_prompt.partition("\n")[0]  # later lines quote the user's instructions
    if kind in ("session.start", "session.resume", "session.context_changed"):
        _update_state(record["data"], state)
    elif message := _message(kind, record, state):
        yield msgspec.structs.replace(message, key=f"{record['id']}:{message.role}", time=record.get("timestamp"))


def _update_state(data: Json, state: TranscriptState) -> None:
    context = data.get("context") or data
    state.session_id = state.session_id or text_of(data.get("sessionId"))
    if folder := text_of(context.get("cwd")):
        if not state.folder and context.get("repository") and context.get("hostType") == "github":
            host = context.get("repositoryHost") or "github.com"
            state.remote = normalize_remote(f"https://{host}/{context['repository']}")
        state.folder, state.current_folder = state.folder or folder, folder
        state.branch, state.commit = text_of(context.get("branch")), text_of(context.get("headCommit"))


def _message(kind: str, record: Json, state: TranscriptState) -> Message | None:
    data = record.get("data") or {}
    if kind == "tool.execution_start":
        return _from_call(data, state)
    if kind == "tool.execution_complete":
        return _from_result(data, state)
    if record.get("agentId") or data.get("parentToolCallId"):
        return None
    if kind == "assistant.message":
        return Message(role="assistant", text=text_of(data.get("content")))
    is_typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
    # `content` is what was typed, and `transformedContent` what the model got, with what hooks added.
    return state.prompt(text_of(data["content"])) if kind == "user.message" and is_typed else None


def _from_call(data: Json, state: TranscriptState) -> Message | None:
    tool, call, given = str(data["toolName"]), str(data["toolCallId"]), _arguments(data)
    command, path = text_of(given.get("command")), text_of(given.get("path"))
    if is_our_call(tool, command):
        return None
    if tool in _SUMMING_UP:
        return Message(role="assistant", text=text_of(given.get("summary")), tool=tool)
    if tool == _QUESTION_TOOL:
        message = Message(role="assistant", text=text_of(given.get("question") or given.get("message")), tool=tool)
    elif tool in _SHELLS:
        if may_hide_failure(command):
            state.piped_calls = [*state.piped_calls, call]
        message = Message(role="action", text=command, tool=tool, call=call)
    elif tool == "apply_patch":
        files = patch_paths(text_of(given.get("input")))
        message = Message(role="action", text="", tool=tool, call=call, files=files, changes_files=True)
    elif path and tool in (*_EDITORS, "view", "str_replace_editor"):
        changes = (command or tool) in _EDITORS  # the last names its operation as `command`
        message = Message(role="action", text="", tool=tool, call=call, files=(path,), changes_files=changes)
    else:
        return None
    state.note_call(call, tool)
    return message


def _from_result(data: Json, state: TranscriptState) -> Message | None:
    call = str(data["toolCallId"])
    tool, is_piped = state.open_calls.pop(call, ""), call in state.piped_calls
    state.piped_calls = [other for other in state.piped_calls if other != call]
    output, status = _outcome(data)
    if not tool:
        return None
    if (data.get("error") or {}).get("code") in _REFUSALS:
        # A refusal is no error, but the reason that the user gave for it is a correction.
        return Message(role="user", text=output.partition(_FEEDBACK)[2])
    if tool == _QUESTION_TOOL:
        return Message(role="user", text=output[answered.end() :]) if (answered := _ANSWERED.match(output)) else None
    if tool in _SHELLS and status:
        return Message(role="error", text=f"Exit code {status}\n{output}", call=call)
    has_failed = data.get("success") is False or (is_piped and shows_failure(output))
    return Message(role="error", text=output, call=call) if has_failed else None


def _arguments(data: Json) -> Json:
    """Return a call's arguments. A patch may come as bare text."""
    given = data.get("arguments")
    return given if isinstance(given, dict) else {"input": given}


def _outcome(data: Json) -> tuple[str, int | None]:
    """Return what a tool printed, less what hooks added, and its exit status if it has one."""
    said = (data.get("result") or {}).get("content") or (data.get("error") or {}).get("message")
    output = _FROM_HOOKS.split(text_of(said), maxsplit=1)[0]
    statuses = EXIT_STATUS.findall(output)
    status = (data.get("shellExecution") or {}).get("exitCode", int(statuses[-1]) if statuses else None)
    return EXIT_STATUS.sub("", output), status


def _work(record: Json, state: TranscriptState) -> Iterator[Work]:
    kind, data = record["type"], record["data"]
    if kind == "session.compaction_complete" and not record.get("agentId"):
        yield Note(annotations.SUMMARY, text_of(data.get("summaryContent")), record["id"], record.get("timestamp"))
    elif kind == "tool.execution_start":
        given = {name: text_of(value) for name, value in _arguments(data).items()}
        command = given.get("command", "") if data["toolName"] in _SHELLS else ""
        yield Call(str(data["toolCallId"]), command, given.get("description", ""), tuple(_edits(given)))
    elif kind == "tool.execution_complete":
        output, status = _outcome(data)
        yield Result(str(data["toolCallId"]), output, data.get("success") is not False and not status)


def _edits(given: dict[str, str]) -> Iterator[Edit]:
    yield from patch_edits(given.get("input", ""))
    if "file_text" in given:
        yield Edit(given["path"], given["file_text"])
    elif "new_str" in given:
        yield Edit(given["path"], given["new_str"], given.get("old_str", ""))


FORMAT = TranscriptFormat(
    "copilot", _recognizes, _messages, look_ahead=_with_system_prompts, removes_taken_back=True, work=_work
)
