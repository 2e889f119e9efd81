"""The table of agent clients. Every command imports it, so it imports no client until one is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from betterdb.clients.client import Client


class AgentVariables(NamedTuple):
    """The environment variables that a client sets for the commands that its agent runs."""

    marker: str
    session_id: str = ""


CLIENT_PACKAGES = {
    "claude_code": AgentVariables("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": AgentVariables("CODEX_SANDBOX", "CODEX_THREAD_ID"),
    "gemini": AgentVariables("GEMINI_CLI"),
    "cursor": AgentVariables("CURSOR_AGENT"),
    "opencode": AgentVariables("OPENCODE", "OPENCODE_SESSION_ID"),
    "copilot": AgentVariables("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
}
"""Each has `describe()`, and `FORMAT` in its `transcript.py`, which only the service imports."""


def known_clients() -> dict[str, "Client"]:
    """Return the clients by name, with the paths that the environment gives now."""
    clients = (import_module(f"betterdb.clients.{package}").describe() for package in CLIENT_PACKAGES)
    return {client.name: client for client in clients}
