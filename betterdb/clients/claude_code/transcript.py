"""Claude Code's transcripts. The format is no public API, so records are taken by allow-list."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath

import msgspec

from betterdb.clients.claude_code.rewinds import PLAN_TOOL, follow_chain, taken_back
from betterdb.clients.claude_code.work import work
from betterdb.clients.formats import Message, TranscriptFormat, TranscriptState, is_our_call, text_of, todo_list
from betterdb.core.decoding import Json
from betterdb.core.strings import cut_blocks, printable
from betterdb.text.outcomes import may_hide_failure, shows_failure
from betterdb.text.tasks import TASK_ADDED, TASK_ENDED

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TASK_CREATED = re.compile(r"Task (#\d+) created successfully: (.+)")
_WRAPPER_NAMES = "system-reminder|system[-_]instruction|ide_opened_file|ide_selection|ide_diagnostics"
_WRAPPERS = (re.compile(f"<(?:{_WRAPPER_NAMES})>"), re.compile(f"</(?:{_WRAPPER_NAMES})>"))
_NOISE = (
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
    "Caveat: The messages below",
    "This session is being continued from a previous",
)
_REFUSALS = (
    "The user doesn't want to",
    "[Request interrupted",
    "Sibling tool call errored",
    "Claude requested permissions",
    "This command requires approval",
    "Permission to use",
)
_USER_SAID = re.compile(r"(?:the user said|reason for the rejection):\s*")
_ANSWERED = re.compile(r"(?:User has answered your questions|Your questions have been answered):\s*")
_TYPED_ANSWER = re.compile(r"The user (?:answered|responded):\s*")
_AFTER_ANSWER = re.compile(r"\.?\s+(?:You can now continue|Read the answers carefully)")
_QUESTION_TOOL = "AskUserQuestion"
_OTHERS_NAMES = "teammate-message|cross-session-message|agent-message|channel"
_OTHERS = (re.compile(rf"(?m)^[ \t]*<(?:{_OTHERS_NAMES})[\s>]"), re.compile(rf"</(?:{_OTHERS_NAMES})>|\Z"))
_NOT_THE_SPEAKERS = (
    "Another Claude session sent a message",
    "The user wants to clarify these questions",
    "[Workflow harness — user request]",
)
_WORKFLOW_PREAMBLE = re.compile(r"\[Workflow harness[^\]\n]{0,40}\](?:(?s:.{0,2000}?) follows:|.*)\n?")
_CLIENTS_NOTE = re.compile(r"(?m)^Note: The user['’]s next message may.*")
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}


class _Body(msgspec.Struct):
    content: str | list[Json] = ""
    model: str | None = None


class _Record(msgspec.Struct, rename="camel"):
    type: str
    uuid: str = ""
    timestamp: object = None
    session_id: str = ""
    cwd: str | None = None
    git_branch: str | None = None
    message: _Body | None = None
    attachment: Json | None = None
    origin: Json | None = None
    prompt_source: str | None = None
    entrypoint: str | None = None
    tool_denial_kind: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None


def _recognizes(record: Json) -> bool:
    if record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict):
        return True
    return "type" in record and not record.keys().isdisjoint(("sessionId", "leafUuid", "snapshot"))


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    follow_chain(record, state, is_prompt=_is_prompt(record))
    if record.get("type") not in ("user", "assistant", "attachment"):
        return
    line = msgspec.convert(record, _Record)
    _update_state(line, state)
    if state.is_noise or line.is_meta or line.is_compact_summary or line.is_api_error_message:
        return
    for number, block in enumerate(_blocks(line)):
        read = _from_assistant if line.type == "assistant" else _from_user
        if message := read(block, line, state):
            key = f"{line.uuid}:{number}" if line.uuid else ""
            yield msgspec.structs.replace(message, key=key, time=line.timestamp)


def _is_prompt(record: Json) -> bool:
    """Say whether a record holds words that the user typed to begin an exchange."""
    message, origin = record.get("message"), record.get("origin")
    if record.get("type") != "user" or not isinstance(message, dict) or not isinstance(origin, dict | None):
        return False
    is_clients = record.get("isMeta") or record.get("isCompactSummary") or record.get("promptSource") == "system"
    return not is_clients and _is_human(origin) and bool(typed_text(text_of(message.get("content"))))


def _update_state(line: _Record, state: TranscriptState) -> None:
    state.folder = state.folder or line.cwd or ""
    state.current_folder = line.cwd or state.current_folder
    state.branch = line.git_branch or state.branch
    if line.entrypoint:
        state.is_headless = line.entrypoint == "sdk-cli"
    if not state.session_id:
        # A resumed session may open with records that still carry the earlier session's id.
        stem = PurePath(state.path).stem
        state.session_id = stem if _UUID.fullmatch(stem) else line.session_id or stem
        state.is_subagent = bool(line.is_sidechain)
        state.ancestors = [state.session_id] if state.is_subagent else []
        if state.is_subagent and line.message:  # one that was given no task only primes the client's cache
            state.is_noise = line.type == "assistant" or text_of(line.message.content) == "Warmup"


def _blocks(line: _Record) -> list[Json]:
    if line.type == "attachment":
        queued = line.attachment or {}
        if queued.get("type") != "queued_command" or not _is_human(queued.get("origin")):
            return []
        return [{"type": "text", "text": text_of(queued.get("prompt"))}]
    if line.message is None or line.message.model == "<synthetic>":
        return []
    content = line.message.content
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _is_human(origin: Json | None) -> bool:
    return not origin or origin.get("kind") == "human"


def _from_user(block: Json, line: _Record, state: TranscriptState) -> Message | None:
    if block.get("type") == "tool_result":
        return _from_result(block, line, state)
    if block.get("type") != "text" or line.prompt_source == "system" or not _is_human(line.origin):
        return None
    text = _unwrapped(block["text"])
    return Message(role="delegator" if line.is_sidechain else "user", text=text, spoken=_spoken(text))


def typed_text(text: str) -> str:
    """Return what a person typed, without what the client wrapped around it."""
    return _spoken(_unwrapped(text))


def _spoken(text: str) -> str:
    """Take out what other agents sent, and what the client says in the user's turn."""
    if text.startswith(_NOT_THE_SPEAKERS):
        return ""
    if preamble := _WORKFLOW_PREAMBLE.match(text):
        text = textwrap.dedent(text[preamble.end() :])
    return _CLIENTS_NOTE.sub("", cut_blocks(text, *_OTHERS)).strip()


def _unwrapped(text: str) -> str:
    text = cut_blocks(text, *_WRAPPERS).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        name, arguments = _inside(text, "command-name"), _inside(text, "command-args")
        return f"{name} {arguments}" if arguments and "betterdb" not in name else ""
    return "" if text.startswith(_NOISE) else text


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _from_result(block: Json, line: _Record, state: TranscriptState) -> Message | None:
    call = str(block.get("tool_use_id", ""))
    if call in state.our_calls:
        return None
    text = text_of(block.get("content"))
    tool = state.open_calls.pop(call, "")
    if tool in ("", PLAN_TOOL) and block.get("is_error") and not state.is_subagent:  # its call may be out of sight
        state.may_have_taken_back |= tool == PLAN_TOOL or text.startswith(_REFUSALS)
    is_piped = call in state.piped_calls
    state.piped_calls = [other for other in state.piped_calls if other != call]
    if not block.get("is_error") and not (is_piped and shows_failure(printable(text))):
        is_answer = tool in ("", _QUESTION_TOOL)  # any other tool may print the same words
        if answered := _ANSWERED.match(text):
            text = text[answered.end() :].partition(". You can now continue")[0]
            return Message(role="user", text=text, spoken=_answer(text) if is_answer else "")
        if is_answer and (answered := _TYPED_ANSWER.match(text)):
            return Message(role="user", text=_answer(text[answered.end() :]), shares_position=True)
        if created := _TASK_CREATED.match(text):
            return Message(role="todo", text=f"{created[1]} {created[2]}", tool=TASK_ADDED)
        return None
    text = cut_blocks(text, *_WRAPPERS).removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if line.tool_denial_kind or text.startswith(_REFUSALS):
        # A refusal is no error, but the reason that the user gave for it is a correction.
        said = _USER_SAID.search(text, 0, 500)
        return Message(role="user", text=text[said.end() :], spoken=_spoken(text[said.end() :])) if said else None
    return Message(role="error", text=text, call=call)


def _answer(text: str) -> str:
    return typed_text(_AFTER_ANSWER.split(text, maxsplit=1)[0])


def _from_assistant(block: Json, line: _Record, state: TranscriptState) -> Message | None:
    if block.get("type") == "text":
        return Message(role="assistant", text=block["text"])
    if block.get("type") != "tool_use":
        return None
    tool, call, given = str(block["name"]), str(block.get("id", "")), block.get("input") or {}
    command = given.get("command")
    state.note_call(call, tool)
    if is_our_call(tool, command):
        state.note_our_call(call)
    elif isinstance(command, str):
        if may_hide_failure(command):
            state.piped_calls = [*state.piped_calls, call]
        return Message(role="action", text=command, tool=tool, call=call)
    elif isinstance(path := given.get("file_path") or given.get("notebook_path"), str):
        return Message(role="action", text="", tool=tool, call=call, files=(path,), changes_files=tool in _EDITORS)
    elif tool == PLAN_TOOL:
        return Message(role="assistant", text=text_of(given.get("plan")), tool=tool, call=call)
    elif tool == "TodoWrite" and isinstance(todos := given.get("todos"), list):
        return todo_list(todos, "content", tool)
    elif tool == TASK_ENDED and given.get("status") in ("completed", "deleted"):
        return Message(role="todo", text=f"#{given.get('taskId')}", tool=tool)
    return None


def _transcripts_of(transcript: Path, session_id: str) -> list[Path]:
    return [folder / f"{session_id}.jsonl" for folder in transcript.parents[:5]]


FORMAT = TranscriptFormat(
    "claude-code",
    _recognizes,
    _messages,
    transcripts_of=_transcripts_of,
    taken_back=partial(taken_back, is_prompt=_is_prompt),
    work=work,
)
