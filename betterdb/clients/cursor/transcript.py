"""Cursor's agent transcripts. They have no ids and no tool results, and the client may rewrite them whole."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

import msgspec

from betterdb.clients.formats import Message, TranscriptFormat, TranscriptState, is_our_call, text_of
from betterdb.clients.work import Call, Result, Work, call_of, patch_edits, patch_paths
from betterdb.core.decoding import Json
from betterdb.core.ids import derive_id

_TIME = re.compile(r"<timestamp>([^<(]{1,80})\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_HIDDEN_THINKING = re.compile(r"^\[REDACTED\]$", re.MULTILINE)
_EDITORS = {"Write", "StrReplace", "Delete", "EditNotebook"}


def _recognizes(record: Json) -> bool:
    return "role" in record and "content" not in record and isinstance(record.get("message"), dict)


def _replay(records: Iterator[Json]) -> Iterator[Json]:
    """Give each record a key from its content, which it keeps if a rewrite moves it."""
    seen: Counter[str] = Counter()
    for record in records:
        digest = derive_id(ascii(record.get("message")))
        seen[digest] += 1
        yield record | {"key": f"{digest}:{seen[digest]}"}


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    if record.get("role") not in ("user", "assistant"):
        return
    path = PurePath(state.path)
    state.session_id, state.is_subagent = path.stem, path.parent.name == "subagents"
    state.ancestors = [path.parent.parent.name] if state.is_subagent else []
    content = record["message"]["content"]
    if record["role"] == "user":
        messages = [_prompt(text_of(content), state)]
    else:
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        messages = [message for block in blocks if (message := _from_assistant(block))]
    number = 0
    for at, message in enumerate(messages):
        if not state.lineage:  # a duplicated chat has another name, but opens with the same prompt at the same time
            project = (
                state.path.partition("/agent-transcripts/")[0] if "/agent-transcripts/" in state.path else path.parent
            )
            state.lineage = derive_id(project, message.time, message.text) if message.time else path.stem
        part = f"+{at}" if message.shares_position else number
        yield msgspec.structs.replace(message, key=f"{path.stem}:{record['key']}:{part}")
        if not message.shares_position:
            number += 1


def _prompt(text: str, state: TranscriptState) -> Message:
    before, tag, rest = text.partition("<user_query>")
    untagged = "" if text.lstrip().startswith("<") else text
    typed = rest.rsplit("</user_query>", 1)[0] if tag else untagged
    stamp = _TIME.search(before)
    time = f"{stamp[1]} {stamp[2] or '+'}{int(stamp[3] or 0):02}{stamp[4] or '00'}" if stamp else None
    return state.prompt(typed, time)


def _from_assistant(block: Json) -> Message | None:
    if block.get("type") == "text":
        return Message(role="assistant", text=_HIDDEN_THINKING.sub("", block["text"]))
    given = block.get("input")
    if block.get("type") == "tool_use" and block.get("name") == "ApplyPatch":
        patch = text_of(list(given.values()) if isinstance(given, dict) else given)
        files = patch_paths(patch)
        return Message(role="action", text="", tool="ApplyPatch", files=files, changes_files=True, shares_position=True)
    if block.get("type") != "tool_use" or not isinstance(given, dict):
        return None
    tool, command, path = str(block["name"]), given.get("command"), given.get("path")
    if isinstance(command, str) and not is_our_call(tool, command):
        return Message(role="action", text=command, tool=tool)
    if isinstance(path, str) and (tool in _EDITORS or tool == "Read"):
        return Message(role="action", text="", tool=tool, files=(path,), changes_files=tool in _EDITORS)
    return None


def _work(record: Json, state: TranscriptState) -> Iterator[Work]:
    content = record["message"]["content"] if record.get("role") == "assistant" else ""
    blocks = content if isinstance(content, list) else []
    actions = (block for block in blocks if (message := _from_assistant(block)) and message.role == "action")
    for number, block in enumerate(actions):
        given = block["input"]
        if block["name"] == "ApplyPatch":
            patch = text_of(list(given.values()) if isinstance(given, dict) else given)
            yield Call("", edits=tuple(patch_edits(patch)), number=number)
        else:
            yield call_of("", given, number)
        yield Result("", has_succeeded=None)


def _folder_of(transcript: Path, callers_folder: str) -> str:
    """Look for the folder whose slug is in the path, `SLUG/agent-transcripts`. A slug cannot be reversed."""
    slug = next((parent.parent.name for parent in transcript.parents if parent.name == "agent-transcripts"), "")
    if not slug:
        return ""
    if _slug(callers_folder) == slug:
        return callers_folder
    # A folder that is gone is still not the caller's, so it gets a project of its own.
    return next(_folders_with_slug("/", slug), f"/{slug}")


def _folders_with_slug(parent: str, slug: str) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for entry in sorted(os.scandir(parent), key=lambda entry: entry.name, reverse=True):
            part = _slug(entry.name)
            if part == slug and entry.is_dir():
                yield entry.path
            elif part and slug.startswith(f"{part}-"):
                yield from _folders_with_slug(entry.path, slug[len(part) + 1 :])


def _slug(path: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", path).strip("-")


def _transcripts_of(transcript: Path, session_id: str) -> list[Path]:
    return [transcript.parent.parent / f"{session_id}.jsonl"]


FORMAT = TranscriptFormat(
    "cursor",
    _recognizes,
    _messages,
    replay=_replay,
    folder_of=_folder_of,
    transcripts_of=_transcripts_of,
    has_content_keys=True,
    work=_work,
)
