"""What a transcript format is: a way to recognize it, and a way to turn its records into messages."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from betterdb.core.decoding import Json
from betterdb.core.records import Role

_OUR_TOOLS = (
    "search_context",
    "store_insight",
    "list_open_threads",
    "forget",
    "get_memory",
    "update_memory",
    "get_constraints",
    "run_maintenance",
)
_OUR_COMMAND = re.compile(r"""betterdb["']? (?:search|remember|show|list|forget|log|brief)\b""")
_OUR_SKILL = re.compile(r"\s*\[?[/$]betterdb[-:]")
_OUR_CALLS_KEPT = 50


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """Something worth keeping, as the client wrote it: not yet redacted."""

    key: str = ""
    """The client's own id for it, the same in every file that repeats it. Empty if the client has none."""
    role: Role
    text: str
    time: object = None
    tool: str = ""
    call: str = ""
    files: tuple[str, ...] = ()
    changes_files: bool = False


class TranscriptState(msgspec.Struct, kw_only=True):
    """What a format has learned of a transcript so far. It is saved with the cursor, so it holds no talk."""

    path: str
    session_id: str = ""
    folder: str = ""
    branch: str = ""
    commit: str = ""
    remote: str = ""
    layout: str = ""
    """For a client that has changed how it writes its file."""
    is_subagent: bool = False
    is_noise: bool = False
    our_calls: list[str] = []
    piped_calls: list[str] = []
    """Checks whose exit status is not their own, until their result comes."""

    def note_our_call(self, call: str) -> None:
        """Its result quotes memories, so it is left out when it comes."""
        self.our_calls = [*self.our_calls[-_OUR_CALLS_KEPT:], call]


class BadRecordError(ValueError):
    """A record is not of the shape that its format promises."""


@dataclass(frozen=True)
class TranscriptFormat:
    client: str
    recognizes: Callable[[Json], bool]
    messages: Callable[[Json, TranscriptState], Iterable[Message]]
    """Reads one record. May raise `BadRecordError`, or any error that a wrong shape causes."""
    replay: Callable[[Iterator[Json]], Iterable[Json]] | None = None
    """For a client that rewrites or amends its file, which is then read whole: gives the records that stand."""
    has_ids: bool = True
    folder_of: Callable[[Path, str], str] | None = None
    """For a transcript that does not record its folder: finds it from the file's path and the caller's folder."""


def is_our_tool(name: str) -> bool:
    return "betterdb" in name.lower() or (name.startswith("mcp") and name.endswith(_OUR_TOOLS))


def runs_betterdb(command: str) -> bool:
    """Our own commands quote memories, in their arguments and in their output."""
    return _OUR_COMMAND.search(command) is not None


def calls_our_skill(prompt: str) -> bool:
    """Such a prompt names what to recall or to forget, which must not become a memory itself."""
    return _OUR_SKILL.match(prompt) is not None


def todo_list(tasks: list[Json], field: str, tool: str) -> Message:
    left = (
        " ".join(str(task[field]).split()) for task in tasks if task.get("status") not in ("completed", "cancelled")
    )
    return Message(role="todo", text="\n".join(left), tool=tool)


def text_of(content: object) -> str:
    """Join the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    parts = (block.get("text") if isinstance(block, dict) else block for block in content)
    return "\n".join(part for part in parts if isinstance(part, str))
