"""The record that describes an agent client: its files, its hook events, and what only some clients do."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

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
    memory_module: str = ""
    """The module whose `MEMORY_FORMAT` reads the client's own memory files."""
    first_step: str
    """What the user has to do before the hooks run."""
    hooks_file: Path
    events: dict[str, Moment]
    edit_tools: tuple[str, ...]
    shell_tool: str
    tool_aliases: dict[str, str] = field(default_factory=dict)
    """Tools that no hook is registered for, each with the tool that it is treated as."""
    servers_file: Path
    servers_key: str = "mcpServers"
    server_options: dict[str, Any] = field(default_factory=dict)
    server_variables: dict[str, str] = field(default_factory=dict)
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

    def past_transcripts(self) -> list[Path]:
        return [file for pattern in self.transcripts for file in self.folder.glob(pattern) if file.is_file()]


def folder_from(variable: str) -> Path | None:
    """Return the folder that an environment variable names, if it is set."""
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None
