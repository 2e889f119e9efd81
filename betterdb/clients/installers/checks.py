"""Finds what keeps a client from using its memory. These faults are silent: the client just goes on without."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from betterdb.clients.installers import entries
from betterdb.clients.installers.changes import fired_file, is_present
from betterdb.clients.installers.documents import SettingsDocument, read_document
from betterdb.clients.installers.skills import skill_files
from betterdb.clients.installers.table import Client, known_clients
from betterdb.core.errors import InputError
from betterdb.core.operations.doctor import Finding
from betterdb.core.times import to_day
from betterdb.host.files import modified_at
from betterdb.host.home import Home

_TYPESCRIPT_HOOK = re.compile(r"\.betterdb[/\\]bin[/\\]|betterdb.*[/\\]hooks[/\\][\w-]+\.ts")
_SILENCE_S = 24 * 3600


def client_findings(home: Home) -> list[Finding]:
    """A client that the user has left out is no fault, so long as another one is set up."""
    present = [client for client in known_clients().values() if is_present(client)]
    findings: list[Finding] = []
    for client in [client for client in present if _is_set_up(client, home)] or present:
        try:
            findings += _hook_findings(client, home)
            findings += _server_findings(client)
        except InputError as error:
            findings.append(Finding.of("settings", str(error)))
    return findings + [finding for client in present for finding in rival_findings(client)]


def rival_findings(client: Client) -> list[Finding]:
    """Look for the TypeScript version, whose installer and uninstaller both remove our hooks."""
    try:
        commands = [hook.command for hook in entries.registered_hooks(read_document(client.hooks_file))]
        server = entries.find_server(read_document(client.servers_file), client)
    except InputError:
        return []
    if any(map(_TYPESCRIPT_HOOK.search, commands)):
        problem = f"The TypeScript BetterDB Memory has hooks in {client.hooks_file}."
    elif server is not None and not entries.is_our_server(server):
        problem = (
            f"Another program, probably the TypeScript BetterDB Memory, has the MCP server name {entries.SERVER} "
            f"in {client.servers_file}."
        )
    else:
        return []
    remedy = (
        "Delete its entries from that file (its own uninstaller removes everyone's hooks), then run `betterdb install`."
    )
    return [Finding(check="typescript", problem=problem, remedy=remedy)]


def _is_set_up(client: Client, home: Home) -> bool:
    with contextlib.suppress(InputError):
        settings = read_document(client.hooks_file)
        if entries.our_hooks(settings) or entries.has_plugin(settings):
            return True
        if entries.is_our_server(entries.find_server(read_document(client.servers_file), client)):
            return True
    return any(file.exists() for file in skill_files(client, home))


def _hook_findings(client: Client, home: Home) -> Iterator[Finding]:
    """Only the first cause is given: those after it follow from it."""
    settings = read_document(client.hooks_file)
    hooks, reinstall = entries.our_hooks(settings), f"Run `betterdb install --client {client.name}`."
    registered = {hook.event for hook in hooks}
    missing = [event for event in entries.hook_entries(client, "") if event not in registered]
    stale = next(filter(None, (_staleness(hook.command, home) for hook in hooks)), None)
    if missing and not entries.has_plugin(settings):
        problem = f"{client.title} has no hook of ours for {', '.join(missing)}."
        yield Finding(check="hooks-missing", problem=problem, remedy=reinstall)
    elif stale:
        yield Finding(check="hooks-stale", problem=f"{client.title}'s hooks {stale}.", remedy=reinstall)
    elif switch := _off_switch(client, settings):
        yield Finding(check="hooks-disabled", problem=f"{client.title} runs no hooks.", remedy=f"Remove {switch}.")
    elif untrusted := _untrusted(client, hooks):
        problem = f"{client.title} does not trust our hooks {untrusted}."
        yield Finding(check="hooks-untrusted", problem=problem, remedy=client.first_step)
    elif silence := _silence(client, home):
        yield Finding(check="hooks-silent", problem=f"{client.title}'s hooks {silence}.", remedy=client.first_step)


def _staleness(command: str, home: Home) -> str | None:
    try:
        words = shlex.split(command)
        relay = next(number for number, word in enumerate(words) if word.endswith("relay.py"))
        python, data_folder = words[relay - 2], words[relay + 2]
    except (ValueError, IndexError, StopIteration):
        return "have a command that is not valid"
    if gone := [file for file in (python, words[relay]) if not Path(file).exists()]:
        return f"run {gone[0]}, which is gone"
    return None if Path(data_folder) == home.path else f"use the data folder {data_folder}, not {home.path}"


def _off_switch(client: Client, settings: SettingsDocument) -> str | None:
    if settings.get("disableAllHooks") is True:
        return f"disableAllHooks from {client.hooks_file}"
    if _nested(settings, "hooksConfig", "enabled") is False:
        return f"hooksConfig.enabled from {client.hooks_file}"
    if client.name == "codex" and _nested(read_document(client.servers_file), "features", "hooks") is False:
        return f"features.hooks from {client.servers_file}"
    return None


def _untrusted(client: Client, hooks: list[entries.Registered]) -> str | None:
    if client.name == "codex":
        states = _nested(read_document(client.servers_file), "hooks", "state")
        events = [hook.event for hook in hooks if not _codex_trusts(client, states, hook)]
        return f"for {', '.join(events)}" if events else None
    if client.name == "gemini":
        rules, here = read_document(client.folder / "trustedFolders.json"), Path.cwd()
        nearest = next((rules[str(folder)] for folder in (here, *here.parents) if str(folder) in rules), None)
        return f"in {here}" if nearest == "DO_NOT_TRUST" else None
    return None


def _codex_trusts(client: Client, states: object, hook: entries.Registered) -> bool:
    """Trust in an earlier definition looks the same here. It shows as hooks that have not fired since."""
    event = re.sub("(?<!^)(?=[A-Z])", "_", hook.event).lower()
    keys = (f"{file}:{event}:{hook.group}:{hook.number}" for file in (client.hooks_file, client.hooks_file.resolve()))
    return any(_nested(states, key, "trusted_hash") and _nested(states, key, "enabled") is not False for key in keys)


def _silence(client: Client, home: Home) -> str | None:
    fired_at = modified_at(fired_file(client, home))
    if not fired_at:
        return "have never fired"
    if max(map(modified_at, client.past_transcripts()), default=0) > fired_at + _SILENCE_S:
        return f"have not fired since {to_day(int(fired_at * 1000))}, though it was used after that"
    return None


def _server_findings(client: Client) -> Iterator[Finding]:
    settings = read_document(client.hooks_file)
    server = entries.find_server(read_document(client.servers_file), client)
    if entries.has_plugin(settings) or not entries.our_hooks(settings):
        return
    if server is None or (entries.is_our_server(server) and not shutil.which(str(server.get("command")))):
        problem = f"{client.title} has no MCP server of ours that it can start."
        yield Finding(check="mcp-server", problem=problem, remedy=f"Run `betterdb install --client {client.name}`.")


def _nested(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
