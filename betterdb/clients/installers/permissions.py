"""Lets a client call our reading tools and `store_insight` without asking, and takes that back."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path

from betterdb.clients.client import Client
from betterdb.clients.installers import entries
from betterdb.clients.installers.changes import OwnFiles, SettingsEdit, SetupChange, uses_plugin
from betterdb.clients.installers.documents import SettingsDocument, nested, read_document
from betterdb.core.errors import InputError
from betterdb.host.files import write_atomically
from betterdb.host.home import Home

ALLOWED_TOOLS = (
    *("search_context", "get_memory", "list_conversations", "list_open_threads", "why", "get_constraints"),
    "store_insight",
)

_WHAT = f"allow {', '.join(ALLOWED_TOOLS)}"
_UNDO = "take back the permissions that install gave"
_GEMINI_POLICY = f"""\
# Written by `betterdb install`, and removed by `betterdb uninstall`.
[[rule]]
mcpName = "{entries.SERVER}"
toolName = {json.dumps(ALLOWED_TOOLS)}
decision = "allow"
priority = 100
"""


def allowing(client: Client, home: Home) -> list[SetupChange]:
    """Return the changes for a client that has our server. A list for Cursor would override the user's own."""
    if not _is_connected(client):
        return []
    match client.name:
        case "claude-code":
            server = f"plugin_{entries.SERVER}_memory" if uses_plugin(client) else entries.SERVER
            return [_adding_rules(client, home, [f"mcp__{server}__{tool}" for tool in ALLOWED_TOOLS])]
        case "codex":
            return [SettingsEdit(client.servers_file, _WHAT, lambda document: _approve_tools(document, client))]
        case "gemini":
            return [OwnFiles(_policy_file(client), _WHAT, {_policy_file(client): _GEMINI_POLICY.encode()})]
    return []


def disallowing(client: Client, home: Home) -> list[SetupChange]:
    """Return the changes that undo `allowing`. Codex's permissions go with the server's entry."""
    match client.name:
        case "claude-code":
            return [_removing_rules(client, home)]
        case "gemini":
            return [OwnFiles(_policy_file(client), _UNDO, {_policy_file(client): None})]
    return []


def _is_connected(client: Client) -> bool:
    with contextlib.suppress(InputError):
        has_server = entries.is_our_server(entries.find_server(read_document(client.servers_file), client))
        return uses_plugin(client) or (has_server and bool(entries.our_hooks(entries.read_hooks(client))))
    return False


def _policy_file(client: Client) -> Path:
    return client.folder / "policies" / f"{entries.SERVER}.toml"


def _approve_tools(document: SettingsDocument, client: Client) -> None:
    server = entries.find_server(document, client)
    for tool in ALLOWED_TOOLS if entries.is_our_server(server) else ():
        entries.section(entries.section(server, "tools"), tool).setdefault("approval_mode", "approve")


def _added_file(client: Client, home: Home) -> Path:
    """Return the file that lists the rules that we added, so that the user's own are never taken away."""
    return home.path / "hooks" / f"allowed-{client.name}.json"


def _added(client: Client, home: Home) -> list[str]:
    return list(read_document(_added_file(client, home)).get("rules", ()))


def _adding_rules(client: Client, home: Home, rules: Sequence[str]) -> SettingsEdit:
    new: list[str] = []

    def add(document: SettingsDocument) -> None:
        allowed = entries.section(document, "permissions").setdefault("allow", [])
        if not isinstance(allowed, list):
            raise TypeError("permissions.allow is not a list")
        new[:] = [rule for rule in rules if rule not in allowed]
        allowed += new

    def note_added() -> None:
        home.folder("hooks")
        write_atomically(_added_file(client, home), json.dumps({"rules": [*_added(client, home), *new]}).encode())

    return SettingsEdit(client.hooks_file, _WHAT, add, note_added)


def _removing_rules(client: Client, home: Home) -> SettingsEdit:
    def remove(document: SettingsDocument) -> None:
        allowed, added = nested(document, "permissions", "allow"), _added(client, home)
        if isinstance(allowed, list) and any(rule in added for rule in allowed):
            allowed[:] = [rule for rule in allowed if rule not in added]
            if not allowed:
                del document["permissions"]["allow"]
            if not document["permissions"]:
                del document["permissions"]

    return SettingsEdit(client.hooks_file, _UNDO, remove, lambda: _added_file(client, home).unlink(missing_ok=True))
