"""Finds what keeps a client from using its memory. These faults are silent: the client just goes on without."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from betterdb.clients.client import Client
from betterdb.clients.installers import entries
from betterdb.clients.installers.changes import fired_file, installed_file, is_present, skill_files, uses_plugin
from betterdb.clients.installers.documents import nested, read_document
from betterdb.clients.table import known_clients
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.operations.doctor import Diagnosis, Finding
from betterdb.core.times import to_day
from betterdb.host.files import modified_at, read_json
from betterdb.host.home import Home

_TYPESCRIPT_HOOK = re.compile(r"\.betterdb[/\\]bin[/\\]|betterdb.*[/\\]hooks[/\\][\w-]+\.ts")
_REINSTALL = "Run `betterdb install --client {}`."
_SILENCE_S = 24 * 3600


def require_data_folder(home: Home) -> None:
    """Raise if installed hooks name this data folder and it is gone. Going on would make an empty one there."""
    if home.path.exists():
        return
    for client in known_clients().values():
        hooks = []
        with contextlib.suppress(InputError):
            hooks = entries.our_hooks(entries.read_hooks(client))
        if any(f" {shlex.quote(str(home.path))} " in hook.command for hook in hooks):
            raise InputError(
                f"The data folder {home.path} is gone, so nothing is captured. If it was moved, run `betterdb install` "
                "with BETTERDB_HOME set to the new place; to begin with an empty one, run `betterdb start`."
            )


def check_clients(home: Home) -> Diagnosis:
    """Check the clients on this machine. One that is left out is no fault, so long as another one is set up."""
    present = [client for client in known_clients().values() if is_present(client)]
    findings: list[Finding] = []
    next_steps: list[Finding] = []
    for client in [client for client in present if _is_set_up(client, home)] or present:
        try:
            for finding in _hook_findings(client, home):
                is_early = finding.check in ("hooks-untrusted", "hooks-silent") and not _had_a_chance(client, home)
                (next_steps if is_early else findings).append(finding)
            findings += _server_findings(client)
        except InputError as error:
            findings.append(Finding.of("settings", str(error)))
    findings += (finding for client in present for finding in rival_findings(client))
    return Diagnosis(findings=findings, next_steps=next_steps)


def rival_findings(client: Client) -> list[Finding]:
    """Look for the TypeScript version, whose installer and uninstaller both remove our hooks."""
    try:
        commands = [hook.command for hook in entries.registered_hooks(entries.read_hooks(client))]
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
        if entries.our_hooks(entries.read_hooks(client)) or uses_plugin(client):
            return True
        if entries.is_our_server(entries.find_server(read_document(client.servers_file), client)):
            return True
    return any(file.exists() for file in skill_files(client, home))


def _hook_findings(client: Client, home: Home) -> Iterator[Finding]:
    """Yield the first reason why the hooks do not run, if any: those after it follow from it."""
    settings = entries.read_hooks(client)
    hooks, reinstall = entries.our_hooks(settings), _REINSTALL.format(client.name)
    registered = {hook.event for hook in hooks}
    missing = [event for event in client.events if event not in registered]
    stale = next(filter(None, (_staleness(hook.command, home) for hook in hooks)), None)
    if hooks and client.hooks_script and not stale:
        is_current = client.hooks_file.read_bytes() == entries.script_running(client.hooks_script, hooks[0].command)
        stale = None if is_current else "are not those of this version"
    if missing and not entries.has_plugin(settings):
        problem = f"{client.title} has no hook of ours for {', '.join(missing)}."
        yield Finding(check="hooks-missing", problem=problem, remedy=reinstall)
    elif stale:
        yield Finding(check="hooks-stale", problem=f"{client.title}'s hooks {stale}.", remedy=reinstall)
    elif switch := _off_switch(client):
        yield Finding(check="hooks-disabled", problem=f"{client.title} runs no hooks.", remedy=f"Remove {switch}.")
    elif client.find_untrusted and (untrusted := client.find_untrusted(client, hooks)):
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


def _off_switch(client: Client) -> str | None:
    if client.hooks_switch is None:
        return None
    file, key, off = client.hooks_switch
    return f"{key} from {file}" if nested(read_document(file), *key.split(".")) is off else None


def _had_a_chance(client: Client, home: Home) -> bool:
    """Say whether the client was used since its hooks came. A conversation that was open then counts after a day."""
    if fired_file(client, home).exists():
        return True
    record = installed_file(client, home)
    installed_at, earlier = modified_at(record) or modified_at(client.hooks_file), read_json(record, set[str]) or set()
    return any(
        changed_at >= installed_at + (_SILENCE_S if derive_id(path) in earlier else 0)
        for path, changed_at in client.past_transcripts().items()
    )


def _silence(client: Client, home: Home) -> str | None:
    fired_at = modified_at(fired_file(client, home))
    if not fired_at:
        return "have never fired"
    if max(client.past_transcripts().values(), default=0) > fired_at + _SILENCE_S:
        return f"have not fired since {to_day(int(fired_at * 1000))}, though it was used after that"
    return None


def _server_findings(client: Client) -> Iterator[Finding]:
    settings = entries.read_hooks(client)
    server = entries.find_server(read_document(client.servers_file), client)
    if entries.has_plugin(settings) or not entries.our_hooks(settings):
        return
    if server is None or (entries.is_our_server(server) and not shutil.which(entries.server_command(server)[0])):
        problem = f"{client.title} has no MCP server of ours that it can start."
        yield Finding(check="mcp-server", problem=problem, remedy=_REINSTALL.format(client.name))
