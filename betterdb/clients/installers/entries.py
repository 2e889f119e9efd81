"""Our entries in a client's settings: what they are, how to know them, and how to put them in and take them out."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from betterdb.clients.client import OUR_NAME, Client, RegisteredHook
from betterdb.clients.installers.documents import SettingsDocument, nested, read_bytes, read_document
from betterdb.clients.table import known_clients
from betterdb.core.decoding import decode_json
from betterdb.host.home import Home

SERVER = OUR_NAME
PLUGIN = f"{SERVER}@betterdb"

_OUR_HOOK = re.compile(r"betterdb[/\\]clients[/\\]relay\.py")
_SCRIPT_COMMAND = re.compile(r'^const COMMAND = ("(?:\\.|[^"\\])*")', re.MULTILINE)


def hook_entries(client: Client, command: str) -> dict[str, list[Any]]:
    entries: dict[str, list[Any]] = {}
    for hook in client.hooks:
        handler = {"command": command, "timeout": hook.timeout_s * client.timeout_per_s}
        entry = handler if client.has_flat_hooks else {"hooks": [{"type": "command", **handler}]}
        entries.setdefault(hook.event, []).append({"matcher": hook.matcher, **entry} if hook.matcher else entry)
    return entries


def registered_hooks(document: SettingsDocument) -> Iterator[RegisteredHook]:
    """Yield every hook, ours or not. What is not of the expected shape is passed over."""
    events = document.get("hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for group, entry in enumerate(entries if isinstance(entries, list) else ()):
            for number, handler in enumerate(_handlers(entry)):
                yield RegisteredHook(event, group, number, str(nested(handler, "command")))


def our_hooks(document: SettingsDocument) -> list[RegisteredHook]:
    return [hook for hook in registered_hooks(document) if _OUR_HOOK.search(hook.command)]


def read_hooks(client: Client) -> SettingsDocument:
    """Return a client's hooks file as settings. A script counts as running its command on each event."""
    if client.hooks_script is None:
        return read_document(client.hooks_file)
    found = _SCRIPT_COMMAND.search(read_bytes(client.hooks_file).decode(errors="replace"))
    command = decode_json(found[1].encode()) if found else None
    return {"hooks": hook_entries(client, command)} if isinstance(command, str) else {}


def script_running(source: Path, command: str) -> bytes:
    return _SCRIPT_COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(command)}", source.read_text("utf-8")).encode()


def set_hooks(document: SettingsDocument, wanted: Mapping[str, list[Any]]) -> None:
    """Make `wanted` our only hooks. They keep their position, because Codex files its trust in a hook under that."""
    positions = {hook.event: hook.group for hook in reversed(our_hooks(document))}
    if not wanted and not positions:
        return
    events = section(document, "hooks")
    for event in dict.fromkeys([*wanted, *positions]):
        entries = events.get(event) or []
        if not isinstance(entries, list):
            raise TypeError(f"hooks.{event} is not a list")
        others = [entry for entry in entries if _remove_our_commands(entry)]
        position = positions.get(event, len(others))
        events[event] = [*others[:position], *wanted.get(event, ()), *others[position:]]
        if not events[event]:
            del events[event]
    if not events and "version" not in document:  # Cursor's file, which has a version, must have this key
        del document["hooks"]


def server_entry(client: Client, home: Home) -> dict[str, Any]:
    """Return our MCP server's entry. It names the data folder, as some clients pass on almost no environment."""
    variables = {"BETTERDB_HOME": str(home.path), **client.server_variables}
    arguments = ["-I", "-m", "betterdb", "mcp"]
    start: dict[str, Any] = {"command": sys.executable, "args": arguments}
    if client.has_arguments_in_command:
        start = {"command": [sys.executable, *arguments]}
    return {**start, **client.server_options, client.server_variables_key: variables}


def find_server(document: SettingsDocument, client: Client) -> Any:
    """Return whatever is registered under our server's name."""
    return nested(_servers(document, client), SERVER)


def _servers(document: SettingsDocument, client: Client) -> Any:
    """Return the section with our server. A user of OpenCode 2 may have moved it a level down, to the newer form."""
    newer = nested(document, client.servers_key, "servers")
    return newer if nested(newer, SERVER) else document.get(client.servers_key)


def server_command(entry: object) -> list[str]:
    """Return the program that an entry starts, and its arguments."""
    command, arguments = nested(entry, "command"), nested(entry, "args")
    words = command if isinstance(command, list) else [command, *(arguments if isinstance(arguments, list) else ())]
    return [str(word) for word in words]


def is_our_server(entry: object) -> bool:
    """Tell our entry from the TypeScript version's, which has the same name but takes no arguments."""
    words = server_command(entry)
    return words[1:][-1:] == ["mcp"] and "betterdb" in " ".join(words)


def set_server(document: SettingsDocument, client: Client, wanted: Mapping[str, Any] | None) -> None:
    """Add, update or, for None, remove our entry. The user's options stay, as does another program's entry."""
    entry = find_server(document, client)
    if entry is None:
        if wanted:
            section(document, client.servers_key)[SERVER] = wanted
    elif is_our_server(entry) and wanted:
        key = client.server_variables_key
        entry.update({name: value for name, value in wanted.items() if name != key and entry.get(name) != value})
        section(entry, key).update(wanted[key])
    elif is_our_server(entry):
        del _servers(document, client)[SERVER]
        if not document.get(client.servers_key):
            document.pop(client.servers_key, None)


def has_plugin(document: SettingsDocument) -> bool:
    return nested(document, "enabledPlugins", PLUGIN) is True


def section(document: SettingsDocument, key: str) -> SettingsDocument:
    if document.get(key) is None:
        document[key] = {}
    if not isinstance(section := document[key], MutableMapping):
        raise TypeError(f"{key} is not an object")
    return section


def _handlers(entry: object) -> list[Any]:
    grouped = nested(entry, "hooks")
    return grouped if isinstance(grouped, list) else [entry]


def _remove_our_commands(entry: Any) -> bool:
    """Take our commands out of an entry, which the user may have added to. Return whether it is to stay."""
    handlers = _handlers(entry)
    others = [handler for handler in handlers if not _OUR_HOOK.search(str(nested(handler, "command")))]
    if others and others != handlers:
        entry["hooks"] = others
    return bool(others) or not handlers


def hook_command(home: Home, client: str) -> str:
    """Return a command that cannot fail, even if the relay is gone: a client would drop the user's prompt."""
    relay = Path(__file__).parent.with_name("relay.py")
    words = (sys.executable, "-IS", relay, client, home.path, home.service_socket)
    command = f"{shlex.join(map(str, words))} 2>/dev/null || true"
    return f"{{ {command}; }}" if known_clients()[client].needs_braces else command
