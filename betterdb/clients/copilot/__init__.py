"""GitHub Copilot CLI. Hooks that are registered under Claude Code's event names get payloads much like its own."""

import re
from functools import partial
from pathlib import Path

from betterdb.clients.client import OUR_NAME, STANDARD_EVENTS, Client, folder_from
from betterdb.core.decoding import Json

EXIT_STATUS = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>")
"""Ends the output of a command that has finished. One that fails still counts as a call that succeeded."""


def describe() -> Client:
    folder = folder_from("COPILOT_HOME") or Path.home() / ".copilot"
    return Client(
        name="copilot",
        title="Copilot CLI",
        programs=("copilot",),
        folder=folder,
        transcripts=("session-state/*/events.jsonl", "session-state/*.jsonl"),
        plans=r"/session-state/[^/]+/plan\.md$",
        resume="copilot --resume",
        first_step="Start a new conversation in Copilot CLI.",
        hooks_file=folder / "hooks" / f"{OUR_NAME}.json",
        # Its failure event is for tools that could not run, and not for a command's exit status.
        events={name: moment for name, moment in STANDARD_EVENTS.items() if moment != "failure"},
        edit_tools=("Edit", "Write"),
        shell_tool="Bash",
        as_standard=partial(_as_standard, folder),
        servers_file=folder / "mcp-config.json",
        text_only_mcp_name="copilot-cli",
        server_options={"type": "stdio"},
        has_flat_hooks=True,
        compaction_event="precompact",
        hooks_switch=(folder / "settings.json", "disableAllHooks", True),
    )


def _as_standard(folder: Path, payload: Json) -> Json:
    """A subagent's events have a session id of its own, and only a few events name the transcript."""
    session_id = payload.get("parent_agent_id") or payload.get("session_id")
    standard = payload | {"session_id": session_id}
    if not payload.get("transcript_path"):
        standard["default_transcript_path"] = f"{folder}/session-state/{session_id}/events.jsonl"
    result = payload.get("tool_result")
    if isinstance(result, dict) and isinstance(output := result.get("text_result_for_llm"), str):
        statuses = EXIT_STATUS.findall(output)
        if statuses:
            standard["tool_response"] = {"output": EXIT_STATUS.sub("", output), "exitCode": int(statuses[-1])}
        elif payload.get("tool_name") == "Bash":
            standard["is_interrupt"] = True  # it is still running
    return standard
