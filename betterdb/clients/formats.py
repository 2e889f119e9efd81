"""What a transcript format is: a way to recognize it, and a way to turn its records into messages."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from betterdb.clients.client import SKILLS, SKILLS_COMMAND
from betterdb.clients.databases import DatabaseFormat
from betterdb.clients.own_commands import runs_our_program
from betterdb.clients.work import Work
from betterdb.core.decoding import Json
from betterdb.core.operations.base import Request
from betterdb.core.operations.table import OPERATIONS
from betterdb.core.records import Role
from betterdb.host.json_lines import Line

_OUR_TOOLS = tuple(
    name.removeprefix("tools/")
    for name, operation in OPERATIONS.items()
    if name.startswith("tools/") and operation.request is not Request  # a resource, such as `status`, is no tool
)
_OUR_SKILL = re.compile(r"\s*\[?[/$]betterdb[-:]")
_OUR_SKILL_BY_NAME = re.compile(r'\s*(?:Use the skill tool to invoke|The user explicitly invoked) the "/?betterdb-')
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
    is_left_out: bool = False
    """It takes up a position, so that the turns after it keep theirs, but is not stored."""
    may_be_copy: bool = False
    """It may repeat a turn of an ancestor or, if there is none, of its own lineage."""
    spoken: str | None = None
    """The text without what its speaker did not say. Ids and positions still come from `text`, as in older stores."""
    shares_position: bool = False
    """It uses up no position. Older stores lack this sort of turn, and their positions must stay right."""
    is_taken_back: bool = False


class TranscriptState(msgspec.Struct, kw_only=True):
    """What a format has learned of a transcript so far. It is saved with the cursor, so it holds no talk."""

    path: str
    session_id: str = ""
    folder: str = ""
    current_folder: str = ""
    """Where the agent is now, if it has recorded that."""
    lineage: str = ""
    """Names the conversation with its copies, if the client may give a turn a new id."""
    ancestors: list[str] = []
    """The sessions that it was forked or started from, the nearest first."""
    ancestors_began_ms: int = 0
    branch: str = ""
    commit: str = ""
    remote: str = ""
    layout: str = ""
    """For a client that has changed how it writes its file."""
    is_subagent: bool = False
    is_fork: bool = False
    is_noise: bool = False
    our_calls: list[str] = []
    left_out_calls: list[str] = []
    piped_calls: list[str] = []
    """Checks whose exit status is not their own, until their result comes."""
    open_calls: dict[str, str] = {}
    """The tools of the latest calls, until their result comes."""
    is_headless: bool = False
    recent_records: list[str] = []
    """The ends of the ids of the latest records since the last prompt."""
    has_left_chain: bool = False
    """A record since the last prompt follows none of the recent ones."""
    may_have_taken_back: bool = False
    """The format's `taken_back` has to be asked."""

    def note_call(self, call: str, tool: str) -> None:
        self.open_calls = dict([*self.open_calls.items(), (call, tool)][-_OUR_CALLS_KEPT:])

    def note_our_call(self, call: str) -> None:
        """Remember a call of ours, so that its result, which quotes memories, is left out."""
        self.our_calls = [*self.our_calls[-_OUR_CALLS_KEPT:], call]

    def prompt(self, text: str, time: object = None) -> Message:
        """Return a prompt as a message. One that calls our skill names what to recall or forget, and is emptied."""
        role: Role = "delegator" if self.is_subagent else "user"
        return Message(role=role, text="" if calls_our_skill(text) else text, time=time)


class BadRecordError(ValueError):
    """A record is not of the shape that its format promises."""


@dataclass
class TakenBack:
    """What a transcript's user took back."""

    records: set[int] = field(default_factory=set)
    """By their number among the readable records, from 0."""
    calls: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class TranscriptFormat:
    client: str
    recognizes: Callable[[Json], bool]
    messages: Callable[[Json, TranscriptState], Iterable[Message]]
    """Reads one record. May raise `BadRecordError`, or any error that a wrong shape causes."""
    database: DatabaseFormat | None = None
    """For a client that keeps its conversations in SQLite. It needs a `replay`."""
    replay: Callable[[Iterator[Json]], Iterable[Json]] | None = None
    """For a client that rewrites or amends its file, which is then read whole: gives the records that stand."""
    look_ahead: Callable[[Iterator[Line]], Iterator[Line]] | None = None
    """For a record whose meaning depends on the next few: gives the same lines, with that added to it."""
    has_ids: bool = True
    folder_of: Callable[[Path, str], str] | None = None
    """For a transcript that does not record its folder: finds it from the file's path and the caller's folder."""
    transcripts_of: Callable[[Path, str], Iterable[Path]] | None = None
    """Finds an ancestor's files, from a transcript's path and the ancestor's session id."""
    has_content_keys: bool = False
    """Its keys are made from whole records, so a rewrite of a record's wrapping changes them."""
    taken_back: Callable[[Iterator[Json]], TakenBack] | None = None
    """Reads all records. It is called only after `messages` has set the state's `may_have_taken_back`."""
    removes_taken_back: bool = False
    """The client deletes what its user takes back."""
    work: Callable[[Json, TranscriptState], Iterable[Work]] | None = None
    """Reads a record for annotations, after `messages`. It changes no state, as a record may be read again."""


def is_our_call(tool: str, command: object) -> bool:
    """Whether a tool or a shell command is ours. These quote memories, in their arguments and in their output."""
    is_our_tool = "betterdb" in tool.lower() or (tool.startswith("mcp") and tool.endswith(_OUR_TOOLS))
    return is_our_tool or (isinstance(command, str) and runs_our_program(command))


def calls_our_skill(prompt: str) -> bool:
    return _OUR_SKILL.match(prompt) is not None or is_our_skill(prompt)


def is_our_skill(prompt: str) -> bool:
    """Whether a prompt is what a client put in place of the command for one of our skills: its text, or an order."""
    return _OUR_SKILL_BY_NAME.match(prompt) is not None or prompt.lstrip().startswith(_skill_openings())


@functools.cache
def _skill_openings() -> tuple[str, ...]:
    """Return the first line of each, up to where `install` fills in our command."""
    bodies = (file.read_text("utf-8").split("---\n", 2)[2].lstrip() for file in SKILLS.glob("*/SKILL.md"))
    return tuple(body.replace(SKILLS_COMMAND, "BETTERDB_HOME=\n").partition("\n")[0] for body in bodies)


def todo_list(tasks: list[Json], name: str, tool: str) -> Message:
    """Return the unfinished tasks, one on each line."""
    left = (str(task[name]) for task in tasks if task.get("status") not in ("completed", "cancelled"))
    return Message(role="todo", text="\n".join(" ".join(task.split()) for task in left), tool=tool)


def answers(pairs: Iterable[tuple[str, str]]) -> Message:
    """Return the user's answers, each with its question, as one message in the form that Claude Code gives them."""
    text = ", ".join(f'"{question}"="{answer}"' for question, answer in pairs if answer.strip())
    return Message(role="user", text=text, shares_position=True)


def text_of(content: object) -> str:
    """Join the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    parts = (block.get("text") if isinstance(block, dict) else block for block in content)
    return "\n".join(part for part in parts if isinstance(part, str))
