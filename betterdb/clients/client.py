"""The record that describes an agent client: its files, its hook events, and what only some clients do."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from betterdb.core.decoding import Json
from betterdb.host.files import modified_at

OUR_NAME = "betterdb-memory"
"""That of our MCP server, and of each file in a client's folder that is wholly ours."""
SKILLS = Path(__file__).with_name("skills")
SKILLS_COMMAND = '"${CLAUDE_PLUGIN_ROOT}/scripts/betterdb"'
"""How the skills run our program, until `install` adapts them."""

Moment = Literal["start", "prompt", "reply", "end", "tool", "result", "failure"]
"""What an event means to us. `tool` comes before a tool runs, and `result` or `failure` after it."""

STANDARD_EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool",
    "PostToolUse": "result",
    "PostToolUseFailure": "failure",
    "Stop": "reply",
    "SubagentStop": "reply",
    "PreCompact": "reply",
    "SessionEnd": "end",
}
"""Claude Code's names, which other clients have adopted."""


class Hook(NamedTuple):
    event: str
    matcher: str
    timeout_s: int
    """Only a backstop: the relay keeps a much shorter deadline of its own."""


class RegisteredHook(NamedTuple):
    """A command in a client's settings, and its position among the hooks of its event."""

    event: str
    group: int
    number: int
    command: str


@dataclass(frozen=True, kw_only=True)
class Client:
    name: str
    title: str
    programs: tuple[str, ...]
    folder: Path
    transcripts: tuple[str, ...]
    """Patterns under `folder`. Claude Code's subagents are found from their parent's file."""
    transcripts_folder: Path | None = None
    """Where the patterns apply, if not under `folder`."""
    database_module: str = ""
    """If the patterns find databases: the module whose `DATABASE` lists their conversations."""
    plans: str
    """A regular expression for the paths where its agent writes plans."""
    memory_module: str = ""
    """The module whose `MEMORY_FORMAT` reads the client's own memory files."""
    first_step: str
    """What the user has to do before the hooks run."""
    hooks_file: Path
    hooks_script: Path | None = None
    """If `hooks_file` is a script and not settings: its source, with the line `const COMMAND = ""` to fill in."""
    events: dict[str, Moment]
    edit_tools: tuple[str, ...]
    shell_tool: str
    tool_aliases: dict[str, str] = field(default_factory=dict)
    """Tools that no hook is registered for, each with the tool that it is treated as."""
    as_standard: Callable[[Json], Json] = lambda payload: payload
    """Rewrites a hook's payload into Claude Code's fields. It may add a `default_transcript_path`."""
    servers_file: Path
    servers_key: str = "mcpServers"
    server_options: dict[str, Any] = field(default_factory=dict)
    server_variables: dict[str, str] = field(default_factory=dict)
    server_variables_key: str = "env"
    has_arguments_in_command: bool = False
    """A server's `command` is a list that includes its arguments."""
    has_shared_service: bool = False
    """One process serves all terminals, so the BETTERDB_OFF that its children inherit may be another session's."""
    text_only_mcp_name: str = ""
    """Its name as an MCP client, if it would show its model structured content in place of the text, or beside it."""
    resume: str = ""
    """The command that resumes a conversation, less its session id."""
    timeout_per_s: int = 1
    has_flat_hooks: bool = False
    """An event lists commands, not groups of them."""
    needs_braces: bool = False
    """The event may be appended to the command as a here-document. Not for all: a user's shell may not know braces."""
    has_json_tool_output: bool = False
    has_results_in_transcript: bool = True
    compaction_event: str = ""
    """In small letters, for a client that starts no session after a compaction."""
    hooks_switch: tuple[Path, str, bool] | None = None
    """The file, dotted key and value that turn all hooks off."""
    find_untrusted: Callable[["Client", list[RegisteredHook]], str | None] | None = None
    """Says for which events, or in which folder, the client does not trust our hooks."""

    @property
    def hooks(self) -> list[Hook]:
        edits = "|".join(self.edit_tools)
        matchers = {"tool": edits, "result": f"{edits}|{self.shell_tool}", "failure": self.shell_tool}
        return [Hook(name, matchers.get(when, ""), 3 if when == "end" else 10) for name, when in self.events.items()]

    def resume_command(self, session_id: str) -> str:
        return f"{self.resume} {shlex.quote(session_id)}" if self.resume else ""

    def memory_files(self) -> list[Path]:
        return import_module(self.memory_module).MEMORY_FORMAT.files_in(self.folder) if self.memory_module else []

    def past_transcripts(self) -> dict[Path, float]:
        """Return its conversations, each with the time of its last change. A damaged database is an `InputError`."""
        folder = self.transcripts_folder or self.folder
        files = [file for pattern in self.transcripts for file in folder.glob(pattern) if file.is_file()]
        if not self.database_module:
            return {file: modified_at(file) for file in files}
        conversations = import_module(self.database_module).DATABASE.conversations
        return {path: changed_at for file in files for path, changed_at in conversations(file).items()}


def folder_from(variable: str) -> Path | None:
    """Return the folder that an environment variable names, if it is set."""
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None
