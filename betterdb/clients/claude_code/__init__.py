"""Claude Code."""

from pathlib import Path

from betterdb.clients.client import STANDARD_EVENTS, Client, folder_from


def describe() -> Client:
    moved = folder_from("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    return Client(
        name="claude-code",
        title="Claude Code",
        programs=("claude",),
        folder=folder,
        transcripts=("projects/*/*.jsonl",),
        memory_module=f"{__name__}.memory_files",
        plans=r"/\.claude/plans/",
        resume="claude --resume",
        first_step="Start a new conversation in Claude Code.",
        hooks_file=folder / "settings.json",
        events=STANDARD_EVENTS,
        edit_tools=("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch"),  # Codex can install the plugin too
        shell_tool="Bash",
        tool_aliases={"PowerShell": "Bash"},
        servers_file=(moved or Path.home()) / ".claude.json",
        text_only_mcp_name="claude-code",
        server_options={"type": "stdio", "alwaysLoad": True},  # or the tools hide behind a search
        needs_braces=True,  # Cursor runs these hooks too
        hooks_switch=(folder / "settings.json", "disableAllHooks", True),
    )
