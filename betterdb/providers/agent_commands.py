"""How each agent command is run as a plain chat model: with no tools, hooks, MCP servers or saved conversation."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from betterdb.host.files import read_json

STRETCH_TOKENS = 12_000
"""How much of a conversation one call reads. Calls are capped, and these models have room."""


class Invocation(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]


class AgentCommand(NamedTuple):
    title: str
    prepare: Callable[[Path, str], Invocation]
    """Takes an empty folder, which is deleted after the run, and the instructions. The text comes on standard input."""
    reply_field: str = ""
    """Where the reply is in the JSON that it prints. Empty if it prints the bare reply."""


_CODEX_FEATURES_OFF = """hooks shell_tool unified_exec code_mode_host apps plugins multi_agent memories view_image goals
    image_generation sleep_tool browser_use computer_use tool_suggest"""
"""Codex has no switch for all tools. Without its host, the `exec` tool that it still lists runs nothing."""
_GEMINI_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env")


def _claude(folder: Path, instructions: str) -> Invocation:
    bare = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
    return Invocation(["-p", *bare, "--output-format", "json", "--system-prompt", instructions], {})


def _codex(folder: Path, instructions: str) -> Invocation:
    (folder / "instructions.md").write_text(instructions)
    settings = [
        *(f"features.{name}=false" for name in _CODEX_FEATURES_OFF.split()),
        "agents.enabled=false",
        "tools.experimental_request_user_input.enabled=false",
        'web_search="disabled"',
        "project_doc_max_bytes=0",
        f"model_instructions_file={json.dumps(str(folder / 'instructions.md'), ensure_ascii=False)}",
    ]
    bare = ["--ephemeral", "--ignore-user-config", "--skip-git-repo-check", "--sandbox", "read-only"]
    return Invocation(["exec", *bare, *(f"--config={each}" for each in settings)], {})


def _gemini(folder: Path, instructions: str) -> Invocation:
    """Gemini CLI always saves the conversation, so it gets a home of its own that shares only the login."""
    users, ours = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini", folder / ".gemini"
    ours.mkdir()
    for name in _GEMINI_LOGIN_FILES:
        if (users / name).exists():
            (ours / name).symlink_to(users / name)
    security: dict[str, object] = {"folderTrust": {"enabled": False}}
    match read_json(users / "settings.json", dict):
        case {"security": {"auth": auth}}:
            security["auth"] = auth
    settings = {"security": security, "tools": {"core": []}, "hooksConfig": {"enabled": False}}
    (ours / "settings.json").write_text(json.dumps(settings | {"privacy": {"usageStatisticsEnabled": False}}))
    (ours / "system.md").write_text(instructions)
    variables = {"GEMINI_CLI_HOME": str(folder), "GEMINI_SYSTEM_MD": str(ours / "system.md")}
    return Invocation(["--output-format", "json", "-p", "Answer with the JSON."], variables)


AGENT_COMMANDS = {
    "claude": AgentCommand("Claude Code", _claude, "result"),
    "codex": AgentCommand("Codex", _codex),
    "gemini": AgentCommand("Gemini CLI", _gemini, "response"),
}
"""By the name of the program, which is also the provider's."""
