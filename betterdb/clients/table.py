"""The table of agent clients."""

from importlib import import_module

from betterdb.clients.client import Client

CLIENT_PACKAGES = ("claude_code", "codex", "gemini", "cursor", "opencode", "copilot")
"""Each has `describe()`, and `FORMAT` in its `transcript.py`, which only the service imports."""


def known_clients() -> dict[str, Client]:
    """Return the clients by name, with the paths that the environment gives now."""
    clients = (import_module(f"betterdb.clients.{package}").describe() for package in CLIENT_PACKAGES)
    return {client.name: client for client in clients}
