"""Codex CLI's rollouts. They hold most things twice: as events, and as the items that were sent to the model.

Speech is read from the events, because the items mix it with instructions and with what hooks injected.
"""

import glob
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import msgspec

from betterdb.clients.codex.shell_patches import patched_files
from betterdb.clients.formats import (
    Message,
    TakenBack,
    TranscriptFormat,
    TranscriptState,
    answers,
    is_our_call,
    text_of,
    todo_list,
)
from betterdb.clients.work import PATCHED_FILE, Call, Edit, Note, Result, Work, diff_edits, patch_edits
from betterdb.core import annotations
from betterdb.core.decoding import Json, decode_json
from betterdb.core.strings import cut_blocks
from betterdb.core.times import parse_time
from betterdb.git.repository import normalize_remote

_IDE_REQUEST = "## My request for Codex:"
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_REJECTED_PATCH = "apply_patch verification failed"
_UNCOUNTED_COMMAND = re.compile(r"""betterdb["']? (?:search|remember|show|list|forget|log|brief)\b""")
"""In the older layout a turn's id comes from its position, and stored positions do not count these commands."""
_DIRECTIVE = re.compile(r"(?m)^[ \t]*::[a-z][a-z-]*\{.*\}[ \t]*$\n?|::git-[a-z-]+\{[^{}\n]*\}")
_CITATION = (re.compile("<oai-mem-citation>"), re.compile(r"</oai-mem-citation>|\Z"))
_BEFORE_SUMMARY = re.compile(r"\AAnother language model started to solve[^\n]*")
_QUESTION_TOOL = "request_user_input"
_ROLLED_BACK = "thread_rolled_back"
_CALLS_KEPT = 50
_SESSION_FOLDERS = ("sessions", "archived_sessions")
_SHELLS = {"exec_command", "shell", "shell_command"}
_WORKING_SUBAGENTS = {"review", "thread_spawn"}
"""The client's other subagents do its housekeeping, on copies of the conversation."""


def _recognizes(record: Json) -> bool:
    kinds = ("session_meta", "event_msg", "response_item")
    return record.get("type") in kinds and isinstance(record.get("payload"), dict)


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    kind = record.get("type")
    if kind == "session_meta":  # a fork repeats its ancestors' after its own
        if not state.session_id:
            _update_state(record["payload"], state)
        _note_ancestors(record["payload"], state)
    elif kind == "turn_context":
        state.current_folder = text_of(record["payload"].get("cwd")) or state.current_folder
    elif kind in ("event_msg", "response_item") and not state.is_noise:
        read = _from_event if kind == "event_msg" else _from_model_item
        for message in read(record["payload"], state):
            may_be_copy = state.is_fork and not message.key
            yield msgspec.structs.replace(message, time=record.get("timestamp"), may_be_copy=may_be_copy)


def _note_ancestors(meta: Json, state: TranscriptState) -> None:
    named = (text_of(meta.get(field)) for field in ("id", "forked_from_id", "parent_thread_id"))
    state.ancestors = list(dict.fromkeys([*state.ancestors, *(id for id in named if id not in ("", state.lineage))]))
    if meta.get("id") != state.lineage:
        began_ms = None if meta.get("forked_from_id") else parse_time(meta.get("timestamp"))
        state.ancestors_began_ms = began_ms or 0


def _update_state(meta: Json, state: TranscriptState) -> None:
    git, source = meta.get("git") or {}, meta.get("source")
    state.session_id = state.lineage = text_of(meta.get("id"))
    state.is_fork = bool(meta.get("forked_from_id"))
    state.folder = text_of(meta.get("cwd"))
    state.branch = text_of(git.get("branch"))
    state.commit = text_of(git.get("commit_hash"))
    state.remote = normalize_remote(text_of(git.get("repository_url")))
    state.layout = text_of(meta.get("history_mode"))
    state.is_headless = source == "exec" or meta.get("originator") == "codex_exec"
    if isinstance(source, dict) and (subagent := source.get("subagent")):
        state.is_subagent = True
        # The parent's off switch holds here too.
        state.session_id = text_of(meta.get("parent_thread_id")) or state.session_id
        state.is_noise = _WORKING_SUBAGENTS.isdisjoint([subagent] if isinstance(subagent, str) else subagent)


def _from_event(event: Json, state: TranscriptState) -> Iterator[Message]:
    kind = event.get("type")
    if kind == _ROLLED_BACK:
        state.may_have_taken_back = True
    elif state.layout == "paginated":
        if kind == "item_completed":
            for message in _from_completed(event["item"], state):
                # Some model servers number their items from 0 in every turn.
                key = f"{event['turn_id']}:{event['item']['id']}:{message.role}"
                yield msgspec.structs.replace(message, key=key)
    elif kind == "user_message":
        yield _prompt(event["message"], state)
    elif kind == "agent_message":
        yield _reply(text_of(event["message"]))


def _from_completed(item: Json, state: TranscriptState) -> Iterator[Message]:
    kind, call = item["type"], str(item["id"])
    error = ""
    if kind == "UserMessage":
        yield _prompt(text_of(item["content"]), state)
    elif kind in ("AgentMessage", "Plan"):
        yield _reply(text_of(item.get("content") or item.get("text")))
    elif kind == "CommandExecution" and not is_our_call("Bash", command := _command(item["command"])):
        yield _shell(command, unquote(text_of(item.get("cwd")).removeprefix("file://")), call)
        error = f"Exit code {item.get('exit_code')}\n{text_of(item.get('aggregated_output'))}"
    elif kind == "FileChange":
        yield _patch(list(item["changes"]), call)
        error = text_of(item.get("stderr"))
    # -1 is for a command that was still running when the client ended it.
    if error and item.get("status") == "failed" and item.get("exit_code") != -1:
        yield Message(role="error", text=error, call=call)


def _from_model_item(item: Json, state: TranscriptState) -> Iterator[Message]:
    """Read what makes no event: plans, questions, rejected patches and, in the older layout, all tool calls."""
    kind, tool, call = item.get("type"), item.get("name"), str(item.get("call_id", ""))
    has_events = state.layout == "paginated"
    given = decode_json(text_of(item.get("arguments")).encode(errors="replace")) if kind == "function_call" else None
    if tool == "update_plan" and isinstance(given, dict):
        yield todo_list(given["plan"], "step", tool)
    elif tool == _QUESTION_TOOL and isinstance(given, dict):
        if not any(each.get("isSecret") or each.get("is_secret") for each in given["questions"]):
            state.note_call(call, tool)
        asked = "\n".join(text_of(each.get("question")) for each in given["questions"])
        yield Message(role="assistant", text=asked, tool=tool, shares_position=True)
    elif kind == "function_call_output" and state.open_calls.pop(call, ""):
        yield _answers(text_of(item.get("output")))
    elif kind in ("function_call_output", "custom_tool_call_output") and call not in state.our_calls:
        output = text_of(item.get("output"))
        if output.startswith(_REJECTED_PATCH):
            yield Message(role="error", text=output, call=call)
        elif not has_events:
            yield Message(role="error", text=_failure(output), call=call, is_left_out=call in state.left_out_calls)
    elif has_events:
        return
    elif tool == "apply_patch":
        yield _patch(PATCHED_FILE.findall(text_of(item.get("input"))), call)
    elif tool in _SHELLS and isinstance(given, dict):
        if _UNCOUNTED_COMMAND.search(command := _command(given.get("cmd") or given["command"])):
            state.note_our_call(call)
            return
        if is_ours := is_our_call("Bash", command):
            state.left_out_calls = [*state.left_out_calls[-_CALLS_KEPT:], call]
        yield msgspec.structs.replace(_shell(command, text_of(given.get("workdir")), call), is_left_out=is_ours)


def _prompt(text: str, state: TranscriptState) -> Message:
    if text.lstrip().startswith("# "):  # the editor puts its open files first
        text = text.split(_IDE_REQUEST, 1)[-1]
    return state.prompt(text)


def _reply(text: str) -> Message:
    """Return a reply without its directives to the app, and its citations of the client's own memory."""
    return Message(role="assistant", text=text, spoken=_DIRECTIVE.sub("", cut_blocks(text, *_CITATION)))


def _answers(output: str) -> Message:
    """Read the picked options and typed notes. They name their question only by an id, such as `cache_store`."""
    reply = decode_json(output.encode(errors="replace"))
    by_id = reply.get("answers", {}) if isinstance(reply, dict) else {}
    return answers(
        (id.replace("_", " "), "; ".join(part.removeprefix("user_note: ") for part in each["answers"]))
        for id, each in by_id.items()
    )


def _taken_back(records: Iterator[Json]) -> TakenBack:
    """Find what was rolled back: each time, the last `num_turns` prompts that stand and all that followed them."""
    found = TakenBack()
    prompts: list[int] = []
    layout = None
    for number, record in enumerate(records):
        event = record["payload"] if isinstance(record.get("payload"), dict) else {}
        item, count = event.get("item"), event.get("num_turns")
        if record.get("type") == "session_meta" and layout is None:
            layout = text_of(event.get("history_mode"))
        elif event.get("type") == _ROLLED_BACK and isinstance(count, int) and count > 0 and prompts:
            found.records.update(range(prompts[-count:][0], number))
            del prompts[-count:]
        elif layout == "paginated":
            if event.get("type") == "item_completed" and isinstance(item, dict) and item.get("type") == "UserMessage":
                prompts.append(number)
        elif event.get("type") == "user_message":
            prompts.append(number)
    return found


def _patch(files: list[str], call: str) -> Message:
    return Message(role="action", text="", tool="apply_patch", call=call, files=tuple(files), changes_files=True)


def _shell(command: str, folder: str, call: str) -> Message:
    files = patched_files(command, folder)
    return Message(role="action", text=command, tool="Bash", call=call, files=files, changes_files=bool(files))


def _command(words: str | list[str]) -> str:
    if isinstance(words, str):
        return words
    return text_of(words[2]) if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else shlex.join(words)


def _failure(output: str) -> str:
    """Return what a command printed, if it failed."""
    code, printed = _exit(output)
    return f"Exit code {code}\n{printed}" if code else ""


def _exit(output: str) -> tuple[int | None, str]:
    """Return a call's exit status, if it has one yet, and what it printed."""
    wrapped = decode_json(output.encode(errors="replace")) if output.startswith('{"output"') else None
    if isinstance(wrapped, dict):
        code, printed = (wrapped.get("metadata") or {}).get("exit_code"), wrapped["output"]
    else:
        header, _, printed = output.partition("\nOutput:\n")
        code = int(found[1]) if (found := _EXIT_CODE.search(header, 0, 500)) else None
    return code, printed


def _work(record: Json, state: TranscriptState) -> Iterator[Work]:
    item = record["payload"]
    kind, call = item.get("type"), str(item.get("call_id", ""))
    if record["type"] == "compacted":
        summary = _BEFORE_SUMMARY.sub("", text_of(item.get("message")))
        yield Note(annotations.SUMMARY, summary, time=record.get("timestamp"))
    elif kind == "thread_name_updated":
        yield Note(annotations.CHOSEN_TITLE, text_of(item.get("thread_name")))
    elif state.layout == "paginated":
        if kind == "item_completed":
            yield from _completed_work(item["item"])
    elif kind in ("function_call_output", "custom_tool_call_output"):
        output = text_of(item.get("output"))
        code, printed = _exit(output)
        if code is not None or output.startswith("Success."):  # a command that is still running ends with an event
            yield Result(call, text_of(printed), not code)
    elif kind == "exec_command_end":
        yield Result(call, text_of(item.get("aggregated_output")), item.get("exit_code") == 0)
    elif item.get("name") == "apply_patch":
        yield Call(call, edits=tuple(patch_edits(text_of(item.get("input")))))
    elif item.get("name") in _SHELLS:
        given = decode_json(text_of(item.get("arguments")).encode(errors="replace"))
        if isinstance(given, dict):
            yield Call(call, _command(given.get("cmd") or given["command"]), text_of(given.get("justification")))


def _completed_work(item: Json) -> Iterator[Work]:
    call = str(item["id"])
    if item["type"] == "CommandExecution":
        yield Call(call, _command(item["command"]))
        yield Result(call, text_of(item.get("aggregated_output")), item.get("exit_code") == 0)
    elif item["type"] == "FileChange":
        edits: list[Edit] = []
        for path, change in item["changes"].items():
            if change.get("type") == "add":
                edits.append(Edit(path, text_of(change.get("content"))))
            edits += diff_edits(text_of(change.get("move_path")) or path, text_of(change.get("unified_diff")))
        yield Call(call, edits=tuple(edits))
        yield Result(call, has_succeeded=item.get("status") == "completed")


def _transcripts_of(transcript: Path, session_id: str) -> list[Path]:
    name = f"*{glob.escape(Path(session_id).name)}.jsonl*"
    home = next((folder.parent for folder in transcript.parents[:4] if folder.name in _SESSION_FOLDERS), None)
    in_home = (file for folder in _SESSION_FOLDERS for file in (home / folder).rglob(name)) if home else ()
    return sorted({*transcript.parent.glob(name), *in_home})


FORMAT = TranscriptFormat(
    "codex", _recognizes, _messages, transcripts_of=_transcripts_of, taken_back=_taken_back, work=_work
)
