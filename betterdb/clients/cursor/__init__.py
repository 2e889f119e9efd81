"""Cursor."""

from pathlib import Path

from betterdb.clients.client import STANDARD_EVENTS, Client


def describe() -> Client:
    folder = Path.home() / ".cursor"
    return Client(
        name="cursor",
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        folder=folder,
        transcripts=("projects/*/agent-transcripts/**/*.jsonl",),
        plans=r"/\.cursor/plans/",
        resume="cursor-agent --resume",
        first_step="Restart Cursor, and start a new conversation.",
        hooks_file=folder / "hooks.json",
        events={_event_name(name): moment for name, moment in STANDARD_EVENTS.items()},
        edit_tools=("Write",),
        shell_tool="Shell",
        tool_aliases={"StrReplace": "Write", "EditNotebook": "Write", "ApplyPatch": "Write"},
        servers_file=folder / "mcp.json",
        server_variables={"WORKSPACE_FOLDER_PATHS": "${workspaceFolder}"},  # it may start servers in the home folder
        has_flat_hooks=True,
        needs_braces=True,
        has_json_tool_output=True,
        has_results_in_transcript=False,
        compaction_event="precompact",
    )


def _event_name(standard: str) -> str:
    return "beforeSubmitPrompt" if standard == "UserPromptSubmit" else standard[0].lower() + standard[1:]
