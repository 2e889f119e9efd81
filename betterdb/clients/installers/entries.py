"""Our entries in a client's settings: what they are, how to know them, and how to put them in and take them out."""

import re
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

from betterdb.clients.installers.documents import SettingsDocument
from betterdb.clients.installers.table import Client
from betterdb.host.home import Home

SERVER = "betterdb-memory"
PLUGIN = f"{SERVER}@betterdb"

_OUR_HOOK = re.compile(r"betterdb[/\\]clients[/\\]relay\.py")


class Registered(NamedTuple):
    """A command on an event, and its place among that event's hooks."""

    event: str
    group: int
    number: int
    command: str


def hook_entries(client: Client, command: str) -> dict[str, list[Any]]:
    entries: dict[str, list[Any]] = {}
    for hook in client.hooks:
        handler = {"command": command, "timeout": hook.timeout_s * client.timeout_per_s}
        entry = handler if client.has_flat_hooks else {"hooks": [{"type": "command", **handler}]}
        entries.setdefault(hook.event, []).append({"matcher": hook.matcher, **entry} if hook.matcher else entry)
    return entries


def registered_hooks(document: SettingsDocument) -> Iterator[Registered]:
    """Anyone's. What is not of the expected shape is passed over."""
    events = document.get("hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for group, entry in enumerate(entries if isinstance(entries, list) else ()):
            for number, handler in enumerate(_handlers(entry)):
                yield Registered(event, group, number, _command(handler))


def our_hooks(document: SettingsDocument) -> list[Registered]:
    return [hook for hook in registered_hooks(document) if _OUR_HOOK.search(hook.command)]


def set_hooks(document: SettingsDocument, wanted: Mapping[str, list[Any]]) -> None:
    """Make `wanted` our only hooks. They keep their place, because Codex files its trust in a hook under that."""
    places = {hook.event: hook.group for hook in reversed(our_hooks(document))}
    if not wanted and not places:
        return
    events = _section(document, "hooks")
    for event in dict.fromkeys([*wanted, *places]):
        entries = events.get(event) or []
        if not isinstance(entries, list):
            raise TypeError(f"hooks.{event} is not a list")
        others = [entry for entry in entries if _keeps_something(entry)]
        place = places.get(event, len(others))
        events[event] = [*others[:place], *wanted.get(event, ()), *others[place:]]
        if not events[event]:
            del events[event]
    if not events and "version" not in document:  # Cursor's file, which has a version, must have this key
        del document["hooks"]


def server_entry(client: Client, home: Home) -> dict[str, Any]:
    """Some clients pass a server almost none of the user's environment, so the data folder is pinned."""
    variables = {"BETTERDB_HOME": str(home.path), **client.server_variables}
    return {
        "command": sys.executable,
        "args": ["-I", "-m", "betterdb", "mcp"],
        **client.server_options,
        "env": variables,
    }


def find_server(document: SettingsDocument, client: Client) -> Any:
    """Return whatever is registered under our server's name."""
    servers = document.get(client.servers_key)
    return servers.get(SERVER) if isinstance(servers, Mapping) else None


def is_our_server(entry: object) -> bool:
    """The TypeScript version's has the same name, but takes no arguments."""
    if not isinstance(entry, Mapping) or not isinstance(arguments := entry.get("args"), list):
        return False
    return arguments[-1:] == ["mcp"] and "betterdb" in f"{entry.get('command')} {arguments}"


def set_server(document: SettingsDocument, client: Client, wanted: Mapping[str, Any] | None) -> None:
    """Options that the user has added to our entry stay, and so does another program's entry of the same name."""
    entry = find_server(document, client)
    if entry is None:
        if wanted:
            _section(document, client.servers_key)[SERVER] = wanted
    elif is_our_server(entry) and wanted:
        entry.update({name: value for name, value in wanted.items() if name != "env" and entry.get(name) != value})
        _section(entry, "env").update(wanted["env"])
    elif is_our_server(entry):
        del document[client.servers_key][SERVER]
        if not document.get(client.servers_key):
            document.pop(client.servers_key, None)


def has_plugin(document: SettingsDocument) -> bool:
    plugins = document.get("enabledPlugins")
    return isinstance(plugins, dict) and plugins.get(PLUGIN) is True


def _section(document: SettingsDocument, key: str) -> SettingsDocument:
    if document.get(key) is None:
        document[key] = {}
    if not isinstance(section := document[key], MutableMapping):
        raise TypeError(f"{key} is not an object")
    return section


def _handlers(entry: object) -> list[Any]:
    grouped = entry.get("hooks") if isinstance(entry, dict) else None
    return grouped if isinstance(grouped, list) else [entry]


def _command(handler: object) -> str:
    return str(handler.get("command", "")) if isinstance(handler, dict) else ""


def _keeps_something(entry: Any) -> bool:
    """Take our commands out of an entry, which may be a group that the user has added to."""
    handlers = _handlers(entry)
    others = [handler for handler in handlers if not _OUR_HOOK.search(_command(handler))]
    if others and others != handlers:
        entry["hooks"] = others
    return bool(others) or not handlers
