"""Reads an edit or a command, and how it went, from each client's tool events."""

from dataclasses import dataclass

from betterdb.clients.events import CLIENTS, Event
from betterdb.clients.formats import is_our_call, text_of
from betterdb.clients.gemini.transcript import FAILED_EXIT, SHELL_NOISE
from betterdb.clients.work import PATCHED_FILE, patch_paths
from betterdb.core import limits
from betterdb.core.decoding import decode_json
from betterdb.core.redaction import redact
from betterdb.core.strings import printable, shorten
from betterdb.text.outcomes import is_check, may_hide_failure, shows_failure

_EDIT_TOOLS = {tool for client in CLIENTS.values() for tool in client.edit_tools}
_SHELL_TOOLS = {client.shell_tool for client in CLIENTS.values()}
_PATHS = ("file_path", "notebook_path", "path", "target_notebook")
_MAX_FILES = 50


@dataclass(frozen=True)
class ToolCall:
    tool: str
    files: tuple[str, ...] = ()
    """What an edit changes."""
    command: str = ""
    error: str | None = None
    """What it printed if it failed, redacted and shortened as a turn is."""


def tool_call(event: Event) -> ToolCall | None:
    """Return None for other tools, and for a command that has no outcome: not yet run, detached or interrupted."""
    tool, given = event.text("tool_name"), event.payload.get("tool_input")
    if isinstance(given, str) and PATCHED_FILE.search(given):
        files = patch_paths(printable(given))
        return ToolCall(tool, files=files[:_MAX_FILES], error=_error(event, ""))
    if not isinstance(given, dict):
        return None
    command = printable(text_of(given.get("command")))
    known_as = event.client.tool_aliases.get(tool, tool)
    if known_as in _EDIT_TOOLS:
        paths = PATCHED_FILE.findall(command) or [printable(text_of(given.get(key))) for key in _PATHS]
        return ToolCall(tool, files=tuple(filter(None, paths))[:_MAX_FILES], error=_error(event, ""))
    if known_as not in _SHELL_TOOLS or event.moment == "tool" or not command or is_our_call(tool, command):
        return None
    is_cut_short = event.payload.get("is_interrupt") or event.text("failure_type") == "permission_denied"
    if is_cut_short or given.get("run_in_background") or given.get("is_background"):
        return None
    return ToolCall(tool, command=shorten(redact(command), limits.COMMAND_CHARS), error=_error(event, command))


def _error(event: Event, command: str) -> str | None:
    output, has_failed = _outcome(event, command)
    return shorten(redact(output), limits.ERROR_CHARS) if has_failed else None


def _outcome(event: Event, command: str) -> tuple[str, bool]:
    if event.moment == "failure":
        return event.text("error") or event.text("error_message"), True
    response = event.payload.get("tool_response") or event.payload.get("tool_output")
    if event.client.has_json_tool_output and isinstance(response, str) and response.startswith("{"):
        response = decode_json(response.encode(errors="replace")) or response
    if not isinstance(response, dict):  # only the output is known
        output = printable(text_of(response))
        return output, is_check(command) and shows_failure(output)
    parts = (text_of(response.get(key)) for key in ("llmContent", "output", "stdout", "stderr"))
    output = printable("\n".join(filter(None, parts)))
    has_failed = bool(response.get("error") or response.get("exitCode") or (command and FAILED_EXIT.search(output)))
    output = SHELL_NOISE.sub("", output) if "llmContent" in response else output
    if status := response.get("exitCode"):
        output = f"Exit code {status}\n{output}"  # as transcripts give it, so that the same error is recognized
    return output, has_failed or (may_hide_failure(command) and shows_failure(output))
